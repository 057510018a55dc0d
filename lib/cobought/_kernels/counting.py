"""Aggregate over the baskets that contain each itemset: counts, repeat purchases and item values.

In every function, `baskets` has rows of ascending ranks, and the result is added to an array that
the caller supplies, so that it accumulates over blocks of baskets.
"""

from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, kernel
from cobought._kernels.key_packing import unpack_key
from cobought._kernels.ragged import RaggedArray, allocate_rows
from cobought._kernels.trie import match_baskets
from cobought._kernels.trie_nodes import ItemsetTrie

# The columns of `repeats` in `count_customer_repeats`.
REPEAT_COUNT_COLUMN = 0
PAIR_COUNT_COLUMN = 1


class CustomerCounters(NamedTuple):
    """Counters that restart at each new customer, indexed by rank or by trie node.

    Attributes
    ----------
    customer : int64[size]
        The last customer who bought the item or itemset, or 0 for none.
    basket_count : int64[size]
        The number of that customer's baskets so far that contain it.
    """

    customer: Array
    basket_count: Array


def count_matches(trie: ItemsetTrie, baskets: RaggedArray, weights: Array, counts: Array) -> None:
    """Add each basket's weight to the count of every non-empty itemset that it contains.

    Parameters
    ----------
    trie : ItemsetTrie
        The itemsets to count.
    baskets : RaggedArray
        The baskets to count in.
    weights : numeric[baskets.row_count]
        The whole number of baskets that each row represents.
    counts : int64[trie.node_count]
        Updated in place.
    """
    for first_basket, matches in match_baskets(trie, baskets):
        batch_weights = weights[first_basket : first_basket + matches.row_count]
        _add_weights(matches, batch_weights.astype(np.int64), counts)


def count_customer_repeats(
    trie: ItemsetTrie, baskets: RaggedArray, customers: Array, repeats: Array
) -> None:
    """Count the repeat purchases of every non-empty itemset.

    Parameters
    ----------
    trie : ItemsetTrie
        The itemsets to count.
    baskets : RaggedArray
        The baskets, ordered by customer.
    customers : integer[baskets.row_count]
        The customer of each basket, numbered from 1.
    repeats : int64[trie.node_count, 2]
        Updated in place. A customer with c > 0 baskets that contain a node's itemset adds c - 1 to
        its REPEAT_COUNT_COLUMN, and c(c - 1) to its PAIR_COUNT_COLUMN.
    """
    # Only items that a customer buys twice can repeat, and on most data few remain to be matched.
    rank_count = baskets.values.max(initial=0) + 1
    repeated_items = allocate_rows(baskets.row_count, len(baskets.values))
    _copy_repeated_items(baskets, customers, _allocate_counters(rank_count), repeated_items)
    node_counters = _allocate_counters(trie.node_count)
    for first_basket, matches in match_baskets(trie, repeated_items):
        _add_repeats(matches, customers[first_basket:], node_counters, repeats)


def sum_item_values(
    trie: ItemsetTrie, baskets: RaggedArray, item_values: Array, sum_offsets: Array, sums: Array
) -> None:
    """Sum the value of each item of each itemset, over the baskets that contain the itemset.

    Parameters
    ----------
    trie : ItemsetTrie
        The itemsets to sum for.
    baskets : RaggedArray
        The baskets to sum over.
    item_values : int64[len(baskets.values)]
        The value, such as revenue, of each item in each basket.
    sum_offsets : int64[trie.node_count + 1]
        The prefix sums of the itemset lengths.
    sums : int64[sum_offsets[-1]]
        Updated in place. ``sums[sum_offsets[node] + i]`` is the sum for item i of the node.
    """
    value_by_rank = np.zeros(baskets.values.max(initial=0) + 1, np.int64)
    for first_basket, matches in match_baskets(trie, baskets):
        batch = RaggedArray(baskets.offsets[first_basket:], baskets.values)
        _add_item_values(matches, batch, item_values, trie.edge, value_by_rank, sum_offsets, sums)


def _allocate_counters(size: int) -> CustomerCounters:
    return CustomerCounters(np.zeros(size, np.int64), np.zeros(size, np.int64))


@kernel
def _add_weights(matches: RaggedArray, weights: Array, out: Array) -> None:
    """Add each basket's weight to the nodes in its row of `matches`.

    weights : int64[matches.row_count], by basket
    out : int64[node_count], the count of each node
    """
    for row in range(len(weights)):
        for node in matches.values[matches.offsets[row] : matches.offsets[row + 1]]:
            out[node] += weights[row]


@kernel
def _copy_repeated_items(
    baskets: RaggedArray, customers: Array, counters: CustomerCounters, out: RaggedArray
) -> None:
    """Copy to `out` each basket's ranks that also occur in another basket of the same customer.

    customers : integer[baskets.row_count], the customer of each basket
    counters : indexed by rank
    out : has the size of `baskets`
    """
    size = 0
    start = 0
    while start < len(customers):
        stop = start + 1
        while stop < len(customers) and customers[stop] == customers[start]:
            stop += 1
        for rank in baskets.values[baskets.offsets[start] : baskets.offsets[stop]]:
            # The multiplication restarts the counter without a branch.
            is_same_customer = counters.customer[rank] == customers[start]
            counters.basket_count[rank] = counters.basket_count[rank] * is_same_customer + 1
            counters.customer[rank] = customers[start]
        for row in range(start, stop):
            for rank in baskets.values[baskets.offsets[row] : baskets.offsets[row + 1]]:
                if counters.basket_count[rank] > 1:
                    out.values[size] = rank
                    size += 1
            out.offsets[row + 1] = size
        start = stop


@kernel
def _add_repeats(
    matches: RaggedArray, customers: Array, counters: CustomerCounters, out: Array
) -> None:
    """Count the matches whose customer has matched the same node before.

    customers : integer[at least matches.row_count], the customer of each basket
    counters : indexed by node
    out : int64[node_count, 2], `repeats` of `count_customer_repeats`
    """
    for row in range(len(matches.offsets) - 1):
        for node in matches.values[matches.offsets[row] : matches.offsets[row + 1]]:
            if counters.customer[node] == customers[row]:
                out[node, REPEAT_COUNT_COLUMN] += 1
                # From c to c + 1 baskets, c(c - 1) increases by 2c.
                out[node, PAIR_COUNT_COLUMN] += 2 * counters.basket_count[node]
                counters.basket_count[node] += 1
            else:
                counters.customer[node] = customers[row]
                counters.basket_count[node] = 1


@kernel
def _add_item_values(
    matches: RaggedArray,
    baskets: RaggedArray,
    item_values: Array,
    edges: Array,
    value_by_rank: Array,
    sum_offsets: Array,
    out: Array,
) -> None:
    """Add each basket's item values to the sums of the nodes in its row of `matches`.

    item_values : int64[len(baskets.values)], the value of each item in each basket
    edges : int64[capacity], `ItemsetTrie.edge`
    value_by_rank : int64[rank_count], scratch
    sum_offsets : int64[node_count + 1], the start of each node in `out`
    out : int64[sum_offsets[-1]], one sum for each item of each node
    """
    for row in range(len(matches.offsets) - 1):
        for index in range(baskets.offsets[row], baskets.offsets[row + 1]):
            value_by_rank[baskets.values[index]] = item_values[index]
        for node in matches.values[matches.offsets[row] : matches.offsets[row + 1]]:
            ancestor = np.int64(node)
            for index in range(sum_offsets[node + 1] - 1, sum_offsets[node] - 1, -1):
                ancestor, rank = unpack_key(edges[ancestor])
                out[index] += value_by_rank[rank]
