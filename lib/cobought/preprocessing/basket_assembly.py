"""Join the parts of each basket, which the long layout packs separately, into one row.

A part is a run of consecutive lines of one basket, and a basket is fragmented if it has several
parts. Few usually are. So the hashes of the keys are shuffled first, to find those that occur more
than once, and then only the parts with those hashes. If that would not save work, all parts are
shuffled.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import HASH_RANGE, hash_rows
from cobought._execution.block_dataset import BlockDataset, KeyedBlock, SideOutput
from cobought._execution.caching import CacheScope
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import iterate_groups
from cobought.exceptions import RetryableError
from cobought.preprocessing.basket_block import BasketBlock, concatenate_blocks
from cobought.preprocessing.counters import DroppedCounts, InputCounts
from cobought.preprocessing.fingerprints import HASH_MODULUS
from cobought.preprocessing.part_merging import merge_parts

LINES_PER_BLOCK = 1 << 21
LINES_PER_TASK = 1 << 23
KEYS_PER_TASK = 1 << 24
MAX_FRAGMENTED_BASKETS = 100_000  # the driver holds their hashes; with more, all parts are shuffled
MAX_PARTS_PER_LINE = 0.9  # from here on, shuffling the keys costs about as much as the lines
MAX_USED_SHARE_TO_COMPACT = 0.25  # of a dictionary's items


class _BlockDigest(NamedTuple):
    """Identifies which parts, and how many lines of which baskets, a block holds."""

    part_count: int
    line_count: int
    part_hash_sum: int  # the sum of the key hashes over parts
    line_hash_sum: int  # the same over lines, so it does not depend on their order


class _HashedParts(NamedTuple):
    """A block of parts, and the hash of each part's key."""

    block: BasketBlock
    key_hashes: Array

    def compute_digest(self) -> _BlockDigest:
        return _BlockDigest(
            part_count=self.block.basket_count,
            line_count=self.block.line_count,
            part_hash_sum=int(self.key_hashes.sum()),
            line_hash_sum=int(self.key_hashes @ self.block.item_codes.lengths),
        )

    def has_hash_in(self, hashes: Array) -> Array:
        return np.array(pc.is_in(pa.array(self.key_hashes), pa.array(hashes)))


def assemble_baskets(
    parts: BlockDataset, key_columns: Sequence[str], caches: CacheScope
) -> BlockDataset:
    """Join the parts that have equal keys.

    Parameters
    ----------
    parts : BlockDataset of BasketBlock
        A row per part.
    key_columns : sequence of str
        The attribute columns that identify a basket.
    caches : CacheScope
        Owns the cache of `parts`, which this call fills. It must stay open until the result has
        been computed.

    Returns
    -------
    BlockDataset of BasketBlock
        A row per basket. Computing it raises `CoboughtError` if the parts of a basket disagree in
        an attribute, and `RetryableError` if the input has changed since it was cached.
    """
    persisted = parts.map(partial(_hash_keys, key_columns=key_columns)).persist(caches)
    hashed_parts = persisted.blocks
    core_count = hashed_parts.core_count
    digests_by_task = persisted.side_outputs.collect()
    digests = [digest for task_digests in digests_by_task for digest in task_digests]
    part_count = sum(digest.part_count for digest in digests)
    line_count = sum(digest.line_count for digest in digests)

    has_consecutive_lines = part_count < MAX_PARTS_PER_LINE * line_count
    # With too few input partitions, a full shuffle is needed anyway, to use the other cores.
    uses_most_cores = 2 * len(digests_by_task) > core_count
    fragmented_hashes = None
    if persisted.is_stored and has_consecutive_lines and uses_most_cores:
        key_task_count = _compute_task_count(core_count, part_count, KEYS_PER_TASK)
        fragmented_hashes = _find_fragmented_hashes(hashed_parts, key_task_count)

    join = partial(join_parts, key_columns=key_columns)
    if fragmented_hashes is None:
        task_count = _compute_task_count(core_count, line_count, LINES_PER_TASK)
        route = partial(_route_all_parts, task_count=task_count)
        return hashed_parts.map(route).shuffle_by_key(task_count).map(join)

    blocks = hashed_parts
    if len(fragmented_hashes):
        route = partial(
            _route_fragments, fragmented_hashes=fragmented_hashes, task_count=core_count
        )
        blocks = hashed_parts.union(hashed_parts.map(route).shuffle_by_key(core_count).map(join))
    drop_fragments = partial(
        _drop_fragments,
        key_columns=key_columns,
        fragmented_hashes=fragmented_hashes,
        digests_by_task=digests_by_task,
    )
    return blocks.map(drop_fragments)


def _compute_task_count(core_count: int, size: int, size_per_task: int) -> int:
    """The smallest multiple of `core_count` that keeps each task below `size_per_task`."""
    return core_count * (size // (core_count * size_per_task) + 1)


def _hash_keys(
    blocks: Iterator[BasketBlock], key_columns: Sequence[str]
) -> Iterator[_HashedParts | SideOutput]:
    """Yield each block with its key hashes, then the list of the blocks' digests."""
    digests = []
    for block in blocks:
        parts = _HashedParts(block, hash_rows(block.attributes.select(key_columns)))
        yield parts
        digests.append(parts.compute_digest())
    yield SideOutput(digests)


def _find_fragmented_hashes(hashed_parts: BlockDataset, task_count: int) -> Array | None:
    """The sorted hashes that several parts share, or None if there are too many to collect."""

    def partition_by_range(blocks: Iterator[_HashedParts]) -> Iterator[KeyedBlock]:
        range_starts = np.arange(1, task_count) * (HASH_RANGE // task_count)
        for parts in blocks:
            hashes = np.sort(parts.key_hashes)
            hash_ranges = np.split(hashes, np.searchsorted(hashes, range_starts))
            for task_index, hash_range in enumerate(hash_ranges):
                yield KeyedBlock(task_index, hash_range)

    def find_duplicates(received: Iterator[Array]) -> Iterator[Array | None]:
        hashes = np.concatenate(list(received))
        hashes.sort()
        duplicates = np.unique(hashes[1:][hashes[1:] == hashes[:-1]])
        yield duplicates if len(duplicates) <= MAX_FRAGMENTED_BASKETS // task_count else None

    shuffled = hashed_parts.map(partition_by_range).shuffle_by_key(task_count)
    duplicates_by_task = shuffled.map(find_duplicates).collect()
    if any(duplicates is None for duplicates in duplicates_by_task):
        return None
    return np.sort(np.concatenate(duplicates_by_task))


def _route_all_parts(blocks: Iterator[_HashedParts], task_count: int) -> Iterator[KeyedBlock]:
    for parts in blocks:
        indices_by_task = dict(iterate_groups(parts.key_hashes % task_count))
        if not indices_by_task:  # an empty block must still deliver its counters
            indices_by_task = {0: np.zeros(0, np.int64)}
        yield from _split_by_task(parts.block, indices_by_task)


def _route_fragments(
    blocks: Iterator[_HashedParts], fragmented_hashes: Array, task_count: int
) -> Iterator[KeyedBlock]:
    for parts in blocks:
        fragment_indices = np.flatnonzero(parts.has_hash_in(fragmented_hashes))
        task_indices = parts.key_hashes[fragment_indices] % task_count
        indices_by_task = {
            task_index: fragment_indices[indices]
            for task_index, indices in iterate_groups(task_indices)
        }
        # The counters stay with the parts that are not shuffled.
        block = replace(parts.block, dropped_counts=DroppedCounts(), input_counts=InputCounts())
        yield from _split_by_task(block, indices_by_task)


def _split_by_task(block: BasketBlock, indices_by_task: dict[int, Array]) -> Iterator[KeyedBlock]:
    task_blocks = block.split_baskets(list(indices_by_task.values()))
    for task_index, task_block in zip(indices_by_task, task_blocks, strict=True):
        yield KeyedBlock(task_index, _compact_dictionary(task_block))


def _compact_dictionary(block: BasketBlock) -> BasketBlock:
    """Drop a mostly unused dictionary's unused items, which a shuffle would copy to every task."""
    if len(block.items) == 0:
        return block
    is_used = np.zeros(len(block.items) + 1, bool)  # the null code -1 indexes the extra element
    is_used[block.item_codes.values] = True
    is_used = is_used[:-1]
    if is_used.mean() > MAX_USED_SHARE_TO_COMPACT:
        return block
    item_codes = block.recode_items(np.cumsum(is_used) - 1)
    return replace(block, item_codes=item_codes, items=block.items.filter(pa.array(is_used)))


def join_parts(blocks: Iterator[BasketBlock], key_columns: Sequence[str]) -> Iterator[BasketBlock]:
    """Merge all parts with equal keys, and yield blocks of about `LINES_PER_BLOCK` lines."""
    baskets = merge_parts(concatenate_blocks(list(blocks)), key_columns)
    block_count = baskets.line_count // LINES_PER_BLOCK + 1
    yield from baskets.split_baskets(np.array_split(np.arange(baskets.basket_count), block_count))


def _drop_fragments(
    blocks: Iterator[_HashedParts | BasketBlock],
    key_columns: Sequence[str],
    fragmented_hashes: Array,
    digests_by_task: Sequence[Sequence[_BlockDigest]],
) -> Iterator[BasketBlock]:
    """Yield the joined baskets, and the cached parts that were complete baskets already.

    `blocks` is a partition of their union. Filtering after the union saves serializing every cached
    part once more.

    Spark recomputes a lost block, and its lines can then be in another order, which fragments other
    baskets. If the task has the same lines as before, it still has every line of those baskets, so
    it joins them locally.
    """
    known_digests = {digest for task_digests in digests_by_task for digest in task_digests}
    digests = []
    reordered_blocks = []
    for block in blocks:
        if isinstance(block, BasketBlock):  # already joined
            yield block
            continue
        local_indices = np.flatnonzero(~block.has_hash_in(fragmented_hashes))
        local_parts = block.block.take_baskets_with_counters(local_indices)
        digest = block.compute_digest()
        digests.append(digest)
        if digest in known_digests:
            yield local_parts
        else:
            reordered_blocks.append(local_parts)
    if not reordered_blocks:
        return
    if _sum_line_hashes(digests) not in map(_sum_line_hashes, digests_by_task):
        raise RetryableError("the input's rows changed while they were in use. Run the job again.")
    yield from join_parts(iter(reordered_blocks), key_columns)


def _sum_line_hashes(digests: Sequence[_BlockDigest]) -> int:
    return sum(digest.line_hash_sum for digest in digests) % HASH_MODULUS
