"""The ridge fit from pair counts, against dense least squares on the baskets themselves."""

from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest

from cobought.recommendation import pair_weights
from cobought.recommendation.pair_weights import L2_PENALTY, fit_rule_weights


def generate_basket_matrix(seed):
    """Return a 0/1 matrix of baskets by correlated items. Items 0 and 1 never occur together."""
    generator = np.random.default_rng(seed)
    basket_count = 600
    item_count = 9
    latent_factors = generator.normal(size=(basket_count, 3))
    loadings = generator.normal(size=(3, item_count))
    noise = generator.normal(size=(basket_count, item_count))
    is_present = latent_factors @ loadings + noise > generator.uniform(0, 2, item_count)
    is_present[is_present[:, 0], 1] = False
    return is_present.astype(float)


def list_pair_rules(matrix, **segment_values):
    """Return both rules of each pair of items that occur together."""
    rules = []
    for predictor, target in permutations(range(matrix.shape[1]), 2):
        pair_count = int(matrix[:, [predictor, target]].all(axis=1).sum())
        if pair_count:
            sides = {"antecedent": [predictor], "consequent": [target]}
            counts = {"n_antecedent": int(matrix[:, predictor].sum()), "n_both": pair_count}
            rules.append(sides | counts | segment_values)
    return rules


def solve_ridge(matrix, predictors, target):
    """Solve ridge regression as least squares with an extra row per predictor (no Gram matrix)."""
    penalty_rows = np.sqrt(L2_PENALTY) * np.eye(len(predictors))
    design = np.vstack([matrix[:, predictors], penalty_rows])
    response = np.append(matrix[:, target], np.zeros(len(predictors)))
    coefficients, *_ = np.linalg.lstsq(design, response, rcond=None)
    return dict(zip(predictors, coefficients, strict=True))


def compute_expected_weights(matrix, rules):
    """Regress each consequent on the antecedents of all of its `rules`."""
    pairs = [(*rule["antecedent"], *rule["consequent"]) for rule in rules]
    weights = []
    for predictor, target in pairs:
        predictors = [source for source, other_target in pairs if other_target == target]
        weights.append(solve_ridge(matrix, predictors, target)[predictor])
    return weights


@pytest.mark.parametrize("seed", range(3))
def test_fit_rule_weights_equals_dense_least_squares(seed):
    matrix = generate_basket_matrix(seed)
    rules = list_pair_rules(matrix)
    weights = fit_rule_weights(pa.Table.from_pylist(rules), segment_by=())
    np.testing.assert_allclose(weights, compute_expected_weights(matrix, rules), atol=1e-12)


def test_fit_rule_weights_fits_each_segment_separately():
    rules = []
    expected_weights = []
    for store in range(2):
        matrix = generate_basket_matrix(seed=store)
        store_rules = list_pair_rules(matrix, store=store)
        rules += store_rules
        expected_weights += compute_expected_weights(matrix, store_rules)
    weights = fit_rule_weights(pa.Table.from_pylist(rules), segment_by=["store"])
    np.testing.assert_allclose(weights, expected_weights, atol=1e-12)


@pytest.mark.parametrize(("limit_name", "limit"), [("MAX_PREDICTORS", 1), ("MAX_RULES", 3)])
def test_fit_rule_weights_keeps_the_most_associated_predictor(monkeypatch, limit_name, limit):
    monkeypatch.setattr(pair_weights, limit_name, limit)
    # Item 0 occurs more often with item 2 than with item 1, but only because item 2 is popular.
    matrix = np.repeat([[1, 1, 0], [1, 0, 1], [0, 0, 1]], [25, 30, 900], axis=0)
    rules = list_pair_rules(matrix)
    weights = fit_rule_weights(pa.Table.from_pylist(rules), segment_by=())

    weight_by_predictor = {
        rule["antecedent"][0]: weight
        for rule, weight in zip(rules, weights, strict=True)
        if rule["consequent"] == [0]
    }
    assert weight_by_predictor == {1: pytest.approx(25 / (25 + 75)), 2: 0}
