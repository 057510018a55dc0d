"""Cache basket blocks and, in the same pass, count their items, segments, sizes and customers.

Each task counts its blocks as it caches them. A shuffle then sums the counts by key, so that the
driver receives each item once, and only the most frequent customers.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import find_rows, get_distinct_rows, to_contiguous_array
from cobought._execution.block_dataset import BlockDataset, KeyedBlock, SideOutput
from cobought._execution.caching import CacheScope
from cobought._execution.cogroup import CoGroup, Tag, TaggedBlock
from cobought._kernels.compilation import Array
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError, NoBasketsError
from cobought.io.column_names import CUSTOMER_COLUMN
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.basket_counts import (
    MAX_SEGMENTS,
    SIZE_COLUMN,
    SIZE_COUNT_COLUMN,
    BasketCounts,
    build_segment_limit_error,
    count_baskets,
    partition_basket_counts,
    sum_basket_counts,
)
from cobought.preprocessing.counters import CustomerCounts, DroppedCounts, InputCounts
from cobought.preprocessing.fingerprints import Fingerprint, compute_fingerprint, verify_fingerprint
from cobought.stats.basket_size import Histogram

MAX_BASKETS = 3_000_000_000  # the product of two counts must fit 63 bits
TOP_CUSTOMER_COUNT = 20  # fewer ids than this can each be on over 5% of the baskets

_COUNTS = Tag[BasketCounts]("counts")
_FINGERPRINTS = Tag[Fingerprint]("fingerprints")


@dataclass(frozen=True)
class BasketDataset:
    """Cached basket blocks, and their statistics on the driver.

    Attributes
    ----------
    blocks : BlockDataset of BasketBlock
        The cleaned baskets.
    unpersist : callable
        Frees the cache of `blocks` before its scope closes.
    items : pyarrow.Array
        The distinct items, sorted.
    item_counts : int64 array
        The number of baskets that contain each of `items`.
    segments : pyarrow.Table
        The distinct values of the segment columns, sorted. Without such columns the table is
        empty, and there is one segment.
    size_histogram : Histogram
        The number of baskets of each size in each segment.
    top_customers : pyarrow.Table
        Columns `CUSTOMER_COLUMN` and ``count``, for at least the `TOP_CUSTOMER_COUNT` ids with the
        most baskets.
    dropped_counts, input_counts, customer_counts : DroppedCounts, InputCounts, CustomerCounts
        The counters. Other packages read them through `get_dropped_counts` and the properties.
    """

    blocks: BlockDataset
    unpersist: Callable[[], object]
    items: pa.Array
    item_counts: Array
    segments: pa.Table
    size_histogram: Histogram
    top_customers: pa.Table
    dropped_counts: DroppedCounts
    input_counts: InputCounts
    customer_counts: CustomerCounts

    @property
    def basket_counts(self) -> Array:
        """The number of baskets in each segment."""
        histogram = self.size_histogram
        return np.bincount(histogram.segment, histogram.frequency).astype(np.int64)

    @property
    def basket_count(self) -> int:
        return int(self.basket_counts.sum())

    @property
    def largest_basket_size(self) -> int:
        return int(self.size_histogram.value.max())

    @property
    def customer_count(self) -> int:
        return self.customer_counts.customers

    @property
    def has_customers(self) -> bool:
        return self.customer_count > 0

    def get_dropped_counts(self) -> dict[str, int]:
        """The nonzero counts of dropped rows and items, by the label that `runs.dropped` stores."""
        return self.dropped_counts.to_labeled_counts()

    def pool_segments(self, segment_by: Sequence[str]) -> "BasketDataset":
        """Return the same baskets, segmented by a subset of the segment columns."""
        segments = get_distinct_rows(self.segments.select(segment_by))
        pooled_indices = find_rows(self.segments, segments, len(self.basket_counts))
        histogram = self.size_histogram._replace(
            segment=pooled_indices[self.size_histogram.segment]
        )
        return replace(self, segments=segments, size_histogram=histogram)


class _MapResult(NamedTuple):
    """The side output of caching one sequence of blocks."""

    counts: BasketCounts | None  # None if there was no block
    fingerprint: Fingerprint


class _ReduceResult(NamedTuple):
    """The totals of the keys that hash to one task."""

    counts: BasketCounts | None  # only the top customers; None if the dataset has no block
    customer_counts: CustomerCounts  # of all the task's customers
    fingerprints: list[Fingerprint]


def compute_dataset_statistics(
    blocks: BlockDataset, segment_by: Sequence[str], input_name: str, caches: CacheScope
) -> BasketDataset:
    """Cache `blocks` and compute their statistics, in one pass.

    Parameters
    ----------
    blocks : BlockDataset of BasketBlock
        Cleaned baskets.
    segment_by : sequence of str
        Basket sizes are counted separately for each combination of these attribute columns.
    input_name : str
        Names the input in error messages.
    caches : CacheScope
        Owns the cache.

    Returns
    -------
    BasketDataset
        Its blocks raise `RetryableError` if Spark recomputes them from input that has changed.

    Raises
    ------
    NoBasketsError
        If there is no basket.
    CoboughtError
        If the number of items, segments or baskets exceeds its limit.
    """
    task_count = blocks.core_count
    persisted = blocks.map(partial(_count_blocks, segment_by=segment_by)).persist(caches)
    routed = persisted.side_outputs.map(partial(_route_results, task_count=task_count))
    results: list[_ReduceResult] = routed.shuffle_by_key(task_count).map(_reduce_results).collect()

    task_totals = [result.counts for result in results if result.counts is not None]
    if not any(len(counts.by_size) for counts in task_totals):
        raise NoBasketsError(f"no baskets in {input_name}. Check the input and {OPTION.where}.")
    total = sum_basket_counts(task_totals)
    segments, size_histogram = _build_size_histogram(total.by_size, segment_by)
    by_item = total.by_item.sort_by("item")
    customer_counts = CustomerCounts(
        customers=sum(result.customer_counts.customers for result in results),
        identified_baskets=sum(result.customer_counts.identified_baskets for result in results),
    )

    cached_blocks = persisted.blocks
    if persisted.has_lineage:
        fingerprints = {fingerprint for result in results for fingerprint in result.fingerprints}
        verify = partial(verify_fingerprint, segment_by=segment_by, expected=fingerprints)
        cached_blocks = cached_blocks.map(verify)
    return BasketDataset(
        blocks=cached_blocks,
        unpersist=persisted.unpersist,
        items=to_contiguous_array(by_item["item"]),
        item_counts=np.array(by_item["count"]),
        segments=segments,
        size_histogram=size_histogram,
        top_customers=total.by_customer,
        dropped_counts=total.dropped_counts,
        input_counts=total.input_counts,
        customer_counts=customer_counts,
    )


def _count_blocks(
    blocks: Iterator[BasketBlock], segment_by: Sequence[str]
) -> Iterator[BasketBlock | SideOutput]:
    """Yield the blocks unchanged, then their `_MapResult`."""
    total = None
    fingerprint = Fingerprint()
    for block in blocks:
        item_counts = block.count_items()
        counts = count_baskets(block, item_counts, segment_by)
        total = sum_basket_counts([counts] if total is None else [total, counts])
        fingerprint = fingerprint.combine(compute_fingerprint(block, item_counts, segment_by))
        yield block
    yield SideOutput(_MapResult(total, fingerprint))


def _route_results(results: Iterator[_MapResult], task_count: int) -> Iterator[KeyedBlock]:
    """Partition the counts, so that no task receives all keys, and combine the fingerprints.

    This runs once per cached partition, even an empty one, as `verify_fingerprint` does.
    """
    fingerprint = Fingerprint()
    for result in results:
        fingerprint = fingerprint.combine(result.fingerprint)
        if result.counts is not None:
            for task_index, counts in enumerate(partition_basket_counts(result.counts, task_count)):
                yield KeyedBlock(task_index, _COUNTS.wrap(counts))
    yield KeyedBlock(0, _FINGERPRINTS.wrap(fingerprint))


def _reduce_results(received: Iterator[TaggedBlock]) -> Iterator[_ReduceResult]:
    """Sum one task's counts. Customers grow with the input, so only the top ones are returned."""
    group = CoGroup(received)
    fingerprints = group.get_blocks(_FINGERPRINTS)
    summands = group.get_blocks(_COUNTS)
    if not summands:
        yield _ReduceResult(None, CustomerCounts(), fingerprints)
        return
    total = sum_basket_counts(summands)
    customers = total.by_customer.sort_by([("count", "descending"), (CUSTOMER_COLUMN, "ascending")])
    customer_counts = CustomerCounts(
        customers=len(customers), identified_baskets=int(customers["count"].to_numpy().sum())
    )
    # A slice would be serialized with the buffers of the whole table.
    top_customers = customers.take(np.arange(min(TOP_CUSTOMER_COUNT, len(customers))))
    yield _ReduceResult(replace(total, by_customer=top_customers), customer_counts, fingerprints)


def _build_size_histogram(
    by_size: pa.Table, segment_by: Sequence[str]
) -> tuple[pa.Table, Histogram]:
    """Return the sorted segments, and the histogram sorted by segment index and basket size."""
    segment_keys = by_size.select(segment_by)
    segments = get_distinct_rows(segment_keys)
    if len(segments) > MAX_SEGMENTS:
        raise build_segment_limit_error()
    frequencies = by_size[SIZE_COUNT_COLUMN].to_numpy()
    if frequencies.sum() > MAX_BASKETS:
        raise CoboughtError(f"over {MAX_BASKETS:,} baskets, the limit. Narrow {OPTION.where}.")
    segment_indices = find_rows(segment_keys, segments, len(by_size))
    sizes = by_size[SIZE_COLUMN].to_numpy()
    order = np.lexsort((sizes, segment_indices))
    return segments, Histogram(segment_indices[order], sizes[order], frequencies[order])
