"""Sum each candidate pair's shared customers, co-occurrences and expected co-occurrences.

Each sum is a symmetric item-by-item product of sparse matrices, so only the upper triangle is
needed. That triangle is divided into *row bands*, and each task multiplies one row band for a few
customer partitions. A second shuffle adds up the partial sums.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, diags

from cobought._execution.block_dataset import BlockDataset, KeyedBlock
from cobought._kernels.compilation import Array
from cobought.substitution.purchases import PARTITIONS_PER_TASK, CustomerPurchases, PurchaseBlock

PAIRS_PER_BAND = 8_000_000
# The JVM holds several copies of a block, so a row band is split into blocks of about this size.
PAIRS_PER_BLOCK = 1 << 17


class PairSums(NamedTuple):
    """Consecutive rows of three item-by-item matrices, from the first row's diagonal entry on.

    Entry [i, j] of each array belongs to the candidates ``first_item + i`` and ``first_item + j``.
    The entries with i < j cover each pair once.

    Attributes
    ----------
    first_item : int
        An index in the candidates.
    shared_customers : Array
        The number of customers who bought both items.
    cooccurrences : Array
        The number of baskets that contain both items.
    expected_cooccurrences : Array
        The expected number of pairs of their purchases that share a basket, if each customer's
        purchases were randomly permuted among that customer's baskets.
    """

    first_item: int
    shared_customers: Array
    cooccurrences: Array
    expected_cooccurrences: Array


class _BandInput(NamedTuple):
    band: int
    purchases: PurchaseBlock  # with only the candidates' columns


def compute_pair_sums(purchases: CustomerPurchases, item_indices: Array) -> BlockDataset:
    """Compute the three sums of every pair of candidates, lazily.

    Parameters
    ----------
    purchases : CustomerPurchases
    item_indices : Array
        The candidates, as columns of the purchase matrices.

    Returns
    -------
    BlockDataset of PairSums
        Each candidate is a row of exactly one block. Counts are int64, and expectations float64.
    """
    item_count = len(item_indices)
    bands_for_memory = item_count**2 // 2 // PAIRS_PER_BAND + 1
    band_count = max(bands_for_memory, purchases.blocks.core_count)
    band_offsets = _compute_band_offsets(item_count, band_count)
    tasks_per_band = purchases.partition_count // PARTITIONS_PER_TASK + 1

    route = partial(
        _route_to_bands,
        item_indices=item_indices,
        band_offsets=band_offsets,
        tasks_per_band=tasks_per_band,
    )
    band_inputs = purchases.blocks.map(route).shuffle_by_key(band_count * tasks_per_band)
    partial_sums = band_inputs.map(partial(_sum_band, band_offsets=band_offsets))
    return partial_sums.shuffle_by_key(band_count).map(_merge_partial_sums)


def _compute_band_offsets(item_count: int, band_count: int) -> Array:
    """Return the boundaries of at most `band_count` row bands with about equally many pairs."""
    # The last k rows of the upper triangle hold the fraction (k / item_count)^2 of the pairs.
    remaining_pair_fractions = np.linspace(1, 0, band_count + 1)
    offsets = np.round(item_count * (1 - np.sqrt(remaining_pair_fractions)))
    return np.unique(offsets.astype(int))


def _route_to_bands(
    blocks: Iterator[PurchaseBlock], item_indices: Array, band_offsets: Array, tasks_per_band: int
) -> Iterator[KeyedBlock]:
    """Send the candidates' columns of each block to one task of every row band."""
    for block in blocks:
        candidate_block = block._replace(
            basket_matrix=block.basket_matrix[:, item_indices],
            customer_matrix=block.customer_matrix[:, item_indices],
        )
        for band in range(len(band_offsets) - 1):
            shuffle_key = band * tasks_per_band + block.partition % tasks_per_band
            yield KeyedBlock(shuffle_key, _BandInput(band, candidate_block))


def _sum_band(received: Iterator[_BandInput], band_offsets: Array) -> Iterator[KeyedBlock]:
    """Sum one row band over the received blocks, and yield it as blocks of `PairSums`."""
    item_count = band_offsets[-1]
    sums = None
    for band, purchases in received:
        if sums is None:
            sums = _allocate_sums(band_offsets[band], band_offsets[band + 1], item_count)
        _add_purchases(sums, purchases)
    if sums is None:
        return

    rows_per_block = PAIRS_PER_BLOCK // item_count + 1
    for first_row in range(0, len(sums.cooccurrences), rows_per_block):
        block = _extract_rows(sums, first_row, rows_per_block)
        # A band's first block and the previous band's last block can have the same quotient.
        shuffle_key = block.first_item // rows_per_block + band
        yield KeyedBlock(shuffle_key, block)


def _allocate_sums(first_item: int, end_item: int, item_count: int) -> PairSums:
    shape = (end_item - first_item, item_count - first_item)
    return PairSums(
        first_item=first_item,
        shared_customers=np.zeros(shape),
        cooccurrences=np.zeros(shape),
        expected_cooccurrences=np.zeros(shape),
    )


def _add_purchases(sums: PairSums, purchases: PurchaseBlock) -> None:
    basket_matrix = purchases.basket_matrix[:, sums.first_item :]
    customer_matrix = purchases.customer_matrix[:, sums.first_item :]
    indicator_matrix = customer_matrix.sign()
    weighted_matrix = diags(purchases.cooccurrence_probabilities) @ customer_matrix
    _add_product(sums.shared_customers, indicator_matrix, indicator_matrix)
    _add_product(sums.cooccurrences, basket_matrix, basket_matrix)
    _add_product(sums.expected_cooccurrences, weighted_matrix, customer_matrix)


def _add_product(total: Array, left: csr_matrix, right: csr_matrix) -> None:
    """Add the first rows of ``left.T @ right`` to `total`, in place."""
    total += (left[:, : len(total)].T.tocsr() @ right).toarray()


def _extract_rows(sums: PairSums, first_row: int, row_count: int) -> PairSums:
    """Copy some rows of `sums` to 32-bit arrays, which halves the size of the shuffle."""
    region = np.s_[first_row : first_row + row_count, first_row:]
    return PairSums(
        first_item=sums.first_item + first_row,
        shared_customers=sums.shared_customers[region].astype(np.int32),
        cooccurrences=sums.cooccurrences[region].astype(np.int32),
        expected_cooccurrences=sums.expected_cooccurrences[region].astype(np.float32),
    )


def _merge_partial_sums(received: Iterator[PairSums]) -> Iterator[PairSums]:
    """Add up the same rows from different customer partitions."""
    parts = list(received)
    expectations = [part.expected_cooccurrences for part in parts]
    yield PairSums(
        first_item=parts[0].first_item,
        shared_customers=np.sum([part.shared_customers for part in parts], axis=0),
        cooccurrences=np.sum([part.cooccurrences for part in parts], axis=0),
        expected_cooccurrences=np.sum(expectations, axis=0, dtype=float),
    )
