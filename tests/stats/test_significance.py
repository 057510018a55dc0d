from math import comb

import numpy as np
import pytest
from scipy.stats import fisher_exact

from cobought.stats.measures import ContingencyCounts
from cobought.stats.significance import (
    Generalizations,
    adjust_log_p_holm,
    compute_log_productivity_p,
    compute_log_search_space,
    count_rules_per_itemset,
    is_significant,
)


@pytest.mark.parametrize(
    ("both", "p_adjusted", "customer_count", "expected"),
    [
        pytest.param(9, 0.01, 2, True, id="two customers"),
        pytest.param(9, 0.01, np.nan, True, id="unknown customers"),
        pytest.param(9, np.nextafter(0.05, 1), 2, True, id="p equals alpha but for rounding"),
        pytest.param(9, 0.051, 2, False, id="p exceeds alpha"),
        pytest.param(9, np.nan, 2, False, id="unknown p"),
        pytest.param(9, 0.01, 1, False, id="one customer"),
        pytest.param(4, 0.01, 2, False, id="independence"),
        pytest.param(3, 0.01, 2, False, id="negative association"),
    ],
)
def test_is_significant_requires_each_condition(both, p_adjusted, customer_count, expected):
    counts = ContingencyCounts.from_columns(100, 20, 20, [both])
    significant = is_significant(counts, np.array([p_adjusted]), np.array([customer_count]), 0.05)
    assert significant.tolist() == [expected]


@pytest.mark.parametrize("design_effect", [1, 3])
def test_compute_log_productivity_p_is_largest_fisher_p_of_effective_tables(design_effect):
    def scale_counts(*counts):
        return np.array(counts, np.float64) * design_effect

    # The rules {a} -> y and {a, b} -> y.
    rule_counts = ContingencyCounts(
        total=scale_counts(100, 100),
        antecedent=scale_counts(20, 10),
        consequent=scale_counts(30, 30),
        both=scale_counts(12, 9),
    )
    # Their generalizations {} -> y, then {a} -> y and {b} -> y.
    generalizations = Generalizations(
        offsets=np.array([0, 1, 3]),
        antecedent=scale_counts(100, 20, 40),
        both=scale_counts(30, 12, 14),
    )
    log_p = compute_log_productivity_p(
        generalizations.build_tables(rule_counts),
        np.full(3, design_effect),
        generalizations.offsets,
    )
    p_without_antecedent, p_without_b, p_without_a = (
        fisher_exact(table, alternative="greater").pvalue
        for table in ([[12, 8], [18, 62]], [[9, 1], [3, 7]], [[9, 1], [5, 25]])
    )
    assert np.exp(log_p) == pytest.approx([p_without_antecedent, max(p_without_a, p_without_b)])


@pytest.mark.parametrize(
    ("max_consequent_length", "expected"),
    [(1, [0, 2, 3, 4]), (2, [0, 2, 6, 10]), (9, [0, 2, 6, 14])],
)
def test_count_rules_per_itemset_matches_worked_example(max_consequent_length, expected):
    assert count_rules_per_itemset(np.arange(1, 5), max_consequent_length).tolist() == expected


def test_compute_log_search_space_weights_test_count_by_rule_length():
    """Pairs get 1/2 of alpha and are one test each. Triples get 1/6 and are three tests each."""
    log_factors = compute_log_search_space(np.array([100, 100]), rule_lengths=np.array([2, 3]))
    assert np.exp(log_factors) == pytest.approx([2 * comb(100, 2), 6 * comb(100, 3) * 3])


def test_compute_log_search_space_counts_only_antecedents_for_one_target():
    log_factors = compute_log_search_space(
        np.array([100, 100]), rule_lengths=np.array([2, 3]), target_counts=np.array([1, 1])
    )
    assert np.exp(log_factors) == pytest.approx([2 * 99, 6 * comb(99, 2)])


def test_adjust_log_p_holm_matches_worked_example():
    p_adjusted = np.exp(adjust_log_p_holm(np.log([0.04, 0.01, 0.03, 0.005])))
    assert p_adjusted == pytest.approx([0.06, 0.03, 0.06, 0.02])
