"""Tests of the items that a wide table's columns give."""

import pyarrow as pa

from cobought._execution.arrow import build_list_array
from cobought.preprocessing.config import ColumnEncoding
from cobought.preprocessing.wide_layout import infer_encodings, list_redundant_pairs, pack_wide_rows

ENCODINGS = {
    "milk": ColumnEncoding("quantity", []),
    "city": ColumnEncoding("category", []),
    "age": ColumnEncoding("number", [30, 49.5]),
}
THRESHOLD_ENCODINGS = {"age": ColumnEncoding("thresholds", [30, 50])}


def encode_columns(columns, encodings):
    block = pack_wide_rows(pa.table(columns), encodings, [])
    return build_list_array(block.item_codes, block.items).to_pylist()


def test_from_wide_names_items_by_encoding():
    columns = {"milk": [2, 0, None], "city": ["Oslo", None, "NA"], "age": [29.0, 30.0, 50.0]}
    assert encode_columns(columns, ENCODINGS) == [
        ["milk", "city=Oslo", "age<30"],
        ["age=[30,49.5)"],
        ["city=NA", "age>=49.5"],
    ]


def test_from_wide_gives_an_item_per_threshold():
    assert encode_columns({"age": [29, 30, None]}, THRESHOLD_ENCODINGS) == [
        ["age<30", "age<50"],
        ["age>=30", "age<50"],
        [],
    ]


def test_list_redundant_pairs_pairs_thresholds_with_equal_operators():
    assert list_redundant_pairs(THRESHOLD_ENCODINGS).to_pylist() == [
        {"a": "age<30", "b": "age<50"},
        {"a": "age>=30", "b": "age>=50"},
    ]


def test_infer_encodings_recovers_encodings_from_item_names():
    items = ["milk", "city=Oslo", "age<30", "age=[30,49.5)"]
    assert infer_encodings(items, ["MILK", "city", "age", "unused"]) == ENCODINGS
