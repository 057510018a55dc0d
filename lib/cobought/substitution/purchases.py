"""Group the baskets by customer into cached sparse matrices, and count each item's customers.

A *purchase* is one item in one basket. Baskets without a customer are ignored.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from cobought._execution.arrow import find_indices
from cobought._execution.block_dataset import BlockDataset, KeyedBlock, SideOutput
from cobought._execution.caching import CacheScope
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import RaggedArray, concatenate_rows, iterate_groups, take_rows
from cobought.fpm.search.sharding import MAX_RANKS_PER_TASK
from cobought.io.column_names import CUSTOMER_COLUMN
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.stats.basket_size import Histogram, compute_size_inflation

PARTITIONS_PER_TASK = 4  # a task of `pair_sums` loads up to this many customer partitions
# The JVM holds several copies of a block, so a partition is split into blocks of about this size.
PURCHASES_PER_BLOCK = 1 << 20


class PurchaseBlock(NamedTuple):
    """Some of the baskets and some of the customers of one customer partition.

    The baskets need not be those of the customers, because no sum in `pair_sums` uses both.

    Attributes
    ----------
    partition : int
    basket_matrix : csr_matrix
        int32, basket by item: 1 if the basket contains the item.
    customer_matrix : csr_matrix
        int32, customer by item: the number of the customer's baskets that contain the item.
    cooccurrence_probabilities : Array
        float64, by customer: the probability that two of the customer's purchases, drawn without
        replacement, are in the same basket.
    """

    partition: int
    basket_matrix: csr_matrix
    customer_matrix: csr_matrix
    cooccurrence_probabilities: Array


@dataclass(frozen=True)
class CustomerPurchases:
    """Cached purchase matrices, and their statistics on the driver.

    Attributes
    ----------
    blocks : BlockDataset of PurchaseBlock
        The matrices have one column for each of `BasketDataset.items`.
    unpersist : callable
        Frees the cache of `blocks` before its scope closes.
    partition_count : int
        The number of customer partitions.
    customer_counts : Array
        int64, by item: the number of distinct customers who bought it.
    shared_customer_factor : float
        Times the customer counts of two unrelated items, their expected shared customers.
    """

    blocks: BlockDataset
    unpersist: Callable[[], object]
    partition_count: int
    customer_counts: Array
    shared_customer_factor: float


class _CustomerBaskets(NamedTuple):
    """The baskets of one `BasketBlock` that belong to one customer partition."""

    partition: int
    item_indices: RaggedArray  # one row per basket
    customer_ids: Array  # by basket


class _PartitionCounts(NamedTuple):
    """The side output of one customer partition."""

    item_indices: Array  # the distinct items that its customers bought
    customer_counts: Array  # aligned with `item_indices`
    distinct_item_histogram: Histogram  # of each customer's number of distinct items


def build_customer_purchases(baskets: BasketDataset, caches: CacheScope) -> CustomerPurchases:
    """Partition the baskets by customer, and cache each partition as sparse matrices.

    Parameters
    ----------
    baskets : BasketDataset
        At least one basket must have a customer.
    caches : CacheScope
        Owns the cached matrices.

    Returns
    -------
    CustomerPurchases
    """
    item_count = len(baskets.items)
    purchase_count = int(baskets.item_counts.sum())
    purchases_per_partition = MAX_RANKS_PER_TASK // PARTITIONS_PER_TASK
    partitions_for_memory = purchase_count // purchases_per_partition + 1
    partition_count = max(baskets.blocks.core_count, partitions_for_memory)

    route = partial(_route_by_customer, items=baskets.items, partition_count=partition_count)
    partitions = baskets.blocks.map(route).shuffle_by_key(partition_count)
    blocks = partitions.map(partial(_build_purchase_blocks, item_count=item_count))
    persisted = blocks.persist(caches)

    partition_counts: list[_PartitionCounts] = persisted.side_outputs.collect()
    customer_counts = np.zeros(item_count, np.int64)
    for counts in partition_counts:
        customer_counts[counts.item_indices] += counts.customer_counts
    histograms = [counts.distinct_item_histogram for counts in partition_counts]
    return CustomerPurchases(
        blocks=persisted.blocks,
        unpersist=persisted.unpersist,
        partition_count=partition_count,
        customer_counts=customer_counts,
        shared_customer_factor=_compute_shared_customer_factor(histograms, customer_counts),
    )


def _route_by_customer(
    blocks: Iterator[BasketBlock], items: pa.Array, partition_count: int
) -> Iterator[KeyedBlock]:
    for block in blocks:
        has_customer = block.attributes[CUSTOMER_COLUMN].is_valid()
        identified = block.take_baskets(np.flatnonzero(has_customer))
        item_indices = identified.recode_items(find_indices(identified.items, items))
        customer_ids = np.array(identified.attributes[CUSTOMER_COLUMN])
        for partition, rows in iterate_groups(customer_ids % partition_count):
            baskets = _CustomerBaskets(partition, take_rows(item_indices, rows), customer_ids[rows])
            yield KeyedBlock(partition, baskets)


def _build_purchase_blocks(
    received: Iterator[_CustomerBaskets], item_count: int
) -> Iterator[PurchaseBlock | SideOutput]:
    """Yield the blocks of one customer partition, then its `_PartitionCounts`."""
    parts = list(received)
    baskets = concatenate_rows([part.item_indices for part in parts])
    customer_ids = np.concatenate([part.customer_ids for part in parts])
    _, customer_by_basket = np.unique(customer_ids, return_inverse=True)
    basket_matrix = _build_basket_matrix(baskets, item_count)
    customer_matrix = _sum_rows_by_customer(basket_matrix, customer_by_basket)
    probabilities = _compute_cooccurrence_probabilities(baskets.lengths, customer_by_basket)

    block_count = basket_matrix.nnz // PURCHASES_PER_BLOCK + 1
    for block_index in range(block_count):
        rows = slice(block_index, None, block_count)
        yield PurchaseBlock(
            partition=parts[0].partition,
            basket_matrix=basket_matrix[rows],
            customer_matrix=customer_matrix[rows],
            cooccurrence_probabilities=probabilities[rows],
        )

    item_indices, customer_counts = np.unique(customer_matrix.indices, return_counts=True)
    histogram = _build_histogram(customer_matrix.getnnz(axis=1))
    yield SideOutput(_PartitionCounts(item_indices, customer_counts, histogram))


def _build_basket_matrix(baskets: RaggedArray, item_count: int) -> csr_matrix:
    ones = np.ones(len(baskets.values), np.int32)
    shape = (baskets.row_count, item_count)
    return csr_matrix((ones, baskets.values, baskets.offsets), shape)


def _sum_rows_by_customer(basket_matrix: csr_matrix, customer_by_basket: Array) -> csr_matrix:
    basket_count = len(customer_by_basket)
    coordinates = (customer_by_basket, np.arange(basket_count))
    membership_matrix = csr_matrix((np.ones(basket_count, np.int32), coordinates))
    return membership_matrix @ basket_matrix


def _compute_cooccurrence_probabilities(basket_sizes: Array, customer_by_basket: Array) -> Array:
    """Return, by customer, the fraction of ordered pairs of purchases that share a basket."""
    sizes = basket_sizes.astype(float)
    purchase_counts = np.bincount(customer_by_basket, sizes)
    pair_counts = purchase_counts * (purchase_counts - 1)
    same_basket_pair_counts = np.bincount(customer_by_basket, sizes * (sizes - 1))
    return same_basket_pair_counts / np.maximum(pair_counts, 1)


def _build_histogram(values: Array) -> Histogram:
    distinct_values, frequencies = np.unique(values, return_counts=True)
    segments = np.zeros(len(frequencies), np.int64)
    return Histogram(segments, distinct_values.astype(np.int64), frequencies)


def _compute_shared_customer_factor(
    distinct_item_histograms: Sequence[Histogram], customer_counts: Array
) -> float:
    """Return the basket-size inflation factor per customer, with each customer as one basket.

    Customers who buy many distinct items are shared by unrelated items, as large baskets are.
    """
    size_histogram = Histogram(
        segment=np.concatenate([histogram.segment for histogram in distinct_item_histograms]),
        value=np.concatenate([histogram.value for histogram in distinct_item_histograms]),
        frequency=np.concatenate([histogram.frequency for histogram in distinct_item_histograms]),
    )
    item_histogram = _build_histogram(customer_counts[customer_counts > 0])
    (inflation_by_length,) = compute_size_inflation(size_histogram, item_histogram, max_length=2)
    return inflation_by_length[1] / size_histogram.frequency.sum()
