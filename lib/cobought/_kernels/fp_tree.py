"""A stack of conditional FP-trees in flat arrays, and the projection of one tree to the next.

A level is an entry of a tree's header table: all nodes of one item. A level's nodes are contiguous,
so an index range replaces the node-links of the classic FP-tree. A tree's first level contains only
its root node, and its other levels follow in ascending order of rank. Each tree starts where the
tree below it on the stack ends. `fp_growth` explains the algorithm.
"""

from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, inline_kernel, inline_macro
from cobought._kernels.search_constraints import SearchConstraints, can_extend_itemset


class FPTreeStack(NamedTuple):
    """The nodes and header tables of all conditional FP-trees on the current search path.

    The arrays named ``level_*`` are indexed by level, and the others by node.

    Attributes
    ----------
    parent : uint32[capacity]
        The parent node.
    weight : int64[capacity]
        The number of baskets whose path includes the node.
    level : uint32[capacity]
        The level that contains the node.
    last_child : uint32[capacity]
        The child that was created last, or 0.
    projected_count : int64[capacity]
        During a projection, the part of `weight` that is in the conditional pattern base.
    projected_node : uint32[capacity]
        During a projection, the corresponding node of the new tree.
    visited_nodes : uint32[capacity]
        During a projection, from each level's start: its nodes that have a `projected_count`.
    level_rank : uint32[capacity]
        The level's item.
    level_count : int64[capacity]
        The count of that item in the tree.
    level_start, level_stop : uint32[capacity]
        The range of the level's nodes.
    level_visited_count : uint32[capacity]
        The number of the level's entries in `visited_nodes`.
    level_projected_count : int64[capacity]
        During a projection, the sum of `projected_count` over the level.
    """

    parent: Array
    weight: Array
    level: Array
    last_child: Array
    projected_count: Array
    projected_node: Array
    visited_nodes: Array
    level_rank: Array
    level_count: Array
    level_start: Array
    level_stop: Array
    level_visited_count: Array
    level_projected_count: Array


class SearchStack(NamedTuple):
    """The frames of the depth-first search. Tree d is conditional on ``itemset[:d]``.

    Tree 0 is never built: the conditional pattern bases replace it, and its level i + 1 is base i.

    Attributes
    ----------
    itemset : int64[max_length + 2]
        The rank that was added at each depth.
    root_node, root_level : int64[max_length + 2]
        The first node and the first level of each tree.
    next_level : int64[max_length + 2]
        The level of each tree to mine next. It counts down to `root_level`.
    depth : int64[1]
        The tree that is being mined.
    """

    itemset: Array
    root_node: Array
    root_level: Array
    next_level: Array
    depth: Array


def allocate_trees(capacity: int) -> FPTreeStack:
    """Allocate `capacity` nodes and levels. Zeroed pages use no memory until they are written."""
    int64_fields = ("weight", "projected_count", "level_count", "level_projected_count")
    arrays = {
        field: np.zeros(capacity, np.int64 if field in int64_fields else np.uint32)
        for field in FPTreeStack._fields
    }
    return FPTreeStack(**arrays)


def resize_trees(trees: FPTreeStack, used_count: int, capacity: int) -> FPTreeStack:
    """Copy the first `used_count` nodes and levels into arrays of size `capacity`."""
    resized = allocate_trees(capacity)
    for source, target in zip(trees, resized, strict=True):
        target[:used_count] = source[:used_count]
    return resized


@inline_kernel
def start_level(trees: FPTreeStack, level: int, rank: int, count: int, first_node: int) -> None:
    """Initialize the header table entry `level`, with no nodes."""
    trees.level_rank[level] = rank
    trees.level_count[level] = count
    trees.level_start[level] = first_node
    trees.level_stop[level] = first_node
    trees.level_visited_count[level] = 0


@inline_kernel
def append_node(trees: FPTreeStack, parent: int, level: int) -> int:
    """Append a node of weight 0 to `level`, which must be the last level, and return it."""
    node = trees.level_stop[level]
    trees.level_stop[level] += 1
    trees.parent[node] = parent
    trees.level[node] = level
    trees.weight[node] = 0
    trees.projected_count[node] = 0
    trees.last_child[node] = 0
    return node


@inline_kernel
def increment_child(trees: FPTreeStack, parent: int, level: int, weight: int) -> int:
    """Add `weight` to the child of `parent` in `level`, creating it if needed, and return it."""
    child = trees.last_child[parent]
    # Levels are built one at a time, so a child that precedes this level has another item.
    if child < trees.level_start[level]:
        child = append_node(trees, parent, level)
        trees.last_child[parent] = child
    trees.weight[child] += weight
    return child


@inline_kernel
def _propagate_to_parent(trees: FPTreeStack, node: int, count: int) -> None:
    parent = trees.parent[node]
    if trees.projected_count[parent] == 0:
        level = trees.level[parent]
        trees.visited_nodes[trees.level_start[level] + trees.level_visited_count[level]] = parent
        trees.level_visited_count[level] += 1
    trees.projected_count[parent] += count


@inline_macro
def _get_visited_nodes(trees: FPTreeStack, level: int) -> Array:
    return trees.visited_nodes[trees.level_start[level] :][: trees.level_visited_count[level]]


@inline_kernel
def _count_pattern_base(
    trees: FPTreeStack, root_node: int, root_level: int, suffix_level: int
) -> None:
    """Propagate the weights of `suffix_level` to all ancestors, bottom-up, one level at a time."""
    trees.projected_count[root_node] = 1  # keeps the root out of `visited_nodes`
    for node in range(trees.level_start[suffix_level], trees.level_stop[suffix_level]):
        _propagate_to_parent(trees, np.uint32(node), trees.weight[node])
    for level in range(suffix_level - 1, root_level, -1):
        total = 0
        for node in _get_visited_nodes(trees, level):
            total += trees.projected_count[node]
            _propagate_to_parent(trees, node, trees.projected_count[node])
        trees.level_projected_count[level] = total


@inline_kernel
def project_tree(
    trees: FPTreeStack,
    stack: SearchStack,
    depth: int,
    suffix_level: int,
    min_count: int,
    constraints: SearchConstraints,
) -> int:
    """Build the conditional FP-tree of `suffix_level` of tree `depth`, and return its last level.

    The ancestors of that level's nodes are its conditional pattern base. They are copied top-down,
    without the items that are below `min_count` or that `constraints` exclude.
    """
    root_node = stack.root_node[depth]
    root_level = stack.root_level[depth]
    _count_pattern_base(trees, root_node, root_level, suffix_level)
    last_level = stack.root_level[depth + 1]
    # A tree that will not be projected again needs only its header table.
    needs_nodes = depth + 2 < constraints.max_length[stack.itemset[0]]
    trees.projected_node[root_node] = stack.root_node[depth + 1]
    for level in range(root_level + 1, suffix_level):
        rank = trees.level_rank[level]
        count = trees.level_projected_count[level]
        is_kept = count >= min_count and can_extend_itemset(
            constraints, stack.itemset[: depth + 1], rank
        )
        if is_kept:
            last_level += 1
            start_level(trees, last_level, rank, count, trees.level_stop[last_level - 1])
        is_copied = is_kept and needs_nodes
        for node in _get_visited_nodes(trees, level):
            # A node that is not copied maps to the copy of its nearest copied ancestor.
            new_node = trees.projected_node[trees.parent[node]]
            if is_copied:
                new_node = increment_child(trees, new_node, last_level, trees.projected_count[node])
            trees.projected_node[node] = new_node
            trees.projected_count[node] = 0
        trees.level_visited_count[level] = 0
    return last_level
