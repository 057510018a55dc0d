"""Count the items of each segment, and select the frequent ones: PFP's parallel counting step."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cobought._execution.aggregation import KeyedCounts, sum_by_group
from cobought._kernels.compilation import Array
from cobought._kernels.key_packing import pack_keys, unpack_high, unpack_low
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.fpm.search.vocabulary import ItemVocabulary
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.stats.basket_size import Histogram

MAX_RANKS = 10_000_000


class ItemCounts(NamedTuple):
    """The frequent items. The arrays have one entry per frequent item of each segment."""

    segment: Array  # index in the dataset's segments
    item: Array  # index in the dataset's items
    counts: Array  # the number of the segment's baskets that contain the item
    histogram: Histogram  # of the counts of all items, frequent or not


def count_items(baskets: BasketDataset, min_counts: Array) -> ItemCounts:
    """Find the frequent items of each segment.

    Parameters
    ----------
    baskets : BasketDataset
        With segments, this takes one pass over the baskets. Without, the dataset's statistics
        already have the counts.
    min_counts : Array
        By segment, the count at which an item is frequent.

    Returns
    -------
    ItemCounts

    Raises
    ------
    CoboughtError
        If there are more than MAX_RANKS frequent items.
    """
    if not baskets.segments.num_columns:
        keys = np.arange(len(baskets.items))  # in segment 0, a key equals its item index
        return _select_frequent_items(KeyedCounts(keys, baskets.item_counts), min_counts)

    empty = np.zeros(0, np.int64)
    unranked_vocabulary = ItemVocabulary(
        baskets.items, baskets.segments, segment_by_rank=empty, item_by_rank=empty
    )
    block_counts = baskets.blocks.map(partial(_count_keys, vocabulary=unranked_vocabulary))
    select_frequent_items = partial(_select_frequent_items, min_counts=min_counts)
    parts = sum_by_group(block_counts).map(partial(map, select_frequent_items)).collect()
    parts.append(select_frequent_items(KeyedCounts(empty, empty)))  # there may be no other part
    item_counts = _concatenate_item_counts(parts)
    _check_rank_count(len(item_counts.item))
    return item_counts


def _count_keys(blocks: Iterator[BasketBlock], vocabulary: ItemVocabulary) -> Iterator[KeyedCounts]:
    for block in blocks:
        keys, counts = np.unique(vocabulary.compute_keys(block), return_counts=True)
        yield KeyedCounts(keys, counts)


def _select_frequent_items(totals: KeyedCounts, min_counts: Array) -> ItemCounts:
    """`totals` has packed (segment, item) keys, and covers whole segments."""
    segment = unpack_high(totals.keys)
    item = unpack_low(totals.keys)
    is_frequent = totals.counts >= min_counts[segment]
    _check_rank_count(int(is_frequent.sum()))
    histogram_keys, frequencies = np.unique(pack_keys(segment, totals.counts), return_counts=True)
    return ItemCounts(
        segment=segment[is_frequent],
        item=item[is_frequent],
        counts=totals.counts[is_frequent],
        histogram=Histogram(unpack_high(histogram_keys), unpack_low(histogram_keys), frequencies),
    )


def _concatenate_item_counts(parts: Sequence[ItemCounts]) -> ItemCounts:
    return ItemCounts(
        segment=np.concatenate([part.segment for part in parts]),
        item=np.concatenate([part.item for part in parts]),
        counts=np.concatenate([part.counts for part in parts]),
        histogram=Histogram(
            segment=np.concatenate([part.histogram.segment for part in parts]),
            value=np.concatenate([part.histogram.value for part in parts]),
            frequency=np.concatenate([part.histogram.frequency for part in parts]),
        ),
    )


def _check_rank_count(rank_count: int) -> None:
    if rank_count > MAX_RANKS:
        raise CoboughtError(
            f"the number of frequent items, summed over segments, exceeds the limit of "
            f"{MAX_RANKS:,}. Raise {OPTION.min_count} or {OPTION.min_support}."
        )
