"""The interest measures, through `cobought.score`, against published and worked examples."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cobought
from cobought.stats.columns import COLUMN_GROUPS
from cobought.stats.measures import NULL_INVARIANT_MEASURES

cell_counts = st.integers(0, 10**6)


def score_table(both, antecedent_only, consequent_only, neither):
    counts = {
        "n": both + antecedent_only + consequent_only + neither,
        "n_antecedent": both + antecedent_only,
        "n_consequent": both + consequent_only,
        "n_both": both,
    }
    return cobought.score(pd.DataFrame([counts])).iloc[0]


def assert_scores_equal(rule, other_rule, names):
    np.testing.assert_array_equal(rule[names].astype(float), other_rule[names].astype(float))


@pytest.mark.parametrize("neither", [7, 13, 15, 1000])
def test_null_invariant_measures_match_apples_and_oranges_example(neither):
    expected = {
        "all_confidence": 0.25,
        "max_confidence": 0.2857,
        "kulczynski": 0.2679,
        "cosine": 0.2673,
        "jaccard": 0.1538,
        "imbalance_ratio": 0.0769,
    }
    rule = score_table(2, 5, 6, neither)
    assert dict(rule[list(NULL_INVARIANT_MEASURES)]) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("neither", "expected"),
    [
        (7, [0.7143, 0.5861, -0.1712, 0.4667, 0.8944]),
        (13, [0.9286, 0.0217, -0.0289, 0.8667, 0.7258]),
        (15, [1, 0, 0, 1, 0.6726]),
        (1000, [36.179, 69.437, 0.2618, 66.667, 0.0011]),
    ],
)
def test_total_dependent_measures_match_apples_and_oranges_example(neither, expected):
    rule = score_table(2, 5, 6, neither)
    actual = [rule.lift, rule.chi_square, rule.phi, rule.odds_ratio, np.exp(rule.log_p)]
    assert actual == pytest.approx(expected, abs=5e-5, rel=2e-5)


@pytest.mark.parametrize(
    ("cells", "expected_chi_square", "expected_measures"),
    [
        ((10_000, 1000, 1000, 100_000), 90_557, [9.26, 0.91, 0.91, 0.91, 0.91]),
        ((10_000, 1000, 1000, 100), 0, [1.00, 0.91, 0.91, 0.91, 0.91]),
        ((100, 1000, 1000, 100_000), 670, [8.44, 0.09, 0.09, 0.09, 0.09]),
        ((1000, 1000, 1000, 100_000), 24_740, [25.75, 0.5, 0.5, 0.5, 0.5]),
        ((1000, 100, 10_000, 100_000), 8173, [9.18, 0.09, 0.91, 0.5, 0.29]),
        ((1000, 10, 100_000, 100_000), 965.54, [1.97, 0.01, 0.99, 0.5, 0.10]),
    ],
)
def test_measures_match_han_kamber_and_pei_table_6_9(cells, expected_chi_square, expected_measures):
    rule = score_table(*cells)
    actual = [rule.lift, rule.all_confidence, rule.max_confidence, rule.kulczynski, rule.cosine]
    assert rule.chi_square == pytest.approx(expected_chi_square, abs=0.5)
    assert actual == pytest.approx(expected_measures, abs=0.005)


def test_measures_match_worked_example():
    rule = score_table(both=30, antecedent_only=10, consequent_only=20, neither=40)
    assert rule.support == 0.3
    assert rule.confidence == 0.75
    assert rule.leverage == 0.1  # 0.3 - 0.4 * 0.5
    assert rule.conviction == 2  # (1 - 0.5) / (1 - 0.75)


@given(st.tuples(cell_counts, cell_counts, cell_counts), cell_counts, cell_counts)
def test_null_invariant_measures_and_intervals_ignore_null_baskets(cells, neither, other_neither):
    names = [*NULL_INVARIANT_MEASURES, *COLUMN_GROUPS["intervals"]]
    assert_scores_equal(score_table(*cells, neither), score_table(*cells, other_neither), names)


@given(cell_counts, cell_counts, cell_counts, cell_counts)
def test_null_invariant_measures_are_symmetric(both, antecedent_only, consequent_only, neither):
    rule = score_table(both, antecedent_only, consequent_only, neither)
    reversed_rule = score_table(both, consequent_only, antecedent_only, neither)
    assert_scores_equal(rule, reversed_rule, list(NULL_INVARIANT_MEASURES))


@given(st.tuples(st.integers(1, 10**6), cell_counts, cell_counts, cell_counts))
def test_strength_measures_are_ordered(cells):
    names = ["jaccard", "all_confidence", "cosine", "kulczynski", "max_confidence"]
    assert (np.diff([0, *score_table(*cells)[names], 1]) >= -1e-12).all()


def test_measures_are_null_or_zero_when_antecedent_never_occurs():
    rule = score_table(both=0, antecedent_only=0, consequent_only=5, neither=5)
    undefined_names = ["max_confidence", "kulczynski", "cosine", "lift", "phi", "odds_ratio"]
    assert rule[undefined_names].isna().all()
    assert rule.all_confidence == rule.jaccard == 0


def test_conviction_and_phi_are_null_when_consequent_is_in_every_basket():
    rule = score_table(both=2, antecedent_only=0, consequent_only=1, neither=0)
    assert rule[["conviction", "phi"]].isna().all()


def test_conviction_and_odds_ratio_are_infinite_when_confidence_is_1():
    rule = score_table(both=2, antecedent_only=0, consequent_only=1, neither=1)
    assert rule.conviction == rule.odds_ratio == np.inf


def test_lift_does_not_overflow_on_int32_counts():
    counts = {"n": 2 * 10**9, "n_antecedent": 10**9, "n_consequent": 10**9, "n_both": 10**9}
    assert cobought.score(pd.DataFrame([counts], dtype="int32")).lift[0] == 2


@pytest.mark.parametrize("cells", [(5, -1, 0, 3), (5, 1, 1, -1), (0.5, 1, 1, 1)])
def test_score_raises_on_negative_or_fractional_cell(cells):
    with pytest.raises(cobought.CoboughtError, match="impossible counts"):
        score_table(*cells)
