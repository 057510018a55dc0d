"""Partition the ranks into shards: the grouping step of Parallel FP-Growth.

A shard owns the itemsets whose highest rank is one of its ranks. Each shard must fit in a task's
memory, and all should cost about the same. A large segment is split into several shards, and small
segments share one.
"""

from dataclasses import dataclass

import numpy as np

from cobought._kernels.compilation import Array
from cobought._kernels.transaction_routing import get_rank_dtype
from cobought.stats.basket_size import Histogram

# A task's memory use, apart from its shard's conditional transactions and pattern bases.
TASK_OVERHEAD_BYTES = 450_000_000
# The number of basket items that one task may load, where a stage cannot split them by shard.
MAX_RANKS_PER_TASK = 40_000_000
# A conditional pattern base has one entry for each occurrence of its item.
PATTERN_BASE_ENTRY_BYTES = 8
# A task stores the conditional transactions twice: as received, and concatenated.
_TRANSACTION_COPY_COUNT = 2
# The search for a sufficient number of shards advances by about 1/8 of that number per step.
_SHARD_COUNT_GROWTH_DIVISOR = 8
_LOAD_TOLERANCE = 1e-9


@dataclass(frozen=True)
class _SegmentMemoryModel:
    """Estimates the memory that each shard of one segment needs."""

    basket_lengths: Array  # the distinct basket lengths, scaled to count only ranked items
    basket_frequencies: Array  # the number of baskets of each length
    occurrence_count: float  # the sum of the counts of the segment's ranks
    bytes_per_rank: int

    def estimate_shard_bytes(self, shard_count: int) -> float:
        # A shard receives each basket up to the last item that it owns. If it owns each item with
        # probability 1 / shard_count, the expected length of the omitted suffix is a geometric sum.
        lengths = self.basket_lengths
        miss_probability = 1 - 1 / shard_count
        suffix_lengths = miss_probability * (1 - miss_probability**lengths) * shard_count
        received_rank_count = float(self.basket_frequencies @ (lengths - suffix_lengths))
        pattern_base_bytes = PATTERN_BASE_ENTRY_BYTES * self.occurrence_count / shard_count
        return self.bytes_per_rank * received_rank_count + pattern_base_bytes


def plan_shards(
    segment_by_rank: Array,
    item_counts: Array,
    is_root: Array,
    basket_sizes: Histogram,
    core_count: int,
    task_memory_bytes: int,
) -> Array:
    """Assign each rank to a shard.

    Parameters
    ----------
    segment_by_rank : Array
        Each rank's segment, in ascending order.
    item_counts : Array
        By rank, the number of baskets that contain the item.
    is_root : Array
        By rank, whether FP-Growth grows itemsets from it. Other ranks cost no search time.
    basket_sizes : Histogram
        The number of baskets of each size in each segment.
    core_count : int
        The number of tasks that can run at once. There are about as many shards, or more if
        memory requires.
    task_memory_bytes : int
        The memory available to one task.

    Returns
    -------
    Array
        int32, by rank: the shard index.
    """
    max_shard_bytes = task_memory_bytes - TASK_OVERHEAD_BYTES
    basket_counts = np.bincount(basket_sizes.segment, basket_sizes.frequency)
    segment_count = len(basket_counts)
    rank_offsets = np.searchsorted(segment_by_rank, np.arange(segment_count + 1))
    rank_costs = _estimate_rank_costs(segment_by_rank, item_counts, rank_offsets, basket_counts)
    segment_costs = np.bincount(segment_by_rank, rank_costs * is_root, segment_count)
    occurrence_counts = np.bincount(segment_by_rank, item_counts, segment_count)
    bytes_per_rank = _TRANSACTION_COPY_COUNT * np.dtype(get_rank_dtype(len(item_counts))).itemsize

    # A segment's load is the number of shards that it needs, by search time or by memory.
    time_loads = segment_costs / max(segment_costs.sum(), 1) * core_count
    memory_loads = occurrence_counts * (bytes_per_rank + PATTERN_BASE_ENTRY_BYTES) / max_shard_bytes
    loads = np.maximum(time_loads, memory_loads)
    is_large = loads > 1

    shard_by_segment, shard_count = _pack_small_segments(np.where(is_large, 0, loads))
    shard_by_rank = shard_by_segment[segment_by_rank]
    for segment in np.flatnonzero(is_large).tolist():
        ranks = slice(rank_offsets[segment], rank_offsets[segment + 1])
        memory_model = _build_memory_model(
            basket_sizes, segment, occurrence_counts[segment], bytes_per_rank
        )
        cost_fraction = segment_costs[segment] / segment_costs.sum()
        segment_shard_count = _choose_shard_count(
            memory_model,
            max_shard_bytes,
            min_shard_count=max(round(cost_fraction * core_count), 1),
            rank_count=ranks.stop - ranks.start,
        )
        segment_shards = _assign_shards(rank_costs[ranks], is_root[ranks], segment_shard_count)
        shard_by_rank[ranks] = shard_count + segment_shards
        shard_count += segment_shard_count
    return shard_by_rank.astype(np.int32)


def count_shards(shard_by_rank: Array) -> int:
    """Return the number of shards in a result of `plan_shards`, which is at least 1."""
    return int(shard_by_rank.max(initial=0)) + 1


def _estimate_rank_costs(
    segment_by_rank: Array, item_counts: Array, rank_offsets: Array, basket_counts: Array
) -> Array:
    """Estimate the size of each rank's conditional pattern base: baskets times prefix length."""
    cumulative_counts = np.append(0, np.cumsum(item_counts))
    lower_rank_counts = cumulative_counts[:-1] - cumulative_counts[rank_offsets[segment_by_rank]]
    mean_prefix_lengths = 1 + lower_rank_counts / basket_counts[segment_by_rank]
    return item_counts * mean_prefix_lengths


def _pack_small_segments(loads: Array) -> tuple[Array, int]:
    """Pack consecutive segments into equally loaded shards. Also return the number of shards."""
    if not loads.any():
        return np.zeros(len(loads), np.int64), 0
    shard_count = np.ceil(loads.sum() - _LOAD_TOLERANCE) or 1
    # A segment goes to the shard that contains its midpoint, as a fraction of the total load.
    midpoints = (np.cumsum(loads) - loads / 2) / max(loads.sum(), _LOAD_TOLERANCE)
    shard_by_segment = np.minimum(midpoints * shard_count, shard_count - 1).astype(np.int64)
    return shard_by_segment, int(shard_count)


def _build_memory_model(
    basket_sizes: Histogram, segment: int, occurrence_count: float, bytes_per_rank: int
) -> _SegmentMemoryModel:
    is_in_segment = basket_sizes.segment == segment
    lengths = basket_sizes.value[is_in_segment]
    frequencies = basket_sizes.frequency[is_in_segment]
    return _SegmentMemoryModel(
        basket_lengths=lengths * occurrence_count / (lengths @ frequencies),
        basket_frequencies=frequencies,
        occurrence_count=occurrence_count,
        bytes_per_rank=bytes_per_rank,
    )


def _choose_shard_count(
    memory_model: _SegmentMemoryModel, max_shard_bytes: int, min_shard_count: int, rank_count: int
) -> int:
    """Find a multiple of `min_shard_count` at which shards fit in memory or have one rank each."""
    shard_count = min_shard_count
    while (
        shard_count < rank_count
        and memory_model.estimate_shard_bytes(shard_count) > max_shard_bytes
    ):
        multiple = shard_count // min_shard_count
        shard_count += min_shard_count * max(multiple // _SHARD_COUNT_GROWTH_DIVISOR, 1)
    return shard_count


def _assign_shards(rank_costs: Array, is_root: Array, shard_count: int) -> Array:
    """Assign one rank to each shard per round, the most costly to the least loaded shard.

    All shards get equally many ranks. That also balances the depth of the recursion, which
    `rank_costs` cannot predict.
    """
    shard_by_rank = np.zeros(len(rank_costs), np.int64)
    shard_loads = np.zeros(shard_count)
    rank_order = np.lexsort((-rank_costs, ~is_root))  # roots first, then by descending cost
    for start in range(0, len(rank_order), shard_count):
        ranks = rank_order[start : start + shard_count]
        shards = np.argsort(shard_loads, kind="stable")[: len(ranks)]
        shard_by_rank[ranks] = shards
        shard_loads[shards] += rank_costs[ranks]
    return shard_by_rank
