"""Rules, union counts and superset counts against the reference implementation."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from _kernels.strategies import (
    few_examples,
    pack_itemsets,
    pack_rows,
    short_basket_lists,
    unpack_itemsets,
)
from cobought._kernels import rule_generation, trie
from cobought.exceptions import CoboughtError
from support import reference_implementation as reference

five_item_basket_lists = short_basket_lists.map(lambda baskets: [basket[:5] for basket in baskets])


def build_lattice(baskets, min_count=1):
    """Return the lattice of all subsets of the baskets, and the itemset of each node."""
    basket_trie, _ = trie.build_trie(pack_itemsets(baskets))
    subset_trie, subset_nodes = trie.link_subsets(basket_trie)
    nodes = np.arange(subset_trie.node_count)
    itemsets = unpack_itemsets(trie.get_itemsets(subset_trie, nodes))
    counts = np.array([reference.count_baskets(baskets, itemset) for itemset in itemsets])
    is_in_result = (nodes > 0) & (counts >= min_count)
    return rule_generation.ItemsetLattice(subset_nodes, counts, is_in_result), itemsets


def generate_all_rules(lattice, required_mask=0, allowed_mask=-1, **filter_fields):
    nodes = np.flatnonzero(lattice.is_in_result)
    capacity = int((2**lattice.subset_nodes.lengths).sum())
    masks = (np.full(len(nodes), required_mask), np.full(len(nodes), allowed_mask))
    default_filter = rule_generation.RuleFilter(
        numerator=0, denominator=1, strict=0, max_consequent_length=1, drop_redundant=False
    )
    return rule_generation.generate_rules(
        lattice, nodes, masks, default_filter._replace(**filter_fields), capacity
    )


def decode_rules(rules, itemsets):
    sides = zip(rules.antecedent, rules.consequent, strict=True)
    return [(itemsets[antecedent], itemsets[consequent]) for antecedent, consequent in sides]


@few_examples
@given(five_item_basket_lists, st.sampled_from([1, 2, 6, 7, 39, 40]), st.booleans())
def test_generate_rules_equals_brute_force(baskets, max_consequent_length, drop_redundant):
    lattice, itemsets = build_lattice(baskets)
    rules = generate_all_rules(
        lattice, max_consequent_length=max_consequent_length, drop_redundant=drop_redundant
    )
    expected = reference.generate_rules(
        baskets, reference.find_itemsets(baskets), 0, max_consequent_length
    )
    if drop_redundant:
        expected = reference.drop_redundant_rules(expected)
    assert sorted(decode_rules(rules, itemsets)) == sorted(expected)


@pytest.mark.parametrize(
    ("strict", "expected"), [(0, [((0,), (1,)), ((1,), (0,))]), (1, [((1,), (0,))])]
)
def test_generate_rules_compares_confidence_exactly(strict, expected):
    lattice, itemsets = build_lattice([[0, 1], [0], [0]])  # 0 -> 1 has confidence 1/3
    rules = generate_all_rules(lattice, numerator=1, denominator=3, strict=strict)
    assert sorted(decode_rules(rules, itemsets)) == expected


def test_generate_rules_applies_the_consequent_masks():
    """The highest rank is required in the consequent, and only the two highest are allowed."""
    lattice, itemsets = build_lattice([[0, 1, 2]])
    rules = generate_all_rules(
        lattice, required_mask=0b01, allowed_mask=0b11, max_consequent_length=2
    )
    assert sorted(decode_rules(rules, itemsets)) == [
        ((0,), (1,)),
        ((0,), (1, 2)),
        ((0,), (2,)),
        ((0, 1), (2,)),
        ((1,), (2,)),
    ]


@pytest.mark.parametrize("max_consequent_length", [41, 64])
def test_generate_rules_raises_above_the_consequent_limit(max_consequent_length):
    lattice, _ = build_lattice([[0, 1]])
    with pytest.raises(CoboughtError, match=f"is {max_consequent_length}; the limit is 40"):
        generate_all_rules(lattice, max_consequent_length=max_consequent_length)


def test_build_item_masks_sets_one_bit_per_selected_item():
    is_selected = np.array([True, False, True, False, True])
    masks = rule_generation.build_item_masks(pack_rows([[9, 5, 2], [7, 1]]), is_selected)
    assert masks.tolist() == [0b101, 0b10]


def test_find_generalizations_removes_each_antecedent_item():
    lattice, itemsets = build_lattice([[0, 1, 2, 3]])
    rules = generate_all_rules(lattice, max_consequent_length=2)
    expected = [
        (set(antecedent) - {rank}, {*antecedent, *consequent} - {rank})
        for antecedent, consequent in decode_rules(rules, itemsets)
        for rank in reversed(antecedent)
    ]
    antecedents, itemset_nodes = rule_generation.find_generalizations(lattice.subset_nodes, rules)
    node_pairs = zip(antecedents.values, itemset_nodes, strict=True)
    assert [
        (set(itemsets[antecedent]), set(itemsets[itemset])) for antecedent, itemset in node_pairs
    ] == expected


@few_examples
@given(short_basket_lists)
@example([list(range(rule_generation.MAX_UNION_LENGTH + 1))])
def test_compute_union_counts_equals_brute_force(baskets):
    lattice, itemsets = build_lattice(baskets)
    expected = [
        reference.count_baskets_with_any(baskets, itemset)
        if len(itemset) <= rule_generation.MAX_UNION_LENGTH
        else np.nan
        for itemset in itemsets
    ]
    actual = rule_generation.compute_union_counts(lattice, np.arange(len(itemsets)))
    np.testing.assert_array_equal(actual, expected)


@few_examples
@given(short_basket_lists, st.integers(1, 2))
def test_compute_max_superset_counts_equals_brute_force(baskets, min_count):
    lattice, itemsets = build_lattice(baskets, min_count)
    frequent_counts = reference.find_itemsets(baskets, min_count)
    expected = [
        max(
            (count for superset, count in frequent_counts.items() if set(itemset) < set(superset)),
            default=0,
        )
        for itemset in itemsets
    ]
    assert rule_generation.compute_max_superset_counts(lattice).tolist() == expected
