"""The display of numbers, items and segments."""

import pytest

from cobought.reporting.formatting import (
    format_items,
    format_number,
    format_rule_sides,
    format_segment,
    list_side_headers,
    truncate_middle,
)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, "-"),
        (float("nan"), "-"),
        (0.126, "0.13"),
        (99.5, "99.50"),
        (100, "100"),
        (-12345.6, "-12,346"),
        (float("inf"), "inf"),
    ],
)
def test_format_number_omits_decimals_from_100(value, expected):
    assert format_number(value) == expected


def test_format_number_uses_decimal_count():
    assert format_number(2.46, decimal_count=1) == "2.5"


def test_format_items_falls_back_to_id():
    assert format_items([1, 2], {"1": "tea"}) == "tea + 2"


def test_format_segment_distinguishes_null_empty_and_zero():
    row = {"store": None, "aisle": "", "week": 0}
    assert format_segment(row, ["store", "aisle", "week"]) == 'NULL / "" / 0'


@pytest.mark.parametrize(
    ("segment_by", "expected"),
    [
        ([], {"if": "tea + b", "then": "c"}),
        (["store", "week"], {"store / week": "north / 3", "if": "tea + b", "then": "c"}),
    ],
)
def test_format_rule_sides_matches_side_headers(segment_by, expected):
    rule = {"store": "north", "week": 3, "antecedent": ["a", "b"], "consequent": ["c"]}
    cells = format_rule_sides(rule, segment_by, {"a": "tea"})
    assert dict(zip(list_side_headers(segment_by), cells, strict=True)) == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("abcdefghi", "abcdefghi"), ("abcdefghij", "abcde…hij")]
)
def test_truncate_middle_keeps_both_ends_within_max_length(text, expected):
    assert truncate_middle(text, max_length=9) == expected
