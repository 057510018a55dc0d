"""The bias-variance study: the error of four estimators as the rule length grows.

The features are ten fair coins, so the feature space has 1,024 cells. A true model ("truth" in the
tables) gives each cell's probability of a positive label. An estimator takes a sample, as the cell
index and the label of each row. For each of `RULE_LENGTHS`, it returns an estimate of that
probability in every cell.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure
from plotly.subplots import make_subplots
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from cobought._kernels.compilation import Array
from cobought.classification.splits import TRAINING, VALIDATION
from cobought.preprocessing.config import ColumnEncoding
from cobought.reporting.figures import BLUE, ORANGE
from cobought.studies.local_fit import build_basket_block, fit_rule_list_locally
from cobought.studies.options import StudyOptions
from cobought.studies.result import Study

FEATURE_COUNT = 10
CELL_COUNT = 2**FEATURE_COUNT
# Row i is the binary representation of i, with the most significant bit first.
CELL_FEATURES = np.array(list(product((0, 1), repeat=FEATURE_COUNT)))
ENCODINGS = {f"v{index + 1}": ColumnEncoding("category") for index in range(FEATURE_COUNT)}
TRUE_PROBABILITIES = {
    "coin toss": 0.4 + 0.2 * CELL_FEATURES[:, 0],
    "three-way": 0.2 + 0.6 * CELL_FEATURES[:, :3].prod(axis=1),
    "additive": 0.2 + 0.06 * CELL_FEATURES.sum(axis=1),
}

MAX_RULE_LENGTH = 4
RULE_LENGTHS = range(MAX_RULE_LENGTH + 1)
SAMPLE_SIZES = (100, 1000, 10_000)
MAIN_SAMPLE_SIZE = 1000  # the one that is plotted, and tabulated in full
ERROR_SCALE = 1000  # all errors are multiplied by this, for legibility
FIGURE_HEIGHT = 720

Estimator = Callable[[Array, Array], list[Array]]


class ErrorDecomposition(NamedTuple):
    """The two parts of the mean squared error, times `ERROR_SCALE`, indexed by rule length."""

    squared_bias: Array
    variance: Array


def estimate_by_cell_mean(cell_indices: Array, labels: Array) -> list[Array]:
    """For length k, the mean label of the rows that agree with a cell on the first k features.

    Where no row agrees, the estimate is the base rate.
    """
    estimates = []
    for length in RULE_LENGTHS:
        group_by_cell = np.arange(CELL_COUNT) >> (FEATURE_COUNT - length)
        group_by_row = group_by_cell[cell_indices]
        positive_counts = np.bincount(group_by_row, weights=labels, minlength=2**length)
        row_counts = np.bincount(group_by_row, minlength=2**length)
        group_means = positive_counts / np.maximum(row_counts, 1)
        group_estimates = np.where(row_counts > 0, group_means, labels.mean())
        estimates.append(group_estimates[group_by_cell])
    return estimates


def estimate_by_rule_list(cell_indices: Array, labels: Array) -> list[Array]:
    """For length k, the rule list of `predict` with at most k conditions per rule."""
    # The fit requires a validation split, but only to select a length, and all lengths are used
    # here. A copy of the first row is enough.
    row_count = len(cell_indices)
    row_indices = np.append(np.arange(row_count), 0)
    splits = np.append(np.full(row_count, TRAINING), VALIDATION)
    features = CELL_FEATURES[cell_indices[row_indices]]
    fit = fit_rule_list_locally(features, labels[row_indices], splits, ENCODINGS, MAX_RULE_LENGTH)
    all_cells = build_basket_block(CELL_FEATURES, ENCODINGS)
    return [rule_list.predict_probabilities(all_cells) for rule_list in fit.rule_lists]


def estimate_by_logistic_regression(cell_indices: Array, labels: Array) -> list[Array]:
    """For length k, logistic regression on all interactions of up to k features."""
    # Identical rows are merged into one weighted row.
    row_keys, row_weights = np.unique(cell_indices * 2 + labels, return_counts=True)
    distinct_cell_indices, distinct_labels = np.divmod(row_keys, 2)
    estimates = [_estimate_by_base_rate(labels)]
    for length in range(1, MAX_RULE_LENGTH + 1):
        expansion = PolynomialFeatures(length, interaction_only=True, include_bias=False)
        cell_terms = expansion.fit_transform(CELL_FEATURES)
        model = LogisticRegression(max_iter=1000, tol=1e-3)
        model.fit(cell_terms[distinct_cell_indices], distinct_labels, sample_weight=row_weights)
        estimates.append(model.predict_proba(cell_terms)[:, 1])
    return estimates


def estimate_by_decision_tree(cell_indices: Array, labels: Array) -> list[Array]:
    """For length k, a CART regression tree of depth k."""
    estimates = [_estimate_by_base_rate(labels)]
    for length in range(1, MAX_RULE_LENGTH + 1):
        tree = DecisionTreeRegressor(max_depth=length, min_samples_leaf=10, random_state=0)
        tree.fit(CELL_FEATURES[cell_indices], labels)
        estimates.append(tree.predict(CELL_FEATURES))
    return estimates


def _estimate_by_base_rate(labels: Array) -> Array:
    return np.full(CELL_COUNT, labels.mean())


ESTIMATORS: dict[str, Estimator] = {
    "cell estimate": estimate_by_cell_mean,
    "rule list": estimate_by_rule_list,
    "logistic": estimate_by_logistic_regression,
    "CART": estimate_by_decision_tree,
}


@threadpool_limits.wrap(1)  # on matrices this small, BLAS threads more than double the time
def run_study(options: StudyOptions) -> Study:
    """Simulate the bias and variance of each estimator, for each true model and sample size.

    Parameters
    ----------
    options : StudyOptions
        `repeats` is the number of samples per setting, and `seed` seeds them.

    Returns
    -------
    Study
        Tables of the simulated errors, of the exact errors of the cell mean, and of the best rule
        length by sample size, and a plot of the simulated errors.
    """
    errors = _simulate_all_settings(options)
    main_errors = errors[errors["n"] == MAIN_SAMPLE_SIZE]
    error_title = f"Bias² + variance, times {ERROR_SCALE:,}, at n = {MAIN_SAMPLE_SIZE:,}"
    tables = {
        error_title: _build_error_table(main_errors),
        "The cell estimate on the coin toss, exactly": _build_exact_error_table(),
        "The best length as n grows": _build_best_length_table(errors),
    }
    return Study("bias-variance", tables, _plot_errors(main_errors))


def simulate_errors(
    true_probabilities: Array, estimator: Estimator, *, sample_size: int, repeats: int, seed: int
) -> ErrorDecomposition:
    """Estimate an estimator's squared bias and variance, averaged over all cells.

    Parameters
    ----------
    true_probabilities : ndarray of shape (CELL_COUNT,)
        Each cell's probability of a positive label.
    estimator : callable
        A value of `ESTIMATORS`.
    sample_size : int
        The number of rows in each sample.
    repeats : int
        The number of samples, at least 2.
    seed : int
        The samples do not depend on `estimator`, so estimators are compared on the same data.

    Returns
    -------
    ErrorDecomposition
    """
    rng = np.random.default_rng([seed, sample_size])
    estimates = []  # indexed by repeat, rule length and cell
    for _ in range(repeats):
        cell_indices = rng.integers(CELL_COUNT, size=sample_size)
        labels = rng.random(sample_size) < true_probabilities[cell_indices]
        estimates.append(estimator(cell_indices, labels))
    variance = np.var(estimates, axis=0, ddof=1).mean(axis=1)
    error_of_mean = ((np.mean(estimates, axis=0) - true_probabilities) ** 2).mean(axis=1)
    # The mean over the repeats has a variance too, and that part of its error is not bias.
    squared_bias = np.maximum(error_of_mean - variance / repeats, 0)
    return ErrorDecomposition(ERROR_SCALE * squared_bias, ERROR_SCALE * variance)


def compute_exact_cell_mean_errors(sample_size: int) -> ErrorDecomposition:
    """Compute the errors of `estimate_by_cell_mean` under the "coin toss" model.

    Parameters
    ----------
    sample_size : int
        The number of rows in a sample.

    Returns
    -------
    ErrorDecomposition
        The errors in a cell whose first feature is 1, given that at least one row is in its group.
        By symmetry they are the same in the other cells.
    """
    true_probability = 0.6
    base_rate = 0.5
    group_sizes = np.arange(1, sample_size + 1)
    squared_biases = []
    variances = []
    for length in RULE_LENGTHS:
        expected_estimate = true_probability if length > 0 else base_rate
        squared_biases.append(ERROR_SCALE * (expected_estimate - true_probability) ** 2)
        size_probabilities = binom.pmf(group_sizes, sample_size, 0.5**length)
        label_variance = ERROR_SCALE * expected_estimate * (1 - expected_estimate)
        weighted_variance = label_variance * (size_probabilities @ (1 / group_sizes))
        variances.append(weighted_variance / size_probabilities.sum())
    return ErrorDecomposition(np.array(squared_biases), np.array(variances))


def _simulate_all_settings(options: StudyOptions) -> pd.DataFrame:
    """One row per true model, estimator, sample size and rule length."""
    tables = []
    for model_name, estimator_name, sample_size in product(
        TRUE_PROBABILITIES, ESTIMATORS, SAMPLE_SIZES
    ):
        errors = simulate_errors(
            TRUE_PROBABILITIES[model_name],
            ESTIMATORS[estimator_name],
            sample_size=sample_size,
            repeats=options.repeats,
            seed=options.seed,
        )
        table = _to_error_frame(errors)
        tables.append(table.assign(truth=model_name, estimator=estimator_name, n=sample_size))
    return pd.concat(tables, ignore_index=True)


def _to_error_frame(errors: ErrorDecomposition) -> pd.DataFrame:
    return pd.DataFrame(
        {"length": RULE_LENGTHS, "bias²": errors.squared_bias, "variance": errors.variance}
    )


def _build_error_table(errors: pd.DataFrame) -> pd.DataFrame:
    bias_text = errors["bias²"].map("{:.1f}".format)
    variance_text = errors["variance"].map("{:.1f}".format)
    formatted_errors = errors.assign(text=bias_text + " + " + variance_text)
    return _pivot_by_setting(formatted_errors, columns="length", values="text")


def _build_exact_error_table() -> pd.DataFrame:
    return _to_error_frame(compute_exact_cell_mean_errors(MAIN_SAMPLE_SIZE))


def _build_best_length_table(errors: pd.DataFrame) -> pd.DataFrame:
    # After rounding, a near tie goes to the shorter length.
    total_errors = (errors["bias²"] + errors["variance"]).round(2)
    settings = errors.assign(total=total_errors).groupby(["truth", "estimator", "n"], sort=False)
    best_rows = errors.loc[settings["total"].idxmin()]
    return _pivot_by_setting(best_rows, columns="n", values="length")


def _pivot_by_setting(table: pd.DataFrame, *, columns: str, values: str) -> pd.DataFrame:
    """One row per true model and estimator, and one column per value of `columns`."""
    pivoted = table.pivot_table(
        values=values, index=["truth", "estimator"], columns=columns, aggfunc="first", sort=False
    )
    return pivoted.add_prefix(f"{columns} ").reset_index()


def _plot_errors(errors: pd.DataFrame) -> Figure:
    """A grid of stacked bar charts, with a row per true model and a column per estimator."""
    figure = make_subplots(
        rows=len(TRUE_PROBABILITIES),
        cols=len(ESTIMATORS),
        shared_yaxes=True,
        row_titles=list(TRUE_PROBABILITIES),
        column_titles=list(ESTIMATORS),
        x_title="rule length",
        y_title=f"error times {ERROR_SCALE:,}",
    )
    panels = errors.groupby(["truth", "estimator"], sort=False)
    for panel_index, (_, panel_errors) in enumerate(panels):
        row_index, column_index = divmod(panel_index, len(ESTIMATORS))
        for component, color in (("bias²", ORANGE), ("variance", BLUE)):
            figure.add_bar(
                x=panel_errors["length"],
                y=panel_errors[component],
                name=component,
                marker_color=color,
                showlegend=panel_index == 0,
                row=row_index + 1,
                col=column_index + 1,
            )
    return figure.update_layout(barmode="stack", template="simple_white", height=FIGURE_HEIGHT)
