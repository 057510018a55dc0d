"""Evaluation metrics for predicted probabilities, and their standard errors.

Means and standard errors come from sums of products, which can be added across tasks.
"""

from typing import Any, NamedTuple

import numpy as np

from cobought.stats.measures import FloatArray

PRIOR_ROW_COUNT = 10  # the m of the m-estimate
MIN_PROBABILITY = 1e-15  # keeps the log loss finite


class MisclassificationCosts(NamedTuple):
    """The cost of each type of error. A correct prediction costs 0."""

    false_positive: float = 1
    false_negative: float = 1

    @property
    def threshold(self) -> float:
        """The probability above which predicting the positive class has the lower expected cost."""
        return self.false_positive / (self.false_positive + self.false_negative)


def shrink_to_base_rate(positive_count: Any, row_count: Any, base_rate: Any) -> Any:
    """Return the m-estimate of a proportion. Arguments are numbers, arrays or Spark columns."""
    return (positive_count + PRIOR_ROW_COUNT * base_rate) / (row_count + PRIOR_ROW_COUNT)


def compute_losses(
    labels: FloatArray, probabilities: FloatArray, costs: MisclassificationCosts
) -> dict[str, FloatArray]:
    """Compute each metric for each model and row.

    Parameters
    ----------
    labels : FloatArray of shape (rows,)
        1 for the positive class, and 0 for the negative class.
    probabilities : FloatArray of shape (models, rows)
        The predicted probabilities of the positive class.
    costs : MisclassificationCosts
        They determine the decision threshold and the metric "cost".

    Returns
    -------
    dict of str to FloatArray of shape (models, rows)
        The metrics "accuracy", "log_loss", "brier" and "cost".
    """
    is_predicted_positive = probabilities > costs.threshold
    is_positive = labels > 0
    is_correct = is_predicted_positive == is_positive
    true_class_probabilities = np.where(is_positive, probabilities, 1 - probabilities)
    error_costs = np.where(is_positive, costs.false_negative, costs.false_positive)
    return {
        "accuracy": is_correct.astype(np.float64),
        "log_loss": -np.log(np.maximum(true_class_probabilities, MIN_PROBABILITY)),
        "brier": (1 - true_class_probabilities) ** 2,
        "cost": np.where(is_correct, 0, error_costs),
    }


def compute_cross_products(values: FloatArray) -> FloatArray:
    """Compute the sufficient statistics for `compute_mean_and_standard_error`.

    Parameters
    ----------
    values : FloatArray of shape (models, rows)
        One metric.

    Returns
    -------
    FloatArray of shape (1 + models, 1 + models)
        The Gram matrix of a constant 1 followed by the models. Its first row thus holds the row
        count and each model's sum.
    """
    _, row_count = values.shape
    augmented = np.vstack([np.ones(row_count), values])
    return augmented @ augmented.T


def compute_mean_and_standard_error(
    cross_products: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Estimate linear combinations of the models' metrics, such as a paired difference.

    Parameters
    ----------
    cross_products : FloatArray of shape (1 + models, 1 + models)
        The sum of `compute_cross_products` over all batches of rows.
    weights : FloatArray of shape (combinations, models)
        The coefficients of each combination.

    Returns
    -------
    mean, standard_error : FloatArray of shape (combinations,)
        The mean of each combination over the rows, and the standard error of that mean.
    """
    row_count = cross_products[0, 0]
    model_sums = cross_products[0, 1:]
    model_products = cross_products[1:, 1:]
    mean = weights @ model_sums / row_count
    mean_square = ((weights @ model_products) * weights).sum(axis=1) / row_count
    variance = np.maximum(mean_square - mean**2, 0)
    return mean, np.sqrt(variance / max(row_count - 1, 1))
