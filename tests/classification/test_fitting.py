"""Fitting a rule list, and selecting its rule length, on data with a known true model."""

from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

from cobought._execution.local_dataset import LocalBlockDataset
from cobought.classification.fitting import compute_validation_curve, fit_rule_list
from cobought.classification.rule_list import RuleList
from cobought.classification.splits import SPLIT_ID_COLUMN, TEST, TRAINING, VALIDATION
from cobought.classification.target import LABEL_COLUMN
from cobought.exceptions import CoboughtError, TooManyItemsetsError
from cobought.fpm.search.criteria import SearchCriteria
from cobought.preprocessing.config import ColumnEncoding
from cobought.studies.local_fit import build_basket_block

ENCODINGS = {f"v{number}": ColumnEncoding("quantity") for number in range(1, 8)}
ROW_COUNT = 6000
SPLIT_IDS = np.resize([TRAINING, TRAINING, TRAINING, VALIDATION, TEST], ROW_COUNT)


def compute_main_effect(features):
    """The true probability if only v1 matters."""
    return 0.4 + 0.2 * features[:, 0]


def compute_interaction(features):
    """The true probability if only the conjunction of v1, v2 and v3 matters."""
    return 0.2 + 0.6 * features[:, :3].prod(axis=1)


def generate_rows(compute_probability, seed=0):
    """Return independent binary features, and labels drawn with the given probability."""
    rng = np.random.default_rng(seed)
    features = rng.integers(2, size=(ROW_COUNT, len(ENCODINGS)))
    labels = rng.random(ROW_COUNT) < compute_probability(features)
    return features, labels


def build_v1_features(v1_values):
    features = np.zeros((len(v1_values), len(ENCODINGS)), int)
    features[:, 0] = v1_values
    return features


def build_dataset(features, labels, split_ids):
    attributes = {LABEL_COLUMN: labels, SPLIT_ID_COLUMN: split_ids}
    return LocalBlockDataset([[build_basket_block(features, ENCODINGS, **attributes)]])


def fit_rows(features, labels, split_ids=SPLIT_IDS, max_length=4, **criteria_fields):
    criteria = SearchCriteria(min_count=5, max_length=max_length, **criteria_fields)
    dataset = build_dataset(features, labels, split_ids)
    return fit_rule_list(dataset, criteria, alpha=0.05, max_rules=200)


@pytest.mark.parametrize("seed", range(3))
def test_fit_rule_list_selects_only_informative_feature(seed):
    fit = fit_rows(*generate_rows(compute_main_effect, seed))
    assert fit.selected_list.table["antecedent"].to_pylist() == [["v1"], []]


def test_fit_rule_list_probabilities_match_worked_example():
    # 36 of the 40 training rows with v1 are positive, and 14 of the other 60. The base rate is 0.5,
    # so the m-estimate adds 10 rows, of which 5 are positive. The validation split is a copy.
    group_sizes = [36, 4, 14, 46]
    features = build_v1_features(np.tile(np.repeat([1, 1, 0, 0], group_sizes), 2))
    labels = np.tile(np.repeat([True, False, True, False], group_sizes), 2)
    fit = fit_rows(features, labels, split_ids=np.repeat([TRAINING, VALIDATION], 100))
    assert fit.selected_list.table.to_pydict() == {
        "position": [1, 2],
        "antecedent": [["v1"], []],
        "probability": pytest.approx([41 / 50, 19 / 70]),
        "n_rows": [40, 60],
        "n_hits": [36, 14],
    }


def test_fit_rule_list_recovers_three_way_interaction():
    features, labels = generate_rows(compute_interaction)
    rule_list = fit_rows(features, labels, max_length=5).selected_list
    probabilities = rule_list.predict_probabilities(build_basket_block(features, ENCODINGS))
    np.testing.assert_allclose(probabilities, compute_interaction(features), atol=0.06)


def test_fit_rule_list_selects_no_rule_for_random_labels():
    fit = fit_rows(*generate_rows(lambda features: 0.5))
    assert fit.selected_list.rule_count == 0


def test_fit_rule_list_ignores_test_labels():
    features, labels = generate_rows(compute_main_effect)
    expected = fit_rows(features, labels)
    actual = fit_rows(features, np.where(SPLIT_IDS == TEST, features[:, 1] == 1, labels))
    assert actual.selected_list.table == expected.selected_list.table
    assert actual.validation_curve == expected.validation_curve


def test_fit_rule_list_follows_training_labels():
    features, labels = generate_rows(compute_main_effect)
    fit = fit_rows(features, np.where(SPLIT_IDS == TRAINING, features[:, 1] == 1, labels))
    assert fit.rule_lists[1].table["antecedent"][0].as_py() == ["v2"]


def test_fit_rule_list_finds_rule_for_class_rarer_than_min_support():
    features, _ = generate_rows(compute_main_effect)
    labels = np.arange(ROW_COUNT) < 100  # 1/60 of the rows
    features[:, 0] = labels
    fit = fit_rows(features, labels, max_length=2, min_support=Fraction(1, 20))
    assert fit.selected_list.table["antecedent"][0].as_py() == ["v1"]


def test_fit_rule_list_omits_length_that_exceeds_max_itemsets():
    fit = fit_rows(*generate_rows(compute_main_effect), max_length=4, max_itemsets=100)
    assert fit.validation_curve["length"].to_pylist() == [0, 1, 2]


def test_fit_rule_list_raises_when_every_length_exceeds_max_itemsets():
    with pytest.raises(TooManyItemsetsError, match=r"would exceed max_itemsets \(3\).*`bins`"):
        fit_rows(*generate_rows(compute_main_effect), max_itemsets=3)


@pytest.mark.parametrize("probability", [0, 1])
def test_fit_rule_list_raises_when_target_is_constant(probability):
    with pytest.raises(CoboughtError, match="same in every training row"):
        fit_rows(*generate_rows(lambda features: probability))


def test_fit_rule_list_raises_when_validation_split_is_empty():
    with pytest.raises(CoboughtError, match="validation split is empty"):
        fit_rows(*generate_rows(compute_main_effect), split_ids=np.full(ROW_COUNT, TRAINING))


def build_rule_list(antecedents, probabilities):
    columns = {
        "position": np.arange(len(antecedents)) + 1,
        "antecedent": pa.array(antecedents, pa.list_(pa.string())),
        "probability": probabilities,
    }
    return RuleList.from_table(pa.table(columns))


def compute_example_curve(row_count):
    """Compare the predictions 0.5 and 0.8 on rows of which three quarters are positive."""
    rule_lists = [build_rule_list([[]], [0.5]), build_rule_list([["v1"], []], [0.8, 0.5])]
    features = build_v1_features(np.ones(row_count))
    labels = np.resize([True, True, True, False], row_count)
    validation = build_dataset(features, labels, np.full(row_count, VALIDATION))
    return compute_validation_curve(validation, rule_lists).to_pydict()


def test_compute_validation_curve_matches_worked_example():
    # The first list's loss is ln 2 = 0.6931 in each row. The second's is 0.2231 in three rows and
    # 1.6094 in one: the mean is 0.5697, the standard deviation 0.6931, the standard error 0.3466.
    curve = compute_example_curve(row_count=4)
    assert curve["log_loss"] == pytest.approx([0.6931, 0.5697], abs=1e-4)
    assert curve["log_loss_se"] == pytest.approx([0, 0.3466], abs=1e-4)
    assert curve["excess_se"] == pytest.approx([0.3466, 0], abs=1e-4)


# The first list's excess loss is 0.123. Its standard error is 0.347 on 4 rows, and 0.030 on 400.
@pytest.mark.parametrize(("row_count", "expected"), [(4, [True, False]), (400, [False, True])])
def test_compute_validation_curve_applies_one_standard_error_rule(row_count, expected):
    assert compute_example_curve(row_count)["chosen"] == expected
