"""Build the conditional FP-tree of a single item from its conditional pattern base.

The classic construction inserts one path at a time, and searches a node's children at each step.
This one inserts one item at a time, into all paths that contain it. The only child that can match
is then a node's last child, and each item's nodes are contiguous, as `fp_tree` requires.
"""

from typing import Any, NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, inline_kernel, inline_macro
from cobought._kernels.fp_tree import FPTreeStack, SearchStack, increment_child, start_level
from cobought._kernels.numba_internals import prefetch
from cobought._kernels.pattern_bases import (
    PatternBases,
    get_span_length,
    get_span_start,
    get_span_weight,
)
from cobought._kernels.search_constraints import SearchConstraints, can_extend_itemset
from cobought._kernels.transaction_routing import COPY_WIDTH

PREFETCH_DISTANCE = 24  # paths; copying this many takes about as long as a load from memory
# Zeroing a range of counters is cheaper than a pass over the entries, up to this many per entry.
MAX_ZEROED_COUNTERS_PER_ENTRY = 8


class TreeBuildBuffers(NamedTuple):
    """Scratch buffers for building an FP-tree from one item's conditional pattern base.

    An entry is one occurrence of a rank in a path of the base.

    Attributes
    ----------
    entry_rank, entry_path : uint32[capacity]
        The rank and the path of each entry, in path order.
    path_weight : uint32[capacity]
        The number of baskets that each path represents.
    path_node : uint32[capacity]
        The node at which the inserted part of each path ends.
    frequent_ranks : uint32[capacity]
        The ranks that the tree will contain, unsorted.
    first_link : uint32[capacity]
        By level, the head of the linked list of the paths that contain its item.
    link_path, next_link : uint32[capacity]
        By link, its path and its successor. Link 0 ends a list.
    count_by_rank : uint32[rank_count]
        The count of each rank in the base. Zero between builds.
    level_by_rank : uint32[rank_count]
        The level of each frequent rank. Zero for other ranks, and between builds.
    """

    entry_rank: Array
    entry_path: Array
    path_weight: Array
    path_node: Array
    frequent_ranks: Array
    first_link: Array
    link_path: Array
    next_link: Array
    count_by_rank: Array
    level_by_rank: Array


def allocate_build_buffers(capacity: int, rank_count: int) -> TreeBuildBuffers:
    """Allocate zeroed buffers for a base of up to `capacity` entries."""
    arrays = {
        field: np.zeros(rank_count if field.endswith("_by_rank") else capacity, np.uint32)
        for field in TreeBuildBuffers._fields
    }
    return TreeBuildBuffers(**arrays)


@inline_kernel
def _copy_paths(ranks: Array, spans: Array, buffers: TreeBuildBuffers) -> int:
    """Copy the scattered paths of one base to entries, and return the number of entries.

    Later passes then run as one flat loop, with no branch at the end of each path.

    ranks : uint16 or uint32[any size], `PatternBases.ranks`
    spans : uint64[path_count], the paths of the base
    """
    entry_count = 0
    for path in range(len(spans)):
        if path + PREFETCH_DISTANCE < len(spans):
            upcoming_start = get_span_start(spans[path + PREFETCH_DISTANCE])
            prefetch(ranks, upcoming_start)
            prefetch(ranks, upcoming_start + np.uint64(COPY_WIDTH))
        span = spans[path]
        start: Any = np.int64(get_span_start(span))
        length: Any = np.int64(get_span_length(span))
        buffers.path_weight[path] = get_span_weight(span)
        buffers.path_node[path] = 0
        # Fixed-width copies; the next path overwrites the excess.
        for offset in range(0, length, COPY_WIDTH):
            source = np.uint64(start + offset)
            target = np.uint64(entry_count + offset)
            for lane in range(COPY_WIDTH):
                buffers.entry_rank[target + np.uint64(lane)] = ranks[source + np.uint64(lane)]
            for lane in range(COPY_WIDTH):
                buffers.entry_path[target + np.uint64(lane)] = path
        entry_count += length
    return entry_count


@inline_kernel
def _find_frequent_ranks(
    buffers: TreeBuildBuffers,
    entry_count: int,
    min_count: int,
    constraints: SearchConstraints,
    itemset: Array,
) -> int:
    """Fill `count_by_rank` and `frequent_ranks`, and return the number of frequent ranks."""
    frequent_count = 0
    for entry in range(entry_count):
        rank = buffers.entry_rank[entry]
        weight = buffers.path_weight[buffers.entry_path[entry]]
        buffers.count_by_rank[rank] += weight
        # One unsigned comparison tests whether this entry raised the count to `min_count`.
        if np.uint64(buffers.count_by_rank[rank] - min_count) < weight:
            buffers.frequent_ranks[frequent_count] = rank
            frequent_count += can_extend_itemset(constraints, itemset, rank)
    return frequent_count


@inline_kernel
def _build_header_table(buffers: TreeBuildBuffers, frequent_count: int, trees: FPTreeStack) -> None:
    """Assign levels 1 to `frequent_count` to the frequent ranks, in ascending order."""
    frequent_ranks = buffers.frequent_ranks[:frequent_count]
    for rank in frequent_ranks:
        level = 1
        for other_rank in frequent_ranks:
            level += other_rank < rank
        buffers.level_by_rank[rank] = level
        buffers.first_link[level] = 0
        trees.level_rank[level] = rank
        trees.level_count[level] = buffers.count_by_rank[rank]


@inline_kernel
def _link_paths_by_level(buffers: TreeBuildBuffers, entry_count: int) -> None:
    """Build each level's linked list of paths, and reset `count_by_rank`."""
    free_link = np.uint64(1)
    for entry in range(entry_count):
        rank = buffers.entry_rank[entry]
        buffers.count_by_rank[rank] = 0
        # A branchless append: an infrequent rank has level 0, and its link is overwritten.
        level = buffers.level_by_rank[rank]
        path = buffers.entry_path[entry]
        previous_head = buffers.first_link[level]
        buffers.link_path[free_link] = path
        buffers.next_link[free_link] = previous_head
        buffers.first_link[level] = free_link
        free_link += np.uint64(level > 0)


@inline_kernel
def _insert_paths(
    buffers: TreeBuildBuffers, frequent_count: int, needs_nodes: bool, trees: FPTreeStack
) -> None:
    """Create the nodes of each level, top-down, and reset `level_by_rank`."""
    for level in range(1, frequent_count + 1):
        rank = trees.level_rank[level]
        buffers.level_by_rank[rank] = 0
        start_level(trees, level, rank, trees.level_count[level], trees.level_stop[level - 1])
        link = buffers.first_link[level] if needs_nodes else 0
        while link:
            path = buffers.link_path[link]
            parent = buffers.path_node[path]
            weight = np.int64(buffers.path_weight[path])
            buffers.path_node[path] = increment_child(trees, parent, level, weight)
            link = buffers.next_link[link]


@inline_macro
def build_conditional_tree(
    trees: FPTreeStack,
    stack: SearchStack,
    bases: PatternBases,
    base_index: int,
    min_count: int,
    constraints: SearchConstraints,
    buffers: TreeBuildBuffers,
) -> int:
    """Build tree 1 of the stack from base `base_index`, and return its last level."""
    spans = bases.spans[bases.offsets[base_index] : bases.offsets[base_index + 1]]
    entry_count = _copy_paths(bases.ranks, spans, buffers)
    itemset = stack.itemset[:1]
    frequent_count = _find_frequent_ranks(buffers, entry_count, min_count, constraints, itemset)
    _build_header_table(buffers, frequent_count, trees)

    # Pairs need only the header table, and therefore no second pass over the entries.
    suffix_rank = itemset[0]
    needs_nodes = constraints.max_length[suffix_rank] > 2
    if needs_nodes or suffix_rank >= MAX_ZEROED_COUNTERS_PER_ENTRY * entry_count:
        _link_paths_by_level(buffers, entry_count)
    else:
        buffers.count_by_rank[:suffix_rank] = 0
    _insert_paths(buffers, frequent_count, needs_nodes, trees)
    return frequent_count
