"""Matching of column names, and inference of roles from them."""

import pytest

from cobought.io.column_names import (
    find_columns_by_role,
    find_numbered_columns,
    find_referenced_columns,
    match_item_columns,
)


@pytest.mark.parametrize(
    ("role", "expected"),
    [("basket", ["Invoice No."]), ("item", ["StockCode"]), ("customer", ["customer_id"])],
)
def test_find_columns_by_role_ignores_case_and_punctuation(role, expected):
    names = ["Invoice No.", "StockCode", "customer_id", "customer_age"]
    assert find_columns_by_role(role, names) == expected


def test_find_numbered_columns_returns_longest_series():
    names = ["q1", "q2", "Item 1", "Item 2", "Item 3", "total"]
    assert find_numbered_columns(names) == ("Item ", ["Item 1", "Item 2", "Item 3"])


@pytest.mark.parametrize("names", [[], ["store"], ["Item 1", "q1"]])
def test_find_numbered_columns_requires_two_names(names):
    assert find_numbered_columns(names) == ("", [])


def test_find_referenced_columns_ignores_string_literals_and_partial_words():
    sql = "STORE = 'day' and unit_price > 1"
    assert find_referenced_columns(sql, ["store", "day", "price"]) == ["store"]


@pytest.mark.parametrize(
    ("items_col", "expected"),
    [
        (" LINES", ["lines"]),
        ("lines.sku", ["lines"]),
        ("item *", ["Item 1", "Item 2"]),
        ("a*", ["a*"]),
        ("absent", []),
    ],
)
def test_match_item_columns_tries_name_then_nested_field_then_pattern(items_col, expected):
    assert match_item_columns(items_col, ["lines", "Item 1", "Item 2", "a*", "ab"]) == expected
