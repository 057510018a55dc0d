"""FP-Growth (Han, Pei and Yin 2000) over flat arrays.

Items are ordered by descending count, so rank 0 is a segment's most frequent item. An itemset
starts as its highest rank, the suffix item, and is extended by lower ranks:

1. The itemset's conditional pattern base is the set of prefix paths that precede it in the baskets
   that contain it, each with a count.
2. The items that are frequent in that base form the header table of its conditional FP-tree, a
   prefix tree of the paths without their infrequent items.
3. Each header table entry extends the itemset by one item, and has the extension's count. The
   ancestors of that item's nodes are the extension's conditional pattern base, and the search
   continues at step 2.

This implementation differs from the paper in three ways. There is no global FP-tree: the bases of
single items are read directly from the transactions (`pattern_bases`, `fp_tree_construction`).
Each item's nodes are contiguous, so there are no node-links (`fp_tree`). The recursion is an
explicit stack, so the kernel can return when it needs larger arrays or has filled a batch.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, inline_kernel, kernel
from cobought._kernels.fp_tree import (
    FPTreeStack,
    SearchStack,
    allocate_trees,
    append_node,
    project_tree,
    resize_trees,
    start_level,
)
from cobought._kernels.fp_tree_construction import (
    TreeBuildBuffers,
    allocate_build_buffers,
    build_conditional_tree,
)
from cobought._kernels.limits import MAX_ITEMSET_LENGTH, MAX_UINT32, check_size
from cobought._kernels.pattern_bases import REDUCE_SHARD_HINT, PatternBases, get_span_length
from cobought._kernels.ragged import RaggedArray
from cobought._kernels.search_constraints import (
    SearchConstraints,
    compute_min_count,
)
from cobought._kernels.transaction_routing import COPY_WIDTH
from cobought._messages import OPTION

ITEMSETS_PER_BATCH = 1 << 18
# The statuses of `_search_itemsets`. A positive status is a required capacity.
SEARCH_DONE = 0
BATCH_FULL = -1


class ItemsetBuffer(NamedTuple):
    """One batch of output.

    Attributes
    ----------
    offsets : int64[ITEMSETS_PER_BATCH + 1]
        The start of each itemset in `ranks`.
    ranks : int32[ITEMSETS_PER_BATCH * max_length]
        The descending ranks of each itemset, concatenated.
    counts : int64[ITEMSETS_PER_BATCH]
        The count of each itemset.
    size : int64[1]
        The number of itemsets written.
    """

    offsets: Array
    ranks: Array
    counts: Array
    size: Array


def grow_itemsets(
    bases: PatternBases, constraints: SearchConstraints
) -> Iterator[tuple[RaggedArray, Array]]:
    """Mine the itemsets whose highest rank is one of `bases.suffix_ranks`.

    Parameters
    ----------
    bases : PatternBases
        The conditional pattern bases of one shard.
    constraints : SearchConstraints
        The conditions that an itemset must satisfy.

    Yields
    ------
    itemsets : RaggedArray
        At most ITEMSETS_PER_BATCH rows of descending ranks, in depth-first order.
    counts : int64[itemsets.row_count]
        The number of baskets that contain each itemset.

    Raises
    ------
    CoboughtError
        If `constraints.max_length` exceeds MAX_ITEMSET_LENGTH, or node indices exceed uint32.
    """
    rank_count = len(constraints.item_counts)
    max_length = int(constraints.max_length.max())
    check_size(OPTION.max_length, max_length, MAX_ITEMSET_LENGTH, f"Lower {OPTION.max_length}.")
    stack = _allocate_stack(max_length, len(bases.suffix_ranks))
    trees = allocate_trees(0)
    buffers = allocate_build_buffers(0, rank_count)
    status = BATCH_FULL
    while status != SEARCH_DONE:
        batch = _allocate_batch(max_length)
        while (status := _search_itemsets(bases, constraints, buffers, trees, stack, batch)) > 0:
            capacity = 2 * status
            check_size(  # node indices are uint32
                "the number of FP-tree nodes to allocate for one item",
                capacity,
                MAX_UINT32,
                REDUCE_SHARD_HINT,
            )
            next_depth = stack.depth[0] + 1
            used_count = max(stack.root_node[next_depth], stack.root_level[next_depth])
            trees = resize_trees(trees, used_count, capacity)
            buffers = allocate_build_buffers(capacity, rank_count)
        itemset_count = batch.size[0]
        itemsets = RaggedArray(batch.offsets, batch.ranks).truncate(itemset_count)
        yield itemsets, batch.counts[:itemset_count]


def _allocate_stack(max_length: int, base_count: int) -> SearchStack:
    frame_count = max_length + 2
    stack = SearchStack(
        itemset=np.zeros(frame_count, np.int64),
        root_node=np.zeros(frame_count, np.int64),
        root_level=np.zeros(frame_count, np.int64),
        next_level=np.zeros(frame_count, np.int64),
        depth=np.zeros(1, np.int64),
    )
    stack.next_level[0] = base_count
    return stack


def _allocate_batch(max_length: int) -> ItemsetBuffer:
    return ItemsetBuffer(
        offsets=np.zeros(ITEMSETS_PER_BATCH + 1, np.int64),
        ranks=np.empty(ITEMSETS_PER_BATCH * max_length, np.int32),
        counts=np.zeros(ITEMSETS_PER_BATCH, np.int64),
        size=np.zeros(1, np.int64),
    )


@inline_kernel
def _compute_base_capacity(bases: PatternBases, base_index: int) -> int:
    """Return the capacity that a base needs: one element per rank and per path, plus padding."""
    capacity = 2 * COPY_WIDTH
    for span in bases.spans[bases.offsets[base_index] : bases.offsets[base_index + 1]]:
        capacity += int(get_span_length(span)) + 1
    return capacity


@inline_kernel
def _append_itemset(out: ItemsetBuffer, stack: SearchStack, length: int, count: int) -> None:
    row = out.size[0]
    for index in range(length):
        out.ranks[out.offsets[row] + index] = stack.itemset[index]
    out.offsets[row + 1] = out.offsets[row] + length
    out.counts[row] = count
    out.size[0] += 1


@kernel
def _search_itemsets(
    bases: PatternBases,
    constraints: SearchConstraints,
    buffers: TreeBuildBuffers,
    trees: FPTreeStack,
    stack: SearchStack,
    out: ItemsetBuffer,
) -> int:
    """Resume the search from `stack`, and append itemsets to `out`.

    Returns SEARCH_DONE, BATCH_FULL, or the capacity that `trees` and `buffers` need to continue.
    """
    while out.size[0] < len(out.counts):
        depth = stack.depth[0]
        level = stack.next_level[depth]
        if level == stack.root_level[depth]:  # this tree's header table is exhausted
            if depth == 0:
                return SEARCH_DONE
            stack.depth[0] -= 1
            continue

        new_root_node = stack.root_node[depth + 1]
        new_root_level = stack.root_level[depth + 1]
        if depth == 0:
            rank = np.int64(bases.suffix_ranks[level - 1])
            count = constraints.item_counts[rank]
            required_capacity = _compute_base_capacity(bases, level - 1)
        else:
            rank = np.int64(trees.level_rank[level])
            count = trees.level_count[level]
            # A projection is no larger than the tree that it is taken from.
            required_capacity = 2 * (new_root_node + new_root_level)
        if required_capacity > len(trees.parent):
            return required_capacity

        stack.next_level[depth] -= 1
        stack.itemset[depth] = rank
        length = depth + 1
        min_count = compute_min_count(constraints, stack.itemset[:length])
        if count < min_count:
            continue
        _append_itemset(out, stack, length, count)

        if length < constraints.max_length[stack.itemset[0]]:
            start_level(trees, new_root_level, np.uint32(rank), count, np.uint32(new_root_node))
            append_node(trees, np.uint32(new_root_node), new_root_level)
            if depth == 0:
                last_level = build_conditional_tree(
                    trees, stack, bases, level - 1, min_count, constraints, buffers
                )
            else:
                last_level = project_tree(trees, stack, depth, level, min_count, constraints)
            stack.next_level[depth + 1] = last_level
            stack.root_level[depth + 2] = last_level + 1
            stack.root_node[depth + 2] = trees.level_stop[last_level]
            stack.depth[0] += 1
    return BATCH_FULL
