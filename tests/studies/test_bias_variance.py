"""The bias-variance study."""

import numpy as np
import pytest

import cobought
from cobought.studies.bias_variance import (
    TRUE_PROBABILITIES,
    compute_exact_cell_mean_errors,
    estimate_by_cell_mean,
    simulate_errors,
)

CHECKED_LENGTHS = [0, 1, 3]


def parse_total_error(text):
    squared_bias, variance = text.split(" + ")
    return float(squared_bias) + float(variance)


@pytest.fixture(scope="module")
def min_errors():
    """The smallest error over the rule lengths, indexed by true model and estimator."""
    error_table, *_ = cobought.study("bias-variance", repeats=2)["bias-variance"].tables.values()
    return error_table.set_index(["truth", "estimator"]).map(parse_total_error).min(axis=1)


def test_estimate_by_cell_mean_uses_base_rate_for_empty_groups():
    # The first two features select a quarter of the cells. No row is in the middle two quarters.
    cell_indices = np.array([0, 1, 2, 1023])
    labels = np.array([True, False, False, True])
    estimates_by_length = estimate_by_cell_mean(cell_indices, labels)
    np.testing.assert_allclose(estimates_by_length[2], np.repeat([1 / 3, 1 / 2, 1 / 2, 1], 256))


def test_compute_exact_cell_mean_errors_matches_worked_values():
    # Times 1,000: the squared bias is 0.1² at length 0, and the variance is about
    # 0.25 / 1000, 0.24 / 500 and 0.24 / 125.
    errors = compute_exact_cell_mean_errors(1000)
    np.testing.assert_allclose(errors.squared_bias[CHECKED_LENGTHS], [10, 0, 0])
    np.testing.assert_allclose(errors.variance[CHECKED_LENGTHS], [0.25, 0.48, 1.92], rtol=0.01)


def test_simulate_errors_converges_to_exact_errors():
    simulated = simulate_errors(
        TRUE_PROBABILITIES["coin toss"],
        estimate_by_cell_mean,
        sample_size=1000,
        repeats=1500,
        seed=0,
    )
    expected = compute_exact_cell_mean_errors(1000)
    np.testing.assert_allclose(simulated, expected, rtol=0.1, atol=0.02)


def test_run_study_favors_logistic_regression_on_additive_model(min_errors):
    assert min_errors["additive", "logistic"] < min_errors["additive", "rule list"]


def test_run_study_favors_rule_list_on_three_way_interaction(min_errors):
    assert min_errors["three-way", "rule list"] < min_errors["three-way", "logistic"]
