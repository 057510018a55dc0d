"""The discriminant study: learn from examples when ax² + bx + c has a real root.

The coefficients are uniform on [-1, 1], and the true decision boundary is b² = 4ac. Rule lists
are compared with logistic regression and a decision tree.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier

from cobought._kernels.compilation import Array
from cobought.classification.rule_list import RuleList
from cobought.classification.splits import TRAINING, VALIDATION
from cobought.preprocessing.config import ColumnEncoding
from cobought.reporting.figures import BLUE, ORANGE, create_figure
from cobought.studies.local_fit import build_basket_block, fit_rule_list_locally
from cobought.studies.options import StudyOptions
from cobought.studies.result import Study

COEFFICIENT_NAMES = ["a", "b", "c"]
ROW_COUNT = 20_000  # in the training set, and again in the test set
RULE_TRAINING_FRACTION = 0.75  # a rule list selects its rule length on the other training rows
MAX_ANTECEDENT_LENGTH = 3
SIGN_THRESHOLDS = [0.0]
FINE_THRESHOLDS = [-0.8, -0.6, -0.4, -0.2, 0.0, 0.2, 0.4, 0.6, 0.8]
TREE_DEPTH = 10
PLOTTED_ROW_COUNT = 3000
FIGURE_HEIGHT = 520


class _RuleClassifier(NamedTuple):
    """A rule list, with the encodings that turn coefficients into its items."""

    rule_list: RuleList
    encodings: dict[str, ColumnEncoding]

    @property
    def rule_count(self) -> int:
        return self.rule_list.rule_count

    def predict(self, coefficients: Array) -> Array:
        block = build_basket_block(coefficients, self.encodings)
        return self.rule_list.predict_probabilities(block) > 0.5


def run_study(options: StudyOptions) -> Study:
    """Fit each model to random quadratics, and measure its accuracy on a test set.

    Parameters
    ----------
    options : StudyOptions
        `seed` seeds the coefficients.

    Returns
    -------
    Study
        The rule list on the coefficients' signs, a table of accuracies, a plot of the predictions
        of the finer rule list, and a note on the boundary that the degree-2 model learned.
    """
    rng = np.random.default_rng(options.seed)
    shape = (ROW_COUNT, len(COEFFICIENT_NAMES))
    training_rows = rng.uniform(-1, 1, shape)
    test_rows = rng.uniform(-1, 1, shape)
    labels = _has_real_root(training_rows)

    sign_rules = _fit_rule_classifier(training_rows, labels, SIGN_THRESHOLDS)
    fine_rules = _fit_rule_classifier(training_rows, labels, FINE_THRESHOLDS)
    linear_model = LogisticRegression().fit(training_rows, labels)
    tree = DecisionTreeClassifier(max_depth=TREE_DEPTH, random_state=0).fit(training_rows, labels)
    quadratic_model = _fit_quadratic_model(training_rows, labels)

    fine_predictions = fine_rules.predict(test_rows)
    predictions_by_model = {
        "always yes": np.ones(ROW_COUNT, bool),
        f"{sign_rules.rule_count} rules on signs": sign_rules.predict(test_rows),
        f"{fine_rules.rule_count} rules on fifths": fine_predictions,
        "linear logistic": linear_model.predict(test_rows),
        f"CART, depth {TREE_DEPTH}": tree.predict(test_rows),
        "degree-2 logistic": quadratic_model.predict(test_rows),
    }
    rule_table = _build_rule_table(sign_rules.rule_list)
    accuracy_table = _build_accuracy_table(predictions_by_model, _has_real_root(test_rows))
    tables = {
        "The rule list, given only the signs of a, b and c": rule_table,
        f"Accuracy on {ROW_COUNT:,} new quadratics": accuracy_table,
    }
    figure = _plot_predictions(test_rows[:PLOTTED_ROW_COUNT], fine_predictions[:PLOTTED_ROW_COUNT])
    note = f"The degree-2 model's two largest terms: {_format_largest_terms(quadratic_model)}."
    return Study("discriminant", tables, figure, notes=(note,))


def _has_real_root(coefficients: Array) -> Array:
    a, b, c = coefficients.T
    return b**2 >= 4 * a * c


def _fit_rule_classifier(
    coefficients: Array, labels: Array, thresholds: Sequence[float]
) -> _RuleClassifier:
    encodings = dict.fromkeys(COEFFICIENT_NAMES, ColumnEncoding("thresholds", thresholds))
    is_training = np.arange(len(labels)) < RULE_TRAINING_FRACTION * len(labels)
    splits = np.where(is_training, TRAINING, VALIDATION)
    fit = fit_rule_list_locally(coefficients, labels, splits, encodings, MAX_ANTECEDENT_LENGTH)
    return _RuleClassifier(fit.selected_list, encodings)


def _fit_quadratic_model(coefficients: Array, labels: Array) -> Pipeline:
    """Logistic regression on all terms up to degree 2, with almost no regularization."""
    steps = [
        ("expansion", PolynomialFeatures(2, include_bias=False)),
        ("regression", LogisticRegression(C=1e6, max_iter=5000, tol=1e-8)),
    ]
    return Pipeline(steps).fit(coefficients, labels)


def _format_largest_terms(quadratic_model: Pipeline) -> str:
    """The two terms of largest absolute weight, scaled so that the smaller weight is +1 or -1."""
    terms = quadratic_model["expansion"].get_feature_names_out(COEFFICIENT_NAMES)
    weights = dict(zip(terms, quadratic_model["regression"].coef_[0], strict=True))
    *_, second_largest, largest = sorted(weights, key=lambda term: abs(weights[term]))
    scale = abs(weights[second_largest])
    return " ".join(f"{weights[term] / scale:+.2f} {term}" for term in (second_largest, largest))


def _build_rule_table(rule_list: RuleList) -> pd.DataFrame:
    """The rules that at least one training row reaches."""
    rules = rule_list.table.to_pandas()
    rules = rules[rules["n_rows"] > 0]
    return pd.DataFrame(
        {
            "if": rules["antecedent"].map(_format_antecedent),
            "n_rows": rules["n_rows"],
            "share with a root": rules["n_hits"] / rules["n_rows"],
        }
    )


def _format_antecedent(conditions: Sequence[str]) -> str:
    return " and ".join(conditions) or "otherwise"


def _build_accuracy_table(predictions_by_model: dict[str, Array], labels: Array) -> pd.DataFrame:
    rows = [
        {"model": model_name, "accuracy": (predictions == labels).mean()}
        for model_name, predictions in predictions_by_model.items()
    ]
    return pd.DataFrame(rows)


def _plot_predictions(coefficients: Array, predictions: Array) -> Figure:
    figure = create_figure("4ac", "b²", FIGURE_HEIGHT)
    classes = (
        (predictions, "rules say: a real root", BLUE),
        (~predictions, "rules say: none", ORANGE),
    )
    for is_in_class, name, color in classes:
        a, b, c = coefficients[is_in_class].T
        marker = {"color": color, "size": 4}
        figure.add_scatter(x=4 * a * c, y=b**2, name=name, mode="markers", marker=marker)
    figure.add_scatter(x=[0, 1], y=[0, 1], name="b² = 4ac", mode="lines", line={"color": "black"})
    return figure
