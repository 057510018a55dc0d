"""Fit a `ColumnEncoding` to each column of a wide table.

A text column is a category. A numeric column is either a quantity, whose positive values mean that
an item is present, or a number, which is binned. Heuristics on its distribution decide which.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import types as T

from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.column_names import find_columns_by_role, find_numbered_columns
from cobought.io.input_table import InputTable
from cobought.io.layout_hints import has_item_lists, is_boolean_column
from cobought.io.text.values import ColumnProfile, ValueFormat, parse_column, profile_columns
from cobought.preprocessing.config import ColumnEncoding, DiscretizationConfig
from cobought.preprocessing.quantiles import QuantileSketch, compute_bin_edges, sketch_columns

# A text column with a smaller, nonzero share of non-numeric cells is a damaged numeric column.
MAX_INVALID_NUMBER_SHARE = 0.5
MIN_ID_SAMPLE_SIZE = 3  # fewer distinct values are no evidence of an id

# Sparsity is a column's share of zero or missing values.
MAX_QUANTITY = 20
MIN_QUANTITY_SPARSITY = 1 / 3
# A basket matrix has a column of quantities for each item.
MIN_MATRIX_SPARSE_COLUMNS = 2
MIN_MATRIX_SPARSE_COLUMN_SHARE = 0.8
MIN_MATRIX_MEDIAN_SPARSITY = 1 / 4
MIN_MATRIX_INTEGER_SPARSITY = 0.1


def with_numeric_columns(table: InputTable, column_names: Sequence[str]) -> InputTable:
    """Parse the columns of a text file whose cells are all numbers or all booleans.

    Parameters
    ----------
    table : InputTable
        The input. It is returned unchanged unless it is delimited text.
    column_names : sequence of str
        The columns to examine, in one pass over the input.

    Returns
    -------
    InputTable
        The input, with numeric or boolean types for the columns that could be parsed.

    Raises
    ------
    CoboughtError
        If most but not all of a column's cells are numbers, or its decimal mark is ambiguous.
    """
    if not table.is_text:
        return table
    text_columns = [name for name in column_names if table.get_type(name) == T.StringType()]
    if not text_columns:
        return table
    profiles, _ = profile_columns(table.frame, [to_column(name) for name in text_columns])
    columns = {name: to_column(name) for name in table.frame.columns}
    for name, profile in zip(text_columns, profiles, strict=True):
        columns[name] = _parse_if_numeric(name, profile, table.value_format)
    selected = [columns[name].alias(name) for name in table.frame.columns]
    return replace(table, frame=table.frame.select(*selected))


def fit_encodings(
    table: InputTable,
    training_rows: DataFrame,
    column_names: Sequence[str],
    binning: DiscretizationConfig,
) -> tuple[dict[str, ColumnEncoding], list[str]]:
    """Choose each column's encoding method, and fit its bin edges.

    Parameters
    ----------
    table : InputTable
        The input. Its first rows are examined for ids and indicator columns.
    training_rows : DataFrame
        The rows of `table` whose numeric distributions are used.
    column_names : sequence of str
        The candidate item columns.
    binning : DiscretizationConfig
        The user's options, which override the heuristics.

    Returns
    -------
    encodings : dict of str to ColumnEncoding
        An encoding for each column that is not an id.
    id_columns : list of str
        The columns that only identify rows, and give no items.

    Raises
    ------
    CoboughtError
        If the cells hold item names, so that the layout is not wide.
    """
    configured_columns = [*binning.column_kinds, *binning.edges]
    sample = table.get_sample_rows(column_names)
    sample = sample.drop(columns=configured_columns, errors="ignore").fillna("")
    id_columns = _find_id_columns(sample, column_names[0])
    sample = sample.drop(columns=id_columns)
    column_names = [name for name in column_names if name not in id_columns]
    text_columns = [name for name in sample if isinstance(table.get_type(name), T.StringType)]
    _check_wide_layout(table.name, sample, text_columns)

    methods = dict(binning.column_kinds)
    has_only_indicators = len(column_names) > 1 and all(
        is_boolean_column(sample[name]) for name in sample
    )
    if has_only_indicators and (len(text_columns) > 1 or binning.column_kinds):
        methods |= dict.fromkeys(text_columns, "quantity")
    numeric_columns = [
        name for name in column_names if _is_numeric(table.get_type(name), methods.get(name))
    ]
    sketches = sketch_columns(training_rows, numeric_columns)
    is_basket_matrix = _is_basket_matrix(sketches.values(), len(column_names))

    encodings = {}
    for name in column_names:
        if name in binning.edges:
            encodings[name] = ColumnEncoding("number", sorted(set(binning.edges[name])))
        elif name not in sketches:
            encodings[name] = ColumnEncoding("category")
        elif methods.get(name, infer_method(sketches[name], is_basket_matrix)) == "quantity":
            encodings[name] = ColumnEncoding("quantity")
        else:
            edges = compute_bin_edges(sketches[name], binning.bins)
            encodings[name] = ColumnEncoding("number", edges)
    return encodings, id_columns


def infer_method(sketch: QuantileSketch, is_basket_matrix: bool) -> str:
    """Infer whether a numeric column is a "quantity" or a "number"."""
    values = sketch.values
    is_integral = bool((values == np.floor(values)).all())
    if is_basket_matrix:
        # A dense column, such as an age beside one-hot columns, is not a quantity even here.
        min_sparsity = MIN_MATRIX_INTEGER_SPARSITY if is_integral else MIN_QUANTITY_SPARSITY
        if sketch.sparsity >= min_sparsity:
            return "quantity"
    if not is_integral or values.min(initial=0) < 0:
        return "number"
    largest_value = values.max(initial=0)
    is_binary = largest_value <= 1
    is_sparse_count = largest_value <= MAX_QUANTITY and sketch.sparsity >= MIN_QUANTITY_SPARSITY
    return "quantity" if is_binary or is_sparse_count else "number"


def _parse_if_numeric(name: str, profile: ColumnProfile, value_format: ValueFormat) -> Column:
    """The column parsed as numbers or as true and false, if all cells allow it, else unchanged."""
    cell_format = (
        None if profile.has_leading_zeros else profile.select_format("number", value_format, name)
    )
    if not cell_format and not profile.failure_counts["true"]:
        cell_format = "true"
    if cell_format and profile.cell_count:
        return parse_column(to_column(name), cell_format)

    invalid_cell, invalid_share = profile.get_parse_failure("number")
    is_mostly_numeric = 0 < invalid_share < MAX_INVALID_NUMBER_SHARE
    holds_ids = (
        profile.has_leading_zeros or invalid_cell.isdigit()
    )  # leading zeros, or too many digits
    holds_indicators = not profile.failure_counts["yes"]
    if is_mostly_numeric and not holds_ids and not holds_indicators:
        as_category = OPTION.column_kinds(f"{name}=category")
        raise CoboughtError(
            f'column "{name}" holds numbers, but also "{invalid_cell}". Correct that value, or '
            f"add {as_category} or {OPTION.ignore_cols(name)}."
        )
    return to_column(name)


def _find_id_columns(sample: pd.DataFrame, first_column: str) -> list[str]:
    """The columns of unique values that are named like an id, or label a basket matrix's rows."""
    if len(sample) < MIN_ID_SAMPLE_SIZE:
        return []
    unique_columns = [name for name in sample if sample[name].is_unique]
    id_columns = [
        *find_columns_by_role("row", unique_columns),
        *find_columns_by_role("basket", unique_columns),
    ]
    if first_column in unique_columns and _is_row_label(sample, first_column):
        id_columns.append(first_column)
    id_columns = list(dict.fromkeys(id_columns))
    leaves_item_columns = len(id_columns) < len(sample.columns)
    return id_columns if leaves_item_columns else []


def _is_row_label(sample: pd.DataFrame, first_column: str) -> bool:
    """Whether the first column is a row counter or text, and all others are indicators."""
    if not all(is_boolean_column(sample[name]) for name in sample.columns[1:]):
        return False
    increments = pd.to_numeric(sample[first_column], errors="coerce").diff()[1:]
    return bool((increments == 1).all() or increments.isna().all())


def _check_wide_layout(input_name: str, sample: pd.DataFrame, text_columns: Sequence[str]) -> None:
    """Reject numbered columns such as "Item 1" and "Item 2" whose cells are item names."""
    prefix, numbered_columns = find_numbered_columns(text_columns)
    is_item_prefix = find_columns_by_role("item", [prefix]) or find_columns_by_role("row", [prefix])
    if is_item_prefix and has_item_lists(sample[numbered_columns]):
        pattern = f"{prefix or '[0-9]'}*"
        raise CoboughtError(
            f"the columns {numbered_columns[0]} to {numbered_columns[-1]} of {input_name} hold "
            f"items, so the layout is not wide. Try: {OPTION.items_col(pattern)}"
        )


def _is_numeric(data_type: T.DataType, method: str | None) -> bool:
    if method is not None:
        return method != "category"
    return isinstance(data_type, T.NumericType | T.BooleanType)


def _is_basket_matrix(sketches: Collection[QuantileSketch], column_count: int) -> bool:
    """Whether nearly every column is sparse, so that any positive number is a quantity."""
    sparsities = [sketch.sparsity for sketch in sketches if sketch.sparsity > 0]
    required_count = max(MIN_MATRIX_SPARSE_COLUMNS, MIN_MATRIX_SPARSE_COLUMN_SHARE * column_count)
    if len(sparsities) < required_count:
        return False
    return bool(np.median(sparsities) >= MIN_MATRIX_MEDIAN_SPARSITY)
