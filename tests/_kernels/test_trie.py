"""The itemset trie against brute force, at and around its size limits."""

from itertools import chain

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from _kernels.strategies import (
    RANK_COUNT,
    basket_lists,
    few_examples,
    itemset_lists,
    pack_itemsets,
    pack_rows,
    short_basket_lists,
    unpack_itemsets,
    unpack_rows,
)
from cobought._kernels import trie, trie_nodes
from cobought._kernels.limits import MAX_ITEMSET_LENGTH
from cobought.exceptions import CoboughtError
from support import reference_implementation as reference


def build_subset_trie(itemsets):
    itemset_trie, _ = trie.build_trie(pack_itemsets(itemsets))
    return trie.link_subsets(itemset_trie)


def list_itemsets(itemset_trie):
    """Return the itemset of each node."""
    return unpack_itemsets(trie.get_itemsets(itemset_trie, np.arange(itemset_trie.node_count)))


@few_examples
@given(itemset_lists)
@example([list(range(start, start + 40)) for start in range(8)])
def test_get_itemsets_returns_the_input_of_build_trie(itemsets):
    itemset_trie, nodes = trie.build_trie(pack_itemsets(itemsets))
    assert unpack_itemsets(trie.get_itemsets(itemset_trie, nodes)) == list(map(tuple, itemsets))


@few_examples
@given(itemset_lists, itemset_lists)
def test_find_nodes_finds_exactly_the_itemsets_and_their_prefixes(itemsets, other_itemsets):
    itemset_trie, _ = trie.build_trie(pack_itemsets(itemsets))
    queries = itemsets + other_itemsets
    # A prefix of descending ranks is a suffix of ascending ranks. The root is the empty itemset.
    expected = [
        tuple(query) if any(itemset[-len(query) :] == query for itemset in itemsets) else ()
        for query in queries
    ]
    nodes = trie.find_nodes(itemset_trie, pack_itemsets(queries))
    assert unpack_itemsets(trie.get_itemsets(itemset_trie, nodes)) == expected


@pytest.mark.parametrize("length", [41, 81, 256])
def test_build_trie_raises_above_the_length_limit(length):
    with pytest.raises(CoboughtError, match=f"itemset is {length}; the limit is 40"):
        trie.build_trie(pack_itemsets([[0], range(length)]))


def test_build_trie_raises_above_the_node_limit(monkeypatch):
    monkeypatch.setattr(trie_nodes, "MAX_TRIE_NODES", 100 + 2 * MAX_ITEMSET_LENGTH)
    largest_trie, _ = trie.build_trie(pack_rows([[rank] for rank in range(100)]))
    assert largest_trie.node_count == 101
    with pytest.raises(CoboughtError, match="is 181; the limit is 180"):
        trie.build_trie(pack_rows([[rank] for rank in range(101)]))


@few_examples
@given(itemset_lists)
def test_resize_trie_preserves_node_indices(itemsets):
    itemset_trie, nodes = trie.build_trie(pack_itemsets(itemsets))
    resized = trie_nodes.resize_trie(itemset_trie, 4 * itemset_trie.node_count)
    assert trie.find_nodes(resized, pack_itemsets(itemsets)).tolist() == nodes.tolist()


@few_examples
@given(itemset_lists, st.sets(st.integers(0, RANK_COUNT - 1)))
@example([list(range(start, start + 40)) for start in range(0, 400, 40)], {0, 79})
def test_build_rule_trie_indexes_the_sides_and_generalizations(itemsets, consequent_ranks):
    packed = pack_itemsets(itemsets)
    rule_trie, nodes = trie.build_rule_trie(packed, np.isin(packed.values, list(consequent_ranks)))
    rows = unpack_rows(packed)
    antecedents = [[rank for rank in row if rank not in consequent_ranks] for row in rows]

    def remove_each_antecedent_item(supersets):
        return [
            [rank for rank in superset if rank != removed_rank]
            for superset, antecedent in zip(supersets, antecedents, strict=True)
            for removed_rank in antecedent
        ]

    def decode_nodes(node_array):
        return unpack_rows(trie.get_itemsets(rule_trie, node_array))

    assert decode_nodes(nodes.itemset) == rows
    assert decode_nodes(nodes.antecedent) == antecedents
    assert decode_nodes(nodes.consequent) == [
        [rank for rank in row if rank in consequent_ranks] for row in rows
    ]
    assert decode_nodes(nodes.generalization_itemsets) == remove_each_antecedent_item(rows)
    assert decode_nodes(nodes.generalization_antecedents) == remove_each_antecedent_item(
        antecedents
    )
    assert np.diff(nodes.generalization_offsets).tolist() == list(map(len, antecedents))


def test_build_rule_trie_raises_above_the_length_limit():
    with pytest.raises(CoboughtError, match="itemset is 41; the limit is 40"):
        trie.build_rule_trie(pack_itemsets([range(41)]), np.arange(41) == 0)


@few_examples
@given(short_basket_lists)
def test_link_subsets_adds_every_subset(itemsets):
    subset_trie, _ = build_subset_trie(itemsets)
    assert sorted(list_itemsets(subset_trie)) == sorted([(), *reference.find_itemsets(itemsets)])


@few_examples
@given(short_basket_lists)
@example([list(range(8))])
def test_link_subsets_links_each_itemset_to_its_immediate_subsets(itemsets):
    subset_trie, subset_nodes = build_subset_trie(itemsets)
    itemset_by_node = list_itemsets(subset_trie)
    expected = [
        [
            tuple(rank for rank in itemset if rank != removed_rank)
            for removed_rank in reversed(itemset)
        ]
        for itemset in itemset_by_node
    ]
    assert [
        [itemset_by_node[node] for node in row] for row in unpack_rows(subset_nodes)
    ] == expected


def test_link_subsets_raises_when_the_subsets_exceed_the_node_limit():
    with pytest.raises(CoboughtError, match="itemset is 31; the limit is 30"):
        build_subset_trie([range(31)])


@few_examples
@given(itemset_lists, basket_lists)
def test_match_baskets_equals_a_subset_test(itemsets, baskets):
    itemset_trie, _ = trie.build_trie(pack_itemsets(itemsets))
    itemset_by_node = list_itemsets(itemset_trie)
    expected = [
        [
            node
            for node, itemset in enumerate(itemset_by_node)
            if itemset and set(itemset) <= set(basket)
        ]
        for basket in baskets
    ]
    [(_, matches)] = trie.match_baskets(itemset_trie, pack_rows(baskets))
    assert [sorted(row) for row in unpack_rows(matches)] == expected


def test_match_baskets_resumes_when_its_buffer_is_full():
    subset_trie, _ = build_subset_trie([range(12)])
    batches = trie.match_baskets(subset_trie, pack_rows([range(12)] * 300))
    lengths = [matches.lengths.tolist() for _, matches in batches]
    assert len(lengths) == 2
    assert list(chain.from_iterable(lengths)) == [2**12 - 1] * 300
