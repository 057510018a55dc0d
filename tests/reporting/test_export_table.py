"""The conversion of an output table to the columns of a spreadsheet."""

import pyarrow as pa

from cobought.reporting.export_table import prepare_export_table
from cobought.storage.metadata import RunMetadata

LABELS = pa.table({"item": ["1", "2"], "label": ["tea", "jam"]})


def prepare_columns(columns, labels=None, segment_by=(), id_columns=()):
    metadata = RunMetadata(job="mine", segment_by=segment_by)
    return prepare_export_table(pa.table(columns), metadata, id_columns, labels).to_dict("list")


def test_prepare_export_table_joins_labels_and_adds_ids():
    columns = prepare_columns({"antecedent": [[1, 2], [3]]}, LABELS)
    assert columns == {"antecedent": ["tea + jam", "3"], "antecedent_ids": ["1 + 2", "3"]}


def test_prepare_export_table_adds_label_after_item():
    assert prepare_columns({"item": [2]}, LABELS) == {"item": ["2"], "label": ["jam"]}


def test_prepare_export_table_converts_integers_of_16_digits_to_text():
    columns = prepare_columns({"short": [999_999_999_999_999], "long": [-1_000_000_000_000_000]})
    assert columns == {"short": [999_999_999_999_999], "long": ["-1000000000000000"]}


def test_prepare_export_table_omits_null_columns():
    assert prepare_columns({"n": [5], "cosine": pa.nulls(1, pa.float64())}) == {"n": [5]}


def test_prepare_export_table_moves_segment_and_main_columns_first():
    columns = prepare_columns({"n": [5], "lift": [2.0], "store": [1]}, segment_by=("store",))
    assert list(columns) == ["store", "lift", "n"]


def test_prepare_export_table_keeps_order_with_id_columns():
    columns = prepare_columns({"receipt": [9], "rank": [1]}, id_columns=("receipt",))
    assert list(columns) == ["receipt", "rank"]
