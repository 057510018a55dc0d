"""Aggregates by itemset against brute force, up to the itemset length limit."""

import numpy as np
from hypothesis import example, given

from _kernels.strategies import basket_lists, few_examples, itemset_lists, pack_itemsets, pack_rows
from cobought._kernels import counting, ragged, trie
from support import reference_implementation as reference

longest_itemset_example = example(
    [list(range(40))], [list(range(48)), list(range(40)), list(range(39))]
)


@few_examples
@given(itemset_lists, basket_lists)
@longest_itemset_example
def test_count_matches_equals_brute_force(itemsets, baskets):
    itemset_trie, nodes = trie.build_trie(pack_itemsets(itemsets))
    weights = np.arange(len(baskets)) + 1
    counts = np.zeros(itemset_trie.node_count, np.int64)
    counting.count_matches(itemset_trie, pack_rows(baskets), weights, counts)
    repeated_baskets = [
        basket for basket, weight in zip(baskets, weights, strict=True) for _ in range(weight)
    ]
    assert counts[nodes].tolist() == [
        reference.count_baskets(repeated_baskets, itemset) for itemset in itemsets
    ]


@few_examples
@given(itemset_lists, basket_lists)
@longest_itemset_example
def test_count_customer_repeats_equals_brute_force(itemsets, baskets):
    itemset_trie, nodes = trie.build_trie(pack_itemsets(itemsets))
    customers = np.arange(len(baskets)) // 3 + 1
    repeats = np.zeros((itemset_trie.node_count, 2), np.int64)
    counting.count_customer_repeats(itemset_trie, pack_rows(baskets), customers, repeats)
    for itemset, node in zip(itemsets, nodes, strict=True):
        basket_counts = reference.count_baskets_per_customer(baskets, customers, itemset)
        assert repeats[node].tolist() == [
            sum(count - 1 for count in basket_counts),
            sum(count * (count - 1) for count in basket_counts),
        ]


@few_examples
@given(itemset_lists, basket_lists)
@longest_itemset_example
def test_sum_item_values_equals_brute_force(itemsets, baskets):
    itemset_trie, nodes = trie.build_trie(pack_itemsets(itemsets))
    basket_values = [
        {rank: 100 * row + rank for rank in basket} for row, basket in enumerate(baskets)
    ]
    item_values = np.array(
        [value for values in basket_values for value in values.values()], np.int64
    )
    offsets = ragged.compute_offsets(itemset_trie.length[: itemset_trie.node_count])
    sums = np.zeros(offsets[-1], np.int64)
    counting.sum_item_values(itemset_trie, pack_rows(baskets), item_values, offsets, sums)
    for itemset, node in zip(itemsets, nodes, strict=True):
        matching_values = [values for values in basket_values if set(itemset) <= set(values)]
        expected = [sum(values[rank] for values in matching_values) for rank in reversed(itemset)]
        assert sums[offsets[node] : offsets[node + 1]].tolist() == expected
