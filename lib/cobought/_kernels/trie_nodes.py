"""The storage of an itemset trie: node arrays, and a hash table from each edge to its node.

An edge is ``pack_key(parent, rank)``. One open-addressing table with linear probing replaces the
child lists of all nodes. `trie` contains the operations on whole itemsets.
"""

from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, inline_kernel, kernel
from cobought._kernels.key_packing import unpack_key
from cobought._kernels.limits import MAX_ITEMSET_LENGTH, check_size
from cobought._messages import OPTION

ROOT_NODE = 0  # the empty itemset; it is no node's child, so it also means "not found"
MAX_TRIE_NODES = 2_000_000_000  # node indices are int32
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
_HASH_SHIFT = 32  # the high bits of a multiplicative hash are the best mixed


class ItemsetTrie(NamedTuple):
    """A prefix tree in which each node is an itemset: its parent's, plus one lower rank.

    Attributes
    ----------
    edge : int64[capacity]
        By node, ``pack_key(parent, rank)``.
    length : uint8[capacity]
        By node, the number of items, which is its depth.
    has_child : bool[capacity]
        By node, whether it is an inner node.
    slots : int32[a power of two above 2 * capacity]
        The hash table of nodes, keyed by edge. An empty slot contains ROOT_NODE.
    size : int64[1]
        The number of nodes, including the root.
    """

    edge: Array
    length: Array
    has_child: Array
    slots: Array
    size: Array

    @property
    def node_count(self) -> int:
        return int(self.size[0])


def allocate_trie(node_count: int) -> ItemsetTrie:
    """Allocate an empty trie for `node_count` nodes, plus the margin that insertion requires."""
    capacity = node_count + 2 * MAX_ITEMSET_LENGTH
    check_size(
        "the number of itemsets to allocate in one task",
        capacity,
        MAX_TRIE_NODES,
        f"Lower {OPTION.max_length}, raise {OPTION.min_support}, "
        f"or select fewer rules with {OPTION.keep}.",
    )
    return ItemsetTrie(
        edge=np.zeros(capacity, np.int64),
        length=np.zeros(capacity, np.uint8),
        has_child=np.zeros(capacity, np.bool_),
        slots=np.zeros(1 << (2 * capacity).bit_length(), np.int32),
        size=np.ones(1, np.int64),
    )


def resize_trie(trie: ItemsetTrie, node_count: int) -> ItemsetTrie:
    """Copy `trie` into arrays for `node_count` nodes. Node indices do not change."""
    resized = allocate_trie(node_count)
    _copy_nodes(trie, resized)
    return resized


@inline_kernel
def find_slot(trie: ItemsetTrie, edge: int) -> int:
    """Return the slot that contains `edge`, or else the empty slot where it belongs."""
    slot = (edge * _HASH_MULTIPLIER >> _HASH_SHIFT) & (len(trie.slots) - 1)
    while trie.slots[slot] and trie.edge[trie.slots[slot]] != edge:
        slot = (slot + 1) & (len(trie.slots) - 1)
    return slot


@inline_kernel
def insert_edge(trie: ItemsetTrie, edge: int) -> int:
    """Return the node at the end of `edge`, creating it if needed. The caller checks capacity."""
    slot = find_slot(trie, edge)
    if not trie.slots[slot]:
        node = trie.size[0]
        parent, _ = unpack_key(edge)
        trie.slots[slot] = node
        trie.size[0] += 1
        trie.edge[node] = edge
        trie.length[node] = trie.length[parent] + 1
        trie.has_child[parent] = True
    return trie.slots[slot]


@kernel
def _copy_nodes(trie: ItemsetTrie, out: ItemsetTrie) -> None:
    """Insert the nodes of `trie`, in order, into the empty trie `out`."""
    for node in range(1, trie.size[0]):
        insert_edge(out, trie.edge[node])
