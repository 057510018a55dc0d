import numpy as np
import pytest
from scipy.stats import sem

from cobought.stats.losses import (
    MisclassificationCosts,
    compute_cross_products,
    compute_losses,
    compute_mean_and_standard_error,
)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("accuracy", [1, 0, 0, 1]),
        ("cost", [0, 3, 1, 0]),
        ("brier", [0.25, 0.64, 0.25, 0.04]),
        ("log_loss", [0.6931, 1.6094, 0.6931, 0.2231]),
    ],
)
def test_compute_losses_matches_worked_example(metric, expected):
    costs = MisclassificationCosts(false_positive=1, false_negative=3)  # the threshold is 0.25
    losses = compute_losses(np.array([1, 1, 0, 0]), np.array([[0.5, 0.2, 0.5, 0.2]]), costs)
    np.testing.assert_allclose(losses[metric], [expected], atol=5e-5)


def test_compute_mean_and_standard_error_matches_scipy_on_paired_difference():
    values = np.random.default_rng(0).random((2, 30))
    cross_products = sum(map(compute_cross_products, np.split(values, 3, axis=1)))
    mean, standard_error = compute_mean_and_standard_error(cross_products, np.array([[1, -1]]))
    differences = np.subtract(*values)
    assert mean.item() == pytest.approx(differences.mean())
    assert standard_error.item() == pytest.approx(sem(differences))
