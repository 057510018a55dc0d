"""Tests of the measures and significance tests in the rules of `mine`."""

import math

import numpy as np
import pandas as pd
import pytest

import cobought
from cobought.stats.columns import COLUMN_GROUPS
from cobought.stats.measures import NULL_INVARIANT_MEASURES
from support.mining import NO_THRESHOLDS, mine_segments, parse_rule, parse_rules
from support.results import collect_rows, index_by_sides

BASKETS_BY_CASE = {
    "repeated_item": "aab, ab, a, c",
    "universal_consequent": "ab, ab, b",
    "full_confidence": "ab, ab, b, c",
    "no_null_baskets": "ab*3, a, b",
    "independent_popular_items": "ab*81, a*9, b*9, c",
    "few_null_baskets": "ab*4, b*12, z*84",
    "many_null_baskets": "ab*4, b*12, z*9984",
}


@pytest.fixture(scope="module")
def rule_by_case(spark):
    """The rule a -> b of each case. The cases are segments, so that one job mines them all."""
    rules = collect_rows(mine_segments(spark, BASKETS_BY_CASE, **NO_THRESHOLDS).rules)
    return {
        case: index_by_sides([rule for rule in rules if rule["store"] == case])[parse_rule("a->b")]
        for case in BASKETS_BY_CASE
    }


@pytest.mark.core
def test_mine_counts_repeated_item_once(rule_by_case):
    rule = rule_by_case["repeated_item"]
    assert rule["n_antecedent"] == 3
    assert rule["n_both"] == 2
    assert rule["confidence"] == 2 / 3


@pytest.mark.core
def test_mine_gives_null_conviction_and_phi_when_consequent_is_in_every_basket(rule_by_case):
    rule = rule_by_case["universal_consequent"]
    assert rule["n_consequent"] == 3
    assert rule["conviction"] is None
    assert rule["phi"] is None


@pytest.mark.core
def test_mine_gives_infinite_conviction_when_confidence_is_1(rule_by_case):
    assert rule_by_case["full_confidence"]["conviction"] == math.inf


@pytest.mark.core
def test_mine_gives_zero_odds_ratio_without_null_baskets(rule_by_case):
    # Comparing the text distinguishes 0.0 from -0.0.
    assert str(rule_by_case["no_null_baskets"]["odds_ratio"]) == "0.0"


@pytest.mark.core
def test_mine_does_not_mark_independent_items_significant_despite_high_cosine(rule_by_case):
    rule = rule_by_case["independent_popular_items"]
    assert rule["cosine"] == 0.9
    assert rule["lift"] == 1
    assert rule["significant"] is False


@pytest.mark.core
def test_mine_computes_null_invariant_measures(rule_by_case):
    rule = rule_by_case["few_null_baskets"]
    # The confidence is 4/4 for a -> b and 4/16 for b -> a, and 16 baskets contain either item.
    assert {name: rule[name] for name in NULL_INVARIANT_MEASURES} == {
        "all_confidence": 0.25,
        "max_confidence": 1,
        "kulczynski": 0.625,
        "cosine": 0.5,
        "jaccard": 0.25,
        "imbalance_ratio": 0.75,
    }


@pytest.mark.core
def test_mine_gives_same_null_invariant_columns_with_more_null_baskets(rule_by_case):
    for name in (*NULL_INVARIANT_MEASURES, *COLUMN_GROUPS["intervals"], "rule_id"):
        assert rule_by_case["few_null_baskets"][name] == rule_by_case["many_null_baskets"][name]


@pytest.mark.core
def test_mine_gives_higher_lift_with_more_null_baskets(rule_by_case):
    assert rule_by_case["few_null_baskets"]["lift"] == 100 / 16
    assert rule_by_case["many_null_baskets"]["lift"] == 10_000 / 16


def test_mine_marks_only_true_association_beyond_basket_size(spark):
    basket_count = 8000
    generator = np.random.default_rng(2)
    # A factor per basket scales every item's probability, which correlates all 40 items.
    uniform_draws = generator.random((basket_count, 40))
    size_factors = generator.gamma(1, 1, (basket_count, 1))
    has_item = uniform_draws < 0.06 * size_factors
    has_item[:150, [0, 1]] = True

    result = cobought.mine(pd.DataFrame(has_item), layout="wide", min_confidence=0, max_length=2)

    assert result.rules.where("significant").count() > 100
    assert set(index_by_sides(result.rules.where("beyond_basket_size"))) == parse_rules(
        "0->1", "1->0"
    )
