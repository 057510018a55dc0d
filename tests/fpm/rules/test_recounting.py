"""Recounting long or malformed rules, on local blocks."""

from math import log

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cobought._execution.caching import CacheScope
from cobought._execution.local_dataset import LocalBlockDataset
from cobought.exceptions import CoboughtError
from cobought.fpm.rules import recounting
from cobought.validation.retesting import retest_rules
from support import reference_implementation as reference
from support.baskets import build_local_baskets
from support.results import COUNT_COLUMNS
from support.rule_tables import ITEM_NAMES, build_rule, build_rule_table

ALPHA = 0.05
BASKET_ITEMS = ITEM_NAMES[:26]


def retest_locally(rules, baskets):
    """Return one row per rule, in the order of `rules`."""
    rule_blocks = LocalBlockDataset([[build_rule_table(rules)]], core_count=2)
    tables, _ = retest_rules(
        rule_blocks, build_local_baskets(baskets, 2), [], [], ALPHA, CacheScope()
    )
    return pa.concat_tables(tables.collect()).sort_by("rule_id").to_pylist()


@st.composite
def draw_rule(draw):
    length = draw(st.sampled_from([2, 3, 23, 24]))
    items = draw(st.permutations(BASKET_ITEMS))[:length]
    antecedent_length = draw(st.sampled_from([1, length // 2, length - 1]))
    return items[:antecedent_length], items[antecedent_length:]


@settings(max_examples=30)
@given(
    rules=st.lists(draw_rule(), min_size=1, max_size=4),
    missing_items_by_basket=st.lists(
        st.sets(st.sampled_from(BASKET_ITEMS), max_size=2), min_size=1, max_size=30
    ),
)
def test_recount_rules_equals_brute_force_up_to_the_length_limit(rules, missing_items_by_basket):
    baskets = [sorted(set(BASKET_ITEMS) - missing) for missing in missing_items_by_basket]
    rows = retest_locally(rules, baskets)

    for (antecedent, consequent), row in zip(rules, rows, strict=True):
        itemsets = ([], antecedent, consequent, antecedent + consequent)
        expected_counts = [reference.count_baskets(baskets, itemset) for itemset in itemsets]
        expected_p = reference.compute_productivity_p_value(baskets, antecedent, consequent)
        assert [row[name] for name in COUNT_COLUMNS] == expected_counts
        assert row["log_p"] == pytest.approx(log(expected_p), abs=1e-6)


def test_recount_rules_counts_each_generalization_of_a_long_rule():
    antecedent, consequent = build_rule(23, 1)
    least_productive_index = 11
    baskets = [antecedent + consequent] * 6
    for index in range(len(antecedent)):
        copy_count = 2 if index == least_productive_index else 5
        baskets += [antecedent[:index] + antecedent[index + 1 :]] * copy_count

    [row] = retest_locally([(antecedent, consequent)], baskets)
    # Of the 6 + 2 baskets with the other items, the same 6 have that item and the consequent.
    assert row["log_p"] == pytest.approx(log(reference.compute_fisher_p_value(8, 6, 6, 6)))


@pytest.mark.parametrize("side_lengths", [(24, 1), (1, 24), (15, 15), (80, 1)])
def test_recount_rules_raises_above_the_length_limit(side_lengths):
    with pytest.raises(CoboughtError, match=f"has {sum(side_lengths)} items; the limit is 24"):
        retest_locally([build_rule(1, 1), build_rule(*side_lengths)], [["a"]])


@pytest.mark.parametrize("rule", [([], ["a"]), (["a"], []), (None, ["a", "b"]), ([], [])])
def test_recount_rules_raises_on_an_empty_side(rule):
    with pytest.raises(CoboughtError, match="a rule has an empty side"):
        retest_locally([rule], [["a"]])


def test_recount_rules_accepts_exactly_max_rule_ranks(monkeypatch):
    monkeypatch.setattr(recounting, "MAX_RULE_RANKS", 3)
    assert len(retest_locally([build_rule(2, 1)], [["a"]])) == 1


def test_recount_rules_raises_above_max_rule_ranks(monkeypatch):
    monkeypatch.setattr(recounting, "MAX_RULE_RANKS", 3)
    with pytest.raises(CoboughtError, match="is 4; the limit is 3"):
        retest_locally([build_rule(3, 1)], [["a"]])
