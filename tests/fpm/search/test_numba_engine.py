"""The whole search on local blocks, against the brute-force reference implementation."""

from fractions import Fraction

import pyarrow as pa
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from cobought._kernels import fp_growth
from cobought.fpm.rules import counting
from cobought.fpm.search.criteria import SearchCriteria
from cobought.stats.measures import STRENGTH_MEASURES
from support import reference_implementation as reference
from support.baskets import basket_lists, build_local_baskets, mine_locally, parse_baskets
from support.results import get_itemset_counts, get_rule_counts

MIN_COUNTS = st.integers(1, 3)
CORE_COUNTS = st.integers(1, 4)
CONFIDENCES = st.sampled_from(["0", "0.25", "0.3333333333333333", "0.5", "0.6666666666666667", "1"])
ALLOWED_ITEMS = st.none() | st.sets(st.sampled_from("abcdef"), min_size=1)

# On cosine, kulczynski and max_confidence, abc reaches the threshold and its subset bc does not.
NON_MONOTONE_BASKETS = parse_baskets("abc*2, b*6, c*6")
NON_MONOTONE_THRESHOLD = 0.35


def filter_by_measure(baskets, counts_by_itemset, mine_by):
    return {
        itemset: count
        for itemset, count in counts_by_itemset.items()
        if mine_by is None or reference.meets_threshold(baskets, itemset, *mine_by)
    }


@given(
    baskets=basket_lists,
    min_count=MIN_COUNTS,
    max_length=st.integers(0, 4),
    min_confidence=CONFIDENCES,
    max_consequent_length=st.integers(1, 3),
    core_count=CORE_COUNTS,
)
def test_find_itemsets_equals_brute_force(
    baskets, min_count, max_length, min_confidence, max_consequent_length, core_count
):
    criteria = SearchCriteria(
        min_count=min_count,
        max_length=max_length,
        min_confidence=Fraction(min_confidence),
        max_consequent_length=max_consequent_length,
    )
    itemsets, rules = mine_locally(build_local_baskets(baskets, core_count), criteria)

    expected_itemsets = reference.find_itemsets(baskets, min_count, max_length)
    assert get_itemset_counts(itemsets) == expected_itemsets
    assert get_rule_counts(rules) == reference.generate_rules(
        baskets, expected_itemsets, min_confidence, max_consequent_length
    )
    for row in itemsets:
        expected_measures = reference.compute_itemset_measures(baskets, row["items"])
        assert {name: row[name] for name in expected_measures} == pytest.approx(expected_measures)


@pytest.mark.parametrize("measure", STRENGTH_MEASURES)
@given(
    baskets=basket_lists,
    threshold=st.sampled_from([0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 1]),
    min_count=MIN_COUNTS,
    core_count=CORE_COUNTS,
)
@example(baskets=NON_MONOTONE_BASKETS, threshold=NON_MONOTONE_THRESHOLD, min_count=1, core_count=2)
def test_find_itemsets_with_mine_by_equals_filtering(
    measure, baskets, threshold, min_count, core_count
):
    criteria = SearchCriteria(min_count=min_count, mine_by=(measure, threshold))
    itemsets, rules = mine_locally(build_local_baskets(baskets, core_count), criteria)

    expected = filter_by_measure(
        baskets, reference.find_itemsets(baskets, min_count), criteria.mine_by
    )
    assert get_itemset_counts(itemsets) == expected
    assert get_rule_counts(rules) == reference.generate_rules(baskets, expected)


@pytest.mark.parametrize("measure", ["cosine", "kulczynski", "max_confidence"])
def test_non_monotone_example_has_a_subset_below_the_threshold(measure):
    assert reference.meets_threshold(NON_MONOTONE_BASKETS, "abc", measure, NON_MONOTONE_THRESHOLD)
    assert not reference.meets_threshold(
        NON_MONOTONE_BASKETS, "bc", measure, NON_MONOTONE_THRESHOLD
    )


@given(
    baskets=basket_lists,
    antecedent_items=ALLOWED_ITEMS,
    consequent_items=ALLOWED_ITEMS,
    max_consequent_length=st.integers(1, 2),
    mine_by=st.sampled_from([None, ("cosine", 0.4)]),
    prune=st.booleans(),
    core_count=CORE_COUNTS,
)
def test_find_itemsets_with_item_constraints_equals_filtering(
    baskets, antecedent_items, consequent_items, max_consequent_length, mine_by, prune, core_count
):
    all_items = {item for basket in baskets for item in basket}
    allowed_antecedents = antecedent_items or all_items
    allowed_consequents = consequent_items or all_items
    assume(allowed_antecedents | allowed_consequents <= all_items)
    criteria = SearchCriteria(
        antecedent_items=pa.array(sorted(antecedent_items)) if antecedent_items else None,
        consequent_items=pa.array(sorted(consequent_items)) if consequent_items else None,
        max_consequent_length=max_consequent_length,
        mine_by=mine_by,
    )
    _, rules = mine_locally(build_local_baskets(baskets, core_count), criteria, prune=prune)

    expected_itemsets = filter_by_measure(baskets, reference.find_itemsets(baskets), mine_by)
    unconstrained_rules = reference.generate_rules(
        baskets, expected_itemsets, 0, max_consequent_length
    )
    assert get_rule_counts(rules) == {
        (antecedent, consequent): counts
        for (antecedent, consequent), counts in unconstrained_rules.items()
        if set(antecedent) <= allowed_antecedents and set(consequent) <= allowed_consequents
    }


@given(
    baskets=basket_lists,
    forbidden_pairs=st.lists(st.sampled_from(["ab", "ac", "de", "fb"]), min_size=1),
    mine_by=st.sampled_from([None, ("max_confidence", 0.01)]),
)
def test_find_itemsets_excludes_forbidden_pairs(baskets, forbidden_pairs, mine_by):
    pair_table = pa.Table.from_pylist([{"a": left, "b": right} for left, right in forbidden_pairs])
    criteria = SearchCriteria(forbidden_pairs=pair_table, mine_by=mine_by)
    itemsets, rules = mine_locally(build_local_baskets(baskets), criteria)

    expected = {
        itemset: count
        for itemset, count in reference.find_itemsets(baskets).items()
        if not any(set(pair) <= set(itemset) for pair in forbidden_pairs)
    }
    assert get_itemset_counts(itemsets) == expected
    assert get_rule_counts(rules) == reference.generate_rules(baskets, expected)


@given(
    baskets_by_store=st.dictionaries(
        st.sampled_from(["007", "7", "", None]), basket_lists, min_size=1
    ),
    core_count=CORE_COUNTS,
    mine_by=st.sampled_from([None, ("cosine", 0.5)]),
)
def test_find_itemsets_with_segments_equals_mining_each_separately(
    baskets_by_store, core_count, mine_by
):
    all_baskets = [basket for baskets in baskets_by_store.values() for basket in baskets]
    stores = [store for store, baskets in baskets_by_store.items() for _ in baskets]
    dataset = build_local_baskets(
        all_baskets, core_count, ["store"], store=pa.array(stores, pa.string())
    )
    criteria = SearchCriteria(min_support=Fraction(1, 4), mine_by=mine_by)
    itemsets, rules = mine_locally(dataset, criteria)

    for store, baskets in baskets_by_store.items():
        frequent_itemsets = reference.find_itemsets(baskets, len(baskets) / 4)
        expected = filter_by_measure(baskets, frequent_itemsets, mine_by)
        store_itemsets = [row for row in itemsets if row["store"] == store]
        store_rules = [row for row in rules if row["store"] == store]
        assert get_itemset_counts(store_itemsets) == expected
        assert get_rule_counts(store_rules) == reference.generate_rules(baskets, expected)


@given(
    baskets=basket_lists,
    itemset_type=st.sampled_from(["closed", "maximal"]),
    max_length=st.integers(0, 4),
    mine_by=st.sampled_from([None, ("kulczynski", 0.5)]),
    max_consequent_length=st.integers(1, 2),
    core_count=CORE_COUNTS,
)
def test_condensed_itemsets_and_non_redundant_rules_equal_brute_force(
    baskets, itemset_type, max_length, mine_by, max_consequent_length, core_count
):
    criteria = SearchCriteria(
        max_length=max_length,
        itemset_type=itemset_type,
        drop_redundant=True,
        mine_by=mine_by,
        max_consequent_length=max_consequent_length,
    )
    itemsets, rules = mine_locally(build_local_baskets(baskets, core_count), criteria)

    all_itemsets = filter_by_measure(
        baskets, reference.find_itemsets(baskets, 1, max_length), mine_by
    )
    all_rules = reference.generate_rules(baskets, all_itemsets, 0, max_consequent_length)
    assert get_itemset_counts(itemsets) == reference.condense_itemsets(all_itemsets, itemset_type)
    assert get_rule_counts(rules) == reference.drop_redundant_rules(all_rules)


def test_find_itemsets_handles_ranks_and_weights_above_16_bits(monkeypatch):
    monkeypatch.setattr(fp_growth, "ITEMSETS_PER_BATCH", 100_000)
    monkeypatch.setattr(counting, "ITEMSETS_PER_CHUNK", 1_000_000)
    baskets = [["a", "b"]] * 70_000 + [["a", str(item)] for item in range(66_000)]
    itemsets, _ = mine_locally(build_local_baskets(baskets, 2), SearchCriteria())

    counts = get_itemset_counts(itemsets)
    assert counts["a", "b"] == 70_000
    assert len(counts) == 3 + 2 * 66_000  # a, b and ab; each number alone and with a
