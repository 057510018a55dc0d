"""Resolve the layout: what one input row is, and which of its columns hold items."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import types as T

from cobought._messages import OPTION, format_list
from cobought.exceptions import CoboughtError
from cobought.io.column_names import match_item_columns, normalize_column_name
from cobought.io.input_table import InputTable
from cobought.io.layout_hints import build_unknown_table_layout_error
from cobought.preprocessing.config import LayoutConfig

_SCALAR_TYPES = (
    T.StringType,
    T.NumericType,
    T.BooleanType,
    T.BinaryType,
    T.DateType,
    T.TimestampType,
    T.TimestampNTZType,
)
_PANDAS_INDEX_COLUMN = "__index_level_0__"
_GLOB_CHARACTER = re.compile(r"[*?\[]")
_MAX_LISTED_COLUMNS = 30


def resolve_layout(
    table: InputTable, requested: LayoutConfig, reserved_columns: Sequence[str]
) -> tuple[InputTable, LayoutConfig]:
    """Complete the layout from the input's schema, where that is unambiguous.

    Parameters
    ----------
    table : InputTable
        The opened input.
    requested : LayoutConfig
        The layout as far as the options define it.
    reserved_columns : sequence of str
        Columns that other options use, and that therefore hold no items.

    Returns
    -------
    table : InputTable
        The input, with the layout's columns spelled as in `requested`.
    layout : LayoutConfig
        The layout, with its name set.

    Raises
    ------
    CoboughtError
        If the layout is ambiguous, or a column that it needs is missing.
    """
    if table.is_ragged:
        return table, LayoutConfig("ragged", table.generated_id_columns, items_col="items")
    input_columns = table.columns
    layout = replace(
        requested,
        name=_infer_layout_name(requested),
        basket_cols=requested.basket_cols or table.generated_id_columns,
        ignore_cols=tuple(
            _resolve_column_number(name, input_columns) for name in requested.ignore_cols
        ),
    )
    table = table.with_requested_names(
        {
            OPTION.basket_col: layout.basket_cols,
            OPTION.item_col: [layout.item_col],
            OPTION.ignore_cols: layout.ignore_cols,
        }
    )
    unassigned_columns = _list_unassigned_columns(table, layout, reserved_columns)
    if layout.name in (None, "list") and not layout.items_col:
        items_col = _infer_items_column(table, unassigned_columns)
        return table, replace(layout, name="list", items_col=items_col)
    if layout.name == "long" and not (layout.basket_cols and layout.item_col):
        missing_option = OPTION.item_col if layout.basket_cols else OPTION.basket_col
        raise CoboughtError(
            f"the long layout needs {missing_option}, "
            f"from {format_list(input_columns, _MAX_LISTED_COLUMNS)}."
        )
    if layout.name in ("wide", "ragged") and not unassigned_columns:
        raise CoboughtError(
            f"no column of {table.name} is left for items. Check {OPTION.ignore_cols}."
        )
    return table, layout


def resolve_item_columns(
    table: InputTable, layout: LayoutConfig, reserved_columns: Sequence[str]
) -> list[str]:
    """List the columns that hold items. Raises `CoboughtError` if `items_col` matches none."""
    if layout.name == "long":
        return [str(layout.item_col)]
    unassigned_columns = _list_unassigned_columns(table, layout, reserved_columns)
    items_col = layout.items_col
    if layout.name == "wide" or not items_col:
        return unassigned_columns
    is_glob = not table.has_column(items_col) and _GLOB_CHARACTER.search(items_col)
    item_columns = match_item_columns(items_col, unassigned_columns if is_glob else table.columns)
    if not item_columns:
        # This raises the usual error for a missing column, which lists the available ones.
        table.with_requested_names({OPTION.items_col: [items_col]})
    return item_columns


def is_field_path(path: str, column_name: str) -> bool:
    """Whether `path` names a field inside the column, as ``lines.sku`` does inside ``lines``."""
    return normalize_column_name(path).startswith(f"{normalize_column_name(column_name)}.")


def is_scalar_array(data_type: T.DataType) -> bool:
    return isinstance(data_type, T.ArrayType) and isinstance(data_type.elementType, _SCALAR_TYPES)


def check_scalar_columns(table: InputTable, column_names: Sequence[str], hint: str) -> None:
    """Raise a `CoboughtError` that ends with `hint` if a column's type is not scalar."""
    for name in column_names:
        data_type = table.get_type(name)
        if not isinstance(data_type, _SCALAR_TYPES):
            raise CoboughtError(
                f'column "{name}" is {data_type.simpleString()}, not a scalar type. {hint}'
            )


def _infer_layout_name(layout: LayoutConfig) -> str | None:
    if layout.name:
        return layout.name
    if layout.item_col:
        return "long"
    return "list" if layout.items_col else None


def _resolve_column_number(name: str, column_names: Sequence[str]) -> str:
    """Interpret `name` as a column number, from 1, unless a column has that name."""
    if name not in column_names and name.isdecimal() and 0 < int(name) <= len(column_names):
        return column_names[int(name) - 1]
    return name


def _list_unassigned_columns(
    table: InputTable, layout: LayoutConfig, reserved_columns: Sequence[str]
) -> list[str]:
    assigned = {*layout.basket_cols, *layout.ignore_cols, *reserved_columns, _PANDAS_INDEX_COLUMN}
    return [name for name in table.columns if name not in assigned]


def _infer_items_column(table: InputTable, candidates: Sequence[str]) -> str:
    array_columns = [name for name in candidates if is_scalar_array(table.get_type(name))]
    if table.generated_id_columns:  # the reader built these rows itself, one per basket
        return (array_columns or candidates)[0]
    has_struct_array = "array<struct" in str(table.frame.dtypes)
    if len(array_columns) == 1 and not has_struct_array:
        return array_columns[0]
    raise build_unknown_table_layout_error(table)
