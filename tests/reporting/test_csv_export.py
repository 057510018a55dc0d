"""No text in a CSV export is evaluated as a formula, and all other values are preserved."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cobought.reporting.csv_export import encode_csv

pytestmark = pytest.mark.core
FORMULA_SIGNS = "=+-@\uff1d\uff0b\uff0d\uff20"


def export_csv(columns, delimiter=","):
    text = encode_csv(pd.DataFrame(columns)).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((f"{sign}A1", f"'{sign}A1") for sign in FORMULA_SIGNS),
        ("  =1", "'  =1"),
        ("-1+1", "'-1+1"),
        ("\tx", "'\tx"),
        ("y;=1+1", "y;'=1+1"),
        ("y\t=1+1", "y\t'=1+1"),
        ("y\n=1+1", "y\n'=1+1"),
        ("y\r=1+1", "y\r'=1+1"),
        ("y\r\n=1+1", "y\r\n'=1+1"),
        ('y;"=1+1', "y;'\"=1+1"),
        ("y; \uff1d1", "y;' \uff1d1"),
        ("=1;@a;-2", "'=1;'@a;'-2"),
    ],
)
def test_encode_csv_escapes_formulas_in_cells_and_headers(text, expected):
    assert export_csv({text: [text]}) == [[expected], [expected]]


@pytest.mark.parametrize(
    "text", ["-5", "-1.25", "tea", "a-b", "a=b", "a@b.example", "a; b", "a, -b", '5" nail', "a\rb"]
)
def test_encode_csv_preserves_negative_numbers_and_ordinary_text(text):
    assert export_csv({text: [text]}) == [[text], [text]]


def test_encode_csv_preserves_numeric_columns():
    assert export_csv({"count": [-3], "leverage": [-0.5]})[1] == ["-3", "-0.5"]


def test_encode_csv_preserves_integers_in_column_with_nulls():
    assert export_csv({"count": pd.Series([3, None], dtype=object)}) == [["count"], ["3"], [""]]


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@given(texts=st.lists(st.text(FORMULA_SIGNS + 'a ,;"\t\r\n', max_size=8), min_size=4, max_size=4))
def test_encode_csv_writes_no_formula_cell_with_any_delimiter(delimiter, texts):
    header, first_cell, second_cell, third_cell = texts
    rows = export_csv({header: [first_cell, second_cell], "last": [third_cell, "a"]}, delimiter)
    cells = [cell.lstrip() for row in rows for cell in row]
    assert [cell for cell in cells if cell.startswith(tuple(FORMULA_SIGNS))] == []
