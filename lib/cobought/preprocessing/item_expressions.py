"""Build the Spark expression for a row's items, in the long, list and ragged layouts."""

import re
from collections.abc import Sequence

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from cobought._execution.sql import quote_identifier, to_column
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.column_names import normalize_column_name
from cobought.io.input_table import InputTable
from cobought.io.layout_hints import choose_item_field
from cobought.preprocessing.config import LayoutConfig
from cobought.preprocessing.layouts import check_scalar_columns, is_field_path, is_scalar_array

_MAX_TYPE_NAME_LENGTH = 200
_LONG_LAYOUT_OPTIONS = f"{OPTION.basket_col} and {OPTION.item_col}"

# Regular expressions for Spark, on list literals such as [a, b], {a,b} and ['a', "b"].
_BRACKETED_LIST = r"^\[([^\[\]]*)\]$|^\{([^{}]*)\}$"
_LIST_ELEMENT = r"""'[^']*'|"(?:[^"\\]|\\.)*"|[^,\s][^,]*"""
_OUTER_QUOTE_OR_ESCAPE = r"""^['"]|['"]$|\\(["\\])"""
_OPENING_QUOTE = r"""(^|,\s*)['"]"""
_UNICODE_ESCAPE = r"\\u"


def build_items_column(
    table: InputTable, layout: LayoutConfig, item_columns: Sequence[str]
) -> Column:
    """Build the expression that selects each row's items.

    Parameters
    ----------
    table : InputTable
        The input rows.
    layout : LayoutConfig
        A resolved layout other than "wide".
    item_columns : sequence of str
        The columns that hold items.

    Returns
    -------
    Column
        One item in the long layout, and otherwise an array of items.

    Raises
    ------
    CoboughtError
        If a column's type does not suit the layout.
    """
    first_column = item_columns[0]
    if layout.name == "long":
        check_scalar_columns(table, item_columns, f"For a list, use {OPTION.items_col}.")
        return to_column(first_column)
    items_col = layout.items_col or ""
    is_column_name = normalize_column_name(items_col) == normalize_column_name(first_column)
    if is_column_name or is_field_path(items_col, first_column):
        return _select_list_column(table, layout, first_column)
    items = _combine_cells(table, item_columns, layout.item_separator)
    if layout.name == "ragged":  # an empty row is not a basket
        return F.when(F.size(items) > 0, items)
    return items


def _select_list_column(table: InputTable, layout: LayoutConfig, column_name: str) -> Column:
    """Select the array or delimited text that `items_col` names: a column, or a field in it."""
    field_path = str(layout.items_col).strip()[len(column_name.strip()) :]
    field_names = [name for name in field_path.split(".") if name]
    items = F.expr(".".join(map(quote_identifier, [column_name, *field_names])))
    try:
        data_type = table.frame.select(items).schema[0].dataType
    except Exception:
        raise CoboughtError(
            f'column "{column_name}" is {_format_type(table.get_type(column_name))}, '
            f'with no "{layout.items_col}". Check {OPTION.items_col}.'
        ) from None
    if is_scalar_array(data_type):
        return items
    if isinstance(data_type, T.StringType):
        return _parse_text_column(table, items, column_name, layout.item_separator)
    hint = f"For a row per item, use {_LONG_LAYOUT_OPTIONS}."
    if isinstance(data_type, T.ArrayType) and isinstance(data_type.elementType, T.StructType):
        suggested_path = f"{layout.items_col}.{choose_item_field(data_type.elementType.names)}"
        hint = f"Name one of its fields, as {OPTION.items_col(suggested_path)}"
    raise CoboughtError(
        f'column "{column_name}" is {_format_type(data_type)}, but {OPTION.items_col} needs an '
        f"array of scalar values, or text. {hint}"
    )


def _format_type(data_type: T.DataType) -> str:
    return data_type.simpleString()[:_MAX_TYPE_NAME_LENGTH]


def _combine_cells(table: InputTable, column_names: Sequence[str], separator: str | None) -> Column:
    """An array of the non-empty cells of several columns, each split at `separator` if given."""
    check_scalar_columns(table, column_names, f"Check {OPTION.ignore_cols}.")
    item_type = _choose_item_type({table.get_type(name) for name in column_names})
    cells = F.array(*(to_column(name).cast(item_type) for name in column_names))
    cells = F.filter(cells, lambda cell: cell.cast("string") != "")
    if separator:
        return _split_text(F.array_join(cells, separator), separator)
    return cells


def _choose_item_type(column_types: set[T.DataType]) -> T.DataType:
    if len(column_types) == 1:
        return next(iter(column_types))
    # pandas converts an integer column to floats when it pads short rows with NaN.
    is_numeric = all(isinstance(data_type, T.NumericType) for data_type in column_types)
    if is_numeric and T.LongType() in column_types:
        return T.LongType()
    return T.StringType()


def _parse_text_column(
    table: InputTable, text: Column, column_name: str, separator: str | None
) -> Column:
    if not separator:
        raise CoboughtError(
            f'column "{column_name}" is text. Add {OPTION.item_separator} to split it into items '
            f"or, for a row per item, use {_LONG_LAYOUT_OPTIONS}."
        )
    if not table.is_text:
        return _split_text(text, separator)
    # A text file does not distinguish null from "", so an empty cell is an empty basket.
    text = F.coalesce(text, F.lit(""))
    if separator.strip() == ",":
        return _parse_list_literal(text)
    return _split_text(text, separator)


def _parse_list_literal(text: Column) -> Column:
    """Split at commas. Python, Spark, R and Postgres exports can add brackets and quotes."""
    content = F.regexp_replace(text, _BRACKETED_LIST, "$1$2")
    elements = F.regexp_extract_all(content, F.lit(_LIST_ELEMENT), 0)
    unquoted_elements = F.transform(
        elements, lambda element: F.regexp_replace(element, _OUTER_QUOTE_OR_ESCAPE, "$1")
    )
    json_elements = F.from_json(F.concat(F.lit("["), content, F.lit("]")), "array<string>")
    return F.coalesce(
        F.when(content.rlike(_UNICODE_ESCAPE), json_elements),
        F.when(content.rlike(_OPENING_QUOTE), unquoted_elements),
        _split_text(content, ","),
    )


def _split_text(text: Column, separator: str) -> Column:
    """Split at a literal separator, and drop empty elements."""
    escaped_separator = re.sub(r"([^\w\s])", r"\\\1", separator)
    return F.array_remove(F.split(text, escaped_separator), "")
