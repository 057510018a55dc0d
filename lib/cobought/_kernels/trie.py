"""An exact index of itemsets: a prefix tree (trie) over their descending ranks.

Each node is an itemset, so a node index identifies it, and arrays indexed by node store its counts.
Inserting an itemset also inserts its prefixes. `match_baskets` is the subset function of Apriori's
support counting: it finds the stored itemsets that a basket contains. `link_subsets` points each
k-itemset to its (k-1)-subsets, which makes the trie an itemset lattice. `trie_nodes` defines the
storage.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, kernel
from cobought._kernels.key_packing import pack_key, unpack_key
from cobought._kernels.limits import MAX_ITEMSET_LENGTH, check_size
from cobought._kernels.ragged import RaggedArray, allocate_rows, compute_offsets
from cobought._kernels.trie_nodes import (
    MAX_TRIE_NODES,
    ROOT_NODE,
    ItemsetTrie,
    allocate_trie,
    find_slot,
    insert_edge,
    resize_trie,
)
from cobought._messages import OPTION

# For k items: at most k(k+1)/2 each for the itemset and the antecedent, and k for the consequent.
MAX_NODES_PER_RULE = MAX_ITEMSET_LENGTH * (MAX_ITEMSET_LENGTH + 2)
MIN_MATCH_CAPACITY = 1 << 20  # nodes per batch of `match_baskets`


class RuleNodes(NamedTuple):
    """The trie nodes of each rule, and of its generalizations: the rule less one antecedent item.

    Attributes
    ----------
    itemset, antecedent, consequent : int32[rule_count]
        The nodes of both sides together, and of each side.
    generalization_offsets : int64[rule_count + 1]
        The start of each rule's entries, one per antecedent item, in the next two arrays.
    generalization_itemsets, generalization_antecedents : int32[generalization_offsets[-1]]
        The nodes of the itemset and of the antecedent without that item.
    """

    itemset: Array
    antecedent: Array
    consequent: Array
    generalization_offsets: Array
    generalization_itemsets: Array
    generalization_antecedents: Array


def build_trie(itemsets: RaggedArray) -> tuple[ItemsetTrie, Array]:
    """Index `itemsets`.

    Parameters
    ----------
    itemsets : RaggedArray
        Rows of descending ranks.

    Returns
    -------
    trie : ItemsetTrie
        The itemsets and their prefixes.
    nodes : int32[itemsets.row_count]
        The node of each row.

    Raises
    ------
    CoboughtError
        If a row is longer than MAX_ITEMSET_LENGTH, or the trie would exceed MAX_TRIE_NODES.
    """
    _check_itemset_lengths(itemsets)
    trie = allocate_trie(itemsets.row_count)
    nodes = np.empty(itemsets.row_count, np.int32)
    row = 0
    while (row := _insert_itemsets(trie, itemsets, row, nodes)) < itemsets.row_count:
        trie = resize_trie(trie, 2 * trie.node_count)
    return trie, nodes


def find_nodes(trie: ItemsetTrie, itemsets: RaggedArray) -> Array:
    """Return the node of each row of descending ranks as int32, or 0 if it is not in `trie`."""
    nodes = np.empty(itemsets.row_count, np.int32)
    _find_nodes(trie, itemsets, nodes)
    return nodes


def get_itemsets(trie: ItemsetTrie, nodes: Array) -> RaggedArray:
    """Return the itemset of each of `nodes`, as a row of descending ranks."""
    offsets = compute_offsets(trie.length[nodes])
    itemsets = RaggedArray(offsets, np.empty(offsets[-1], np.int32))
    _decode_itemsets(trie.edge, nodes.astype(np.int32), itemsets)
    return itemsets


def link_subsets(trie: ItemsetTrie) -> tuple[ItemsetTrie, RaggedArray]:
    """Insert every missing subset, and link each k-itemset to its (k-1)-subsets.

    Parameters
    ----------
    trie : ItemsetTrie
        It is modified, and replaced by the result.

    Returns
    -------
    trie : ItemsetTrie
        The trie with all subsets. Existing nodes keep their indices.
    subset_nodes : RaggedArray
        One row per node. Its value j is the node of the same itemset without item j.

    Raises
    ------
    CoboughtError
        If the subsets would exceed MAX_TRIE_NODES.
    """
    max_length = int(trie.length.max())
    check_size(  # a k-itemset has 2^k subsets; fail before they exhaust the memory
        "the number of items in a mined itemset",
        max_length,
        MAX_TRIE_NODES.bit_length() - 1,
        f"Lower {OPTION.max_length}, or raise {OPTION.min_support} or {OPTION.min_count}.",
    )
    linked_count = 1  # the root has no subsets
    linked = allocate_rows(linked_count, 0)
    while True:
        capacity = len(trie.edge)
        subset_nodes = allocate_rows(capacity, capacity * max_length)
        subset_nodes.offsets[: len(linked.offsets)] = linked.offsets
        subset_nodes.values[: len(linked.values)] = linked.values
        linked_count = _link_subsets(trie, linked_count, subset_nodes)
        linked = subset_nodes.truncate(linked_count)
        if linked_count == trie.node_count:
            return trie, linked
        trie = resize_trie(trie, 2 * trie.node_count)


def build_rule_trie(itemsets: RaggedArray, in_consequent: Array) -> tuple[ItemsetTrie, RuleNodes]:
    """Index the subsets that testing each rule needs: O(k^2) nodes for k items, not O(2^k).

    Parameters
    ----------
    itemsets : RaggedArray
        One row per rule: the descending ranks of both sides.
    in_consequent : bool[len(itemsets.values)]
        Whether each of those ranks is in the consequent.

    Returns
    -------
    tuple of ItemsetTrie and RuleNodes
        The trie, and each rule's nodes in it.

    Raises
    ------
    CoboughtError
        If a row is longer than MAX_ITEMSET_LENGTH, or the trie would exceed MAX_TRIE_NODES.
    """
    _check_itemset_lengths(itemsets)
    offsets = compute_offsets(~in_consequent)[itemsets.offsets]
    nodes = RuleNodes(
        itemset=np.empty(itemsets.row_count, np.int32),
        antecedent=np.empty(itemsets.row_count, np.int32),
        consequent=np.empty(itemsets.row_count, np.int32),
        generalization_offsets=offsets,
        generalization_itemsets=np.empty(offsets[-1], np.int32),
        generalization_antecedents=np.empty(offsets[-1], np.int32),
    )
    trie = allocate_trie(itemsets.row_count)
    row = 0
    while (row := _insert_rules(trie, itemsets, in_consequent, row, nodes)) < itemsets.row_count:
        trie = resize_trie(trie, 2 * trie.node_count + MAX_NODES_PER_RULE)
    return trie, nodes


def match_baskets(trie: ItemsetTrie, baskets: RaggedArray) -> Iterator[tuple[int, RaggedArray]]:
    """Find the non-empty itemsets of `trie` that each basket contains, in bounded batches.

    Parameters
    ----------
    trie : ItemsetTrie
        The itemsets to search for.
    baskets : RaggedArray
        Rows of ascending ranks.

    Yields
    ------
    first_basket : int
        The index of the batch's first basket.
    matches : RaggedArray
        The nodes of each basket of the batch. The next batch overwrites these arrays.
    """
    matches = allocate_rows(baskets.row_count, max(2 * trie.node_count, MIN_MATCH_CAPACITY))
    stack = np.empty((MAX_ITEMSET_LENGTH + 1, 2), np.int64)
    first_basket = 0
    while first_basket < baskets.row_count:
        basket_count = _match_baskets(trie, baskets, first_basket, stack, matches)
        yield first_basket, matches.truncate(basket_count)
        first_basket += basket_count


def _check_itemset_lengths(itemsets: RaggedArray) -> None:
    """Every kernel that takes an ItemsetTrie relies on this bound on its depth."""
    check_size(
        "the number of items in an itemset",
        int(itemsets.lengths.max(initial=0)),
        MAX_ITEMSET_LENGTH,
        f"Lower {OPTION.max_length}, or exclude long rules with {OPTION.keep}.",
    )


@kernel
def _insert_itemsets(trie: ItemsetTrie, itemsets: RaggedArray, first_row: int, out: Array) -> int:
    """Return the row to resume from if `trie` is full, or else the number of rows.

    out : int32[itemsets.row_count], the node of each row
    """
    for row in range(first_row, len(out)):
        if trie.size[0] + MAX_ITEMSET_LENGTH > len(trie.edge):
            return row
        out[row] = ROOT_NODE
        for rank in itemsets.values[itemsets.offsets[row] : itemsets.offsets[row + 1]]:
            out[row] = insert_edge(trie, pack_key(out[row], rank))
    return len(out)


@kernel
def _find_nodes(trie: ItemsetTrie, itemsets: RaggedArray, out: Array) -> None:
    """Write the node of each row, or ROOT_NODE, to `out` (int32[itemsets.row_count])."""
    for row in range(len(out)):
        out[row] = ROOT_NODE
        for rank in itemsets.values[itemsets.offsets[row] : itemsets.offsets[row + 1]]:
            out[row] = trie.slots[find_slot(trie, pack_key(out[row], rank))]
            if out[row] == ROOT_NODE:
                break


@kernel
def _decode_itemsets(edges: Array, nodes: Array, out: RaggedArray) -> None:
    """Fill each row of `out` backward, by following the parents of its node to the root.

    edges : int64[capacity], `ItemsetTrie.edge`
    nodes : int32[out.row_count], the node of each row
    """
    for row in range(len(nodes)):
        node = np.int64(nodes[row])
        for index in range(out.offsets[row + 1] - 1, out.offsets[row] - 1, -1):
            node, rank = unpack_key(edges[node])
            out.values[index] = rank


@kernel
def _link_subsets(trie: ItemsetTrie, node: int, out: RaggedArray) -> int:
    """Link the nodes from `node` on, until `trie` is full. Return the first unlinked node.

    out : one row per node of the trie's capacity, with space for the longest itemset in each
    """
    while node < trie.size[0] and trie.size[0] + MAX_ITEMSET_LENGTH <= len(trie.edge):
        # A node's subsets are each of its parent's subsets plus its rank, and the parent itself.
        parent, rank = unpack_key(trie.edge[node])
        index = out.offsets[node]
        for parent_subset in out.values[out.offsets[parent] : out.offsets[parent + 1]]:
            out.values[index] = insert_edge(trie, pack_key(parent_subset, rank))
            index += 1
        out.values[index] = parent
        out.offsets[node + 1] = index + 1
        node += 1
    return node


@kernel
def _insert_rules(
    trie: ItemsetTrie, itemsets: RaggedArray, in_consequent: Array, first_row: int, out: RuleNodes
) -> int:
    """Return the row to resume from if `trie` is full, or else the number of rows.

    in_consequent : bool[len(itemsets.values)], the side of each rank
    """
    for row in range(first_row, len(out.itemset)):
        if trie.size[0] + MAX_NODES_PER_RULE > len(trie.edge):
            return row
        itemset = antecedent = consequent = ROOT_NODE
        start = stop = out.generalization_offsets[row]
        for index in range(itemsets.offsets[row], itemsets.offsets[row + 1]):
            rank = itemsets.values[index]
            # Extend each subset that omits an earlier antecedent item.
            for subset in range(start, stop):
                node = out.generalization_itemsets[subset]
                out.generalization_itemsets[subset] = insert_edge(trie, pack_key(node, rank))
            if in_consequent[index]:
                consequent = insert_edge(trie, pack_key(consequent, rank))
            else:
                for subset in range(start, stop):
                    node = out.generalization_antecedents[subset]
                    out.generalization_antecedents[subset] = insert_edge(trie, pack_key(node, rank))
                # Start the two subsets that omit this item.
                out.generalization_itemsets[stop] = itemset
                out.generalization_antecedents[stop] = antecedent
                stop += 1
                antecedent = insert_edge(trie, pack_key(antecedent, rank))
            itemset = insert_edge(trie, pack_key(itemset, rank))
        out.itemset[row] = itemset
        out.antecedent[row] = antecedent
        out.consequent[row] = consequent
    return len(out.itemset)


@kernel
def _match_baskets(
    trie: ItemsetTrie, baskets: RaggedArray, first_basket: int, stack: Array, out: RaggedArray
) -> int:
    """Match baskets from `first_basket` on, until `out` is full. Return how many were matched.

    The search is depth-first, and reads each basket backward, from its highest rank.

    stack : int64[MAX_ITEMSET_LENGTH + 1, 2], scratch: by depth, the node and index to resume from
    out : a row per basket, and space for at least `trie.node_count` nodes
    """
    remaining_count = len(baskets.offsets) - 1 - first_basket
    size = 0
    for row in range(remaining_count):
        if size + trie.size[0] > len(out.values):
            return row
        start = baskets.offsets[first_basket + row]
        index = baskets.offsets[first_basket + row + 1]
        node = ROOT_NODE
        depth = 0
        while index > start or depth:
            if index == start:
                depth -= 1
                node = stack[depth, 0]
                index = stack[depth, 1]
                continue
            index -= 1
            child = trie.slots[find_slot(trie, pack_key(node, baskets.values[index]))]
            if child != ROOT_NODE:
                out.values[size] = child
                size += 1
                if trie.has_child[child]:
                    stack[depth, 0] = node
                    stack[depth, 1] = index
                    node = child
                    depth += 1
        out.offsets[row + 1] = size
    return remaining_count
