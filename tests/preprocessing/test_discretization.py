"""Tests of choosing an encoding for each column of a wide table."""

import numpy as np
import pandas as pd
import pytest

import cobought
from cobought.preprocessing.discretization import infer_method
from cobought.preprocessing.quantiles import build_sketch
from support.results import get_itemset_counts


@pytest.mark.parametrize(
    ("values", "is_basket_matrix", "expected"),
    [
        pytest.param([1, 1, 1, 0], False, "quantity", id="binary"),
        pytest.param([0, 0, 3, 20], False, "quantity", id="sparse small counts"),
        pytest.param([0, 0, 3, 21], False, "number", id="sparse large counts"),
        pytest.param([0, 1, 2, 3], False, "number", id="dense counts"),
        pytest.param([0, 0, -1, 1], False, "number", id="negative"),
        pytest.param([0, 0, 0.5, 1], False, "number", id="fractional"),
        pytest.param([0, 1, 2, 300], True, "quantity", id="counts in a matrix"),
        pytest.param([0, 0, 0.5, 1], True, "quantity", id="weights in a matrix"),
        pytest.param([20, 30, 40, 50], True, "number", id="dense column in a matrix"),
    ],
)
def test_infer_method_distinguishes_quantities_from_numbers(values, is_basket_matrix, expected):
    sketch = build_sketch(np.array(values, float), np.ones(len(values)), missing_count=0)
    assert infer_method(sketch, is_basket_matrix) == expected


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        pytest.param(
            {"age": [None, 20, 30, 40, 50], "pulse": [60, 70, 80, 90, None]},
            {"bins": 2},
            {"age<40": 2, "age>=40": 2, "pulse<80": 2, "pulse>=80": 2},
            id="numbers with missing values",
        ),
        pytest.param(
            {"a": [120, 0, 3, 1], "b": [0, 1, 1, 40]}, {}, {"a": 3, "b": 3}, id="basket matrix"
        ),
        pytest.param(
            {"a": [True, False, True, True], "age": [20, 30, 40, 50]},
            {"bins": 2},
            {"a": 3, "age<40": 2, "age>=40": 2},
            id="boolean and number",
        ),
        pytest.param(
            {"zip": [10, 10, 20, 20], "age": [20, 30, 40, 50]},
            {"column_kinds": "zip=category", "bin_edges": "age=25"},
            {"zip=10": 2, "zip=20": 2, "age<25": 1, "age>=25": 3},
            id="configured by options",
        ),
    ],
)
def test_mine_encodes_wide_columns_by_their_values(spark, columns, options, expected):
    result = cobought.mine(
        pd.DataFrame(columns), layout="wide", min_count=1, max_length=1, **options
    )
    assert get_itemset_counts(result.itemsets) == {
        (item,): count for item, count in expected.items()
    }
