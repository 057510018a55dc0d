"""Convert an output table to columns that a spreadsheet shows without loss."""

import re
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import (
    apply_labels,
    flatten_lists,
    join_item_names,
    to_contiguous_array,
)
from cobought.storage.metadata import RunMetadata

_LEADING_COLUMNS = (
    "rank",
    "antecedent",
    "consequent",
    "label_a",
    "label_b",
    "group_a",
    "group_b",
    "n_both",
    "n_customers",
    "extra_value",
    "value_a",
    "value_b",
    "confidence_ab",
    "confidence_ba",
    "lift",
    "beyond_basket_size",
    "significant",
)
_ID_COLUMN_NAME = re.compile(r"rule_id|item(_[ab])?")
_EXACT_INTEGER_LIMIT = 10**15  # a spreadsheet keeps 15 significant digits
_CELL_TYPES = (pa.float64(), pa.float32(), pa.bool_(), pa.string())


def prepare_export_table(
    rows: pa.Table, metadata: RunMetadata, id_columns: Sequence[str], labels: pa.Table | None
) -> pd.DataFrame:
    """Join arrays of items into text, convert ids to text, and put the main columns first.

    Parameters
    ----------
    rows : Table
        Rows of an output table.
    metadata : RunMetadata
        The metadata of their run. Its segment and basket columns are treated as ids.
    id_columns : sequence of str
        The input columns that lead each row. If there are any, no column is moved.
    labels : Table or None
        The text columns `item` and `label`. With labels, an array column shows the labels and is
        followed by `<name>_ids`, and the column `item` is followed by `label`.

    Returns
    -------
    DataFrame
        The same rows. A column that the run did not compute, and so is all NULL, is omitted.
    """
    key_columns = {*metadata.segment_by, *id_columns}
    if metadata.preprocessing:
        key_columns.update(metadata.preprocessing.layout.basket_cols)

    columns: dict[str, pa.Array] = {}
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        values = to_contiguous_array(column)
        is_id = name in key_columns or _ID_COLUMN_NAME.fullmatch(name)
        if pa.types.is_list(values.type):
            columns |= _convert_item_lists(name, values, labels)
        elif is_id or not _fits_in_cells(values):
            columns |= _convert_to_text(name, values, labels)
        elif not _is_all_null(values):
            columns[name] = values

    if not id_columns:
        columns = _move_to_front(columns, [*metadata.segment_by, *_LEADING_COLUMNS])
    return pa.table(columns).to_pandas(integer_object_nulls=True)


def _convert_item_lists(
    name: str, item_lists: pa.Array, labels: pa.Table | None
) -> dict[str, pa.Array]:
    lengths, items = flatten_lists(item_lists)
    item_ids = items.cast(pa.string())
    columns = {name: join_item_names(lengths, apply_labels(item_ids, labels))}
    if labels is not None:
        columns[f"{name}_ids"] = join_item_names(lengths, item_ids)
    return columns


def _convert_to_text(name: str, values: pa.Array, labels: pa.Table | None) -> dict[str, pa.Array]:
    texts = values.cast(pa.string())
    columns = {name: texts}
    if name == "item" and labels is not None:
        columns["label"] = apply_labels(texts, labels)
    return columns


def _fits_in_cells(values: pa.Array) -> bool:
    """Whether a spreadsheet stores these values without changing them."""
    if pa.types.is_integer(values.type):
        max_magnitude = pc.max(pc.abs(values)).as_py() or 0
        return max_magnitude < _EXACT_INTEGER_LIMIT
    return values.type in _CELL_TYPES


def _is_all_null(values: pa.Array) -> bool:
    return len(values) > 0 and values.null_count == len(values)


def _move_to_front(columns: dict[str, pa.Array], names: Sequence[str]) -> dict[str, pa.Array]:
    leading_columns = {name: columns[name] for name in names if name in columns}
    return leading_columns | columns
