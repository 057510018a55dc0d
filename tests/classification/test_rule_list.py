"""Applying a stored rule list."""

import pyarrow as pa
import pytest

from cobought.classification.rule_list import RULE_LIST_SCHEMA, RuleList
from cobought.preprocessing.basket_block import ITEMS_COLUMN, pack_list_rows
from cobought.stats.losses import MisclassificationCosts

STORED_RULES = {  # not in order of position
    "position": [3, 1, 2],
    "antecedent": [[], ["a", "b"], ["a"]],
    "probability": [0.1, 0.9, 0.4],
    "n_rows": [50, 20, 30],
    "n_hits": [4, 19, 12],
}
ROWS = {"id": [10, 11, 12, 13], ITEMS_COLUMN: [["b", "a"], ["a", "unseen"], ["b"], []]}


@pytest.fixture
def rule_list():
    return RuleList.from_table(pa.table(STORED_RULES, RULE_LIST_SCHEMA))


@pytest.fixture
def block():
    return pack_list_rows(pa.table(ROWS))


def test_rule_count_excludes_default_rule(rule_list):
    assert rule_list.rule_count == 2


def test_base_rate_includes_rows_of_every_rule(rule_list):
    assert rule_list.base_rate == 0.35


def test_predict_probabilities_uses_first_matching_rule(rule_list, block):
    assert rule_list.predict_probabilities(block).tolist() == [0.9, 0.4, 0.1, 0.1]


def test_predict_rows_reports_attributes_and_matching_rule(rule_list, block):
    [predictions] = rule_list.predict_rows([block], MisclassificationCosts())
    assert predictions.to_pydict() == {
        "id": [10, 11, 12, 13],
        "probability": [0.9, 0.4, 0.1, 0.1],
        "prediction": [True, False, False, False],
        "position": [1, 2, 3, 3],
        "antecedent": [["a", "b"], ["a"], [], []],
    }


def test_predict_rows_takes_threshold_from_costs(rule_list, block):
    costs = MisclassificationCosts(false_positive=1, false_negative=3)  # the threshold is 0.25
    [predictions] = rule_list.predict_rows([block], costs)
    assert predictions["prediction"].to_pylist() == [True, True, False, False]
