"""Inspect an input's first rows, to suggest layout options or to reject those that contradict it.

The suggestions appear only in error messages. They are never applied automatically.
"""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Sequence

import pandas as pd
from pyspark.sql import types as T

from cobought._messages import OPTION, format_list, to_flag
from cobought.exceptions import CoboughtError
from cobought.io.column_names import (
    find_columns_by_role,
    find_numbered_columns,
    normalize_column_name,
)
from cobought.io.input_table import MAX_LISTED_COLUMNS, InputTable
from cobought.io.text.decoding import TextFormat
from cobought.io.text.parsing import HEADER_SEARCH_ROWS
from cobought.io.text.values import FALSE_TOKENS, MISSING_VALUE_TOKENS, TRUE_TOKENS

Rows = Sequence[Sequence[str]]
OptionValues = dict[str, str]  # values by option name; "" for an option that takes none
_HEADER_ROLES = ("basket", "item", "customer", "date", "quantity")
_MAX_UNNAMED_LONG_COLUMNS = 5  # in a wider table, only column names can indicate the long layout
_MIN_MEAN_LIST_LENGTH = 1.3  # for a column to be taken as delimited lists of items
_MIN_DISTINCT_ITEM_FRACTION = 0.95  # of the cells in each row of numbered item columns


def build_unknown_layout_error(
    input_name: str, rows: Rows, has_header: bool | None
) -> CoboughtError:
    """Build the error for a text file without a layout, with suggested command-line flags.

    `rows` may start with titles. If `has_header` is None, the header is detected.
    """
    description, options = _suggest_options(rows, has_header)
    return _build_suggestion_error(input_name, description, _format_flags(options))


def _suggest_options(rows: Rows, has_header: bool | None) -> tuple[str, OptionValues]:
    """Return a description of the columns, and the options that fit them."""
    rows = [row for row in rows if any(row)]
    header_index = _find_header_index(rows) if has_header is not False else None
    header_index = 0 if has_header else header_index
    width = max(map(len, rows))
    names = (
        [str(index + 1) for index in range(width)]
        if header_index is None
        else list(rows[header_index])
    )
    cells = pd.DataFrame(
        [row[: len(names)] for row in rows[0 if header_index is None else header_index + 1 :]]
    )
    cells = cells.reindex(columns=range(len(names))).fillna("").astype(str).set_axis(names, axis=1)
    cells = cells.loc[:, ~cells.columns.duplicated() & (cells.columns != "")]
    if header_index is not None:
        return (
            f"it has {format_list(cells.columns, MAX_LISTED_COLUMNS)}",
            _suggest_options_from_header(cells),
        )
    may_be_long = (cells != "").all(axis=None) and width <= _MAX_UNNAMED_LONG_COLUMNS
    if may_be_long and (options := _suggest_long_layout(cells)):
        return "it has no header", {"no_header": ""} | options
    options = {"layout": "ragged"} | ({"ignore_cols": "1"} if _has_leading_ids(rows) else {})
    if width == 1 and " " in "".join(row[0] for row in rows):
        options["item_separator"] = " "
    return "it has no header", options


def build_unknown_table_layout_error(table: InputTable) -> CoboughtError:
    """Build the error for a table without a layout, with suggested options."""
    names = table.columns
    candidates = []
    for name in names:
        data_type = table.get_type(name)
        if isinstance(data_type, T.ArrayType) and isinstance(data_type.elementType, T.StructType):
            candidates.append(f"{name}.{choose_item_field(data_type.elementType.names)}")
        elif isinstance(data_type, T.ArrayType):
            candidates.append(name)
    if candidates:
        best_candidate = max(
            candidates,
            key=lambda candidate: bool(find_columns_by_role("item", candidate.split(".")[:1])),
        )
        description = f"it has {format_list(names, MAX_LISTED_COLUMNS)}"
        options = {"items_col": best_candidate}
    else:
        sample_rows = table.get_sample_rows(names).fillna("").to_numpy().tolist()
        description, options = _suggest_options([names, *sample_rows], has_header=True)
    suggestion = " ".join(OPTION[name](value) for name, value in options.items())
    return _build_suggestion_error(table.name, description, suggestion)


def choose_item_field(fields: Sequence[str]) -> str:
    """Return the struct field that most likely identifies the item; by default, the first."""
    return [
        *find_columns_by_role("item", fields),
        *(name for name in fields if name in ("title", "name")),
        *fields,
    ][0]


def check_ragged_rows(path: str, rows: Rows, ignored_indices: Sequence[int]) -> None:
    """Raise `CoboughtError` if a header, or a column of row ids, would be read as items."""
    rows = [row for row in rows if any(row)]
    later_cells = Counter(cell for row in rows[1:] for cell in row)
    prefix, series = find_numbered_columns(rows[0])
    is_numbered_row = bool(series) and (bool(prefix) or len(series) >= len(rows[0]) - 1)
    is_numbered_header = is_numbered_row and not any(
        map(_build_template_matcher(series[0]), later_cells)
    )
    has_role_names = sum(bool(find_columns_by_role(role, rows[0])) for role in _HEADER_ROLES) > 1
    if len(rows) > 2 and (
        is_numbered_header or (has_role_names and not any(map(later_cells.get, rows[0])))
    ):
        _, options = _suggest_options(rows, has_header=True)
        raise CoboughtError(
            f"{path} starts with a header, which ragged files lack. Try: {_format_flags(options)}"
        )
    if 0 not in ignored_indices and _has_leading_ids(rows):
        raise CoboughtError(
            f"the first column of {path} contains {format_list(row[0] for row in rows[:3])}, "
            f"which look like ids. Add {OPTION.ignore_cols(1)} or, if they are items, use "
            f"{OPTION.no_header} {OPTION.items_col('*')}."
        )


def check_header(path: str, rows: Rows, text_format: TextFormat, layout: str) -> None:
    """Raise `CoboughtError` if the first of `rows`, in the long layout, looks like data."""
    if text_format.no_header or layout != "long" or len(rows) < 2:
        return
    pairs = list(zip(rows[0], rows[1], strict=False))
    numeric_names = [
        name
        for name, next_cell in pairs
        if name[:1].isdigit() and _build_template_matcher(name)(next_cell)
    ]
    has_repeated_cell = (
        any(name and name == next_cell for name, next_cell in pairs) and rows[0] != rows[1]
    )
    if has_repeated_cell or (numeric_names and not all(name.isdigit() for name in rows[0] if name)):
        raise CoboughtError(
            f"the first row of {path} ({format_list(rows[0], 5)}) looks like data, not a header. "
            f"Add {OPTION.no_header}, and name columns by position, as "
            f"{OPTION.basket_col(1)} {OPTION.item_col(2)}."
        )


def _build_suggestion_error(input_name: str, description: str, suggestion: str) -> CoboughtError:
    return CoboughtError(
        f"cannot tell where the items are in {input_name} ({description}). Try: {suggestion}"
    )


def _format_flags(options: OptionValues) -> str:
    arguments = [argument for name, value in options.items() for argument in (to_flag(name), value)]
    return shlex.join(filter(None, arguments))


def _build_template_matcher(cell: str) -> Callable[[str], object]:
    """Return a predicate for the strings that differ from `cell` only in their numbers."""
    return re.compile(r"\d+".join(map(re.escape, re.split(r"\d+", cell)))).fullmatch


def _has_leading_ids(rows: Rows) -> bool:
    first_cells = [row[0] for row in rows]
    if (
        len(set(first_cells)) < 3
        or not re.search(r"\d", first_cells[0])
        or not all(map(_build_template_matcher(first_cells[0]), first_cells))
    ):
        return False
    other_cells = {cell for row in rows for cell in row[1:] if cell}
    is_consecutive = all(map(str.isdecimal, first_cells)) and len(first_cells) >= 10
    is_consecutive = is_consecutive and pd.Series(map(int, first_cells)).diff()[1:].eq(1).all()
    return bool(other_cells) and (
        is_consecutive
        or sum(map(bool, map(_build_template_matcher(first_cells[0]), other_cells)))
        <= len(other_cells) / 10
    )


def _find_header_index(rows: Rows) -> int | None:
    """Return the index of the first full row, if its cells do not recur as values below."""
    cell_counts = [sum(map(bool, row[1:])) + 1 for row in rows[:HEADER_SEARCH_ROWS]]
    header_index = next(
        index
        for index, count in enumerate(cell_counts)
        if count >= max(cell_counts) - 1 and count > max(cell_counts) / 2
    )
    names = [name for name in rows[header_index] if name]
    later_rows = rows[header_index + 1 :]
    later_values = {
        part.strip() for row in later_rows for cell in row for part in re.split("[,;|]", cell)
    }
    _, series = find_numbered_columns(names)
    if series and len(series) >= len(names) - 1 and not later_values >= set(series):
        return (
            header_index
            if not all(map(_build_template_matcher(series[0]), later_values - {""}))
            or later_values <= {*TRUE_TOKENS, *FALSE_TOKENS}
            else None
        )
    has_number = any(re.fullmatch(r"[-\d./: ]+", name) for name in names)
    is_title = lambda row: not (set(row) - {""}) & later_values  # noqa: E731
    return (
        None
        if has_number or later_values & set(names) or not all(map(is_title, rows[:header_index]))
        else header_index
    )


def _suggest_options_from_header(cells: pd.DataFrame) -> OptionValues:
    names = list(cells.columns)
    boolean_columns = [name for name in names if is_boolean_column(cells[name])]
    prefix, series = find_numbered_columns(name for name in names if name not in boolean_columns)
    if has_item_lists(cells[series]):
        return {"items_col": f"{prefix}*" if prefix or series == names else "[0-9]*"}
    if len(boolean_columns) > max(1, len(names) / 2):
        id_columns = [name for name in names[:2] if name not in boolean_columns]
        return {"layout": "wide"} | ({"basket_col": ",".join(id_columns)} if id_columns else {})
    for name in names:
        for separator in ",;|":
            parts = cells[name].str.split(separator).explode().str.strip("[]{}'\" ")
            is_number = (
                parts.str.fullmatch(r"[\d.]+").all() and cells[name].str.count(separator).max() < 2
            )
            if (
                len(parts) > _MIN_MEAN_LIST_LENGTH * len(cells)
                and parts.duplicated().any()
                and not is_number
            ):
                return {"items_col": name, "item_separator": separator}
    return _suggest_long_layout(cells) or {"layout": "wide"}


def is_boolean_column(cells: pd.Series) -> bool:
    """Return whether a string column contains only boolean tokens and missing values."""
    tokens = set(cells.str.lower().str.removesuffix(".0")) - set(MISSING_VALUE_TOKENS)
    return tokens <= {*TRUE_TOKENS, *FALSE_TOKENS} and len(tokens & set(TRUE_TOKENS)) < 2


def has_item_lists(cells: pd.DataFrame) -> bool:
    """Return whether each row lists distinct items, filling the columns from the left."""
    values = cells.mask(cells.isin(["", "nan", "NaN", "NA"]) | cells.isna())
    is_filled = values.notna().astype(int)
    return (
        cells.shape[1] > 1
        and values.nunique(axis=1).sum() > _MIN_DISTINCT_ITEM_FRACTION * is_filled.to_numpy().sum()
        and (is_filled.diff(axis=1).fillna(0) <= 0).all(axis=None)
        and bool(
            set(values.iloc[:, 0].dropna()) & set(values.iloc[:, 1].dropna())
            or not is_filled.all(axis=None)
        )
    )


def _suggest_long_layout(cells: pd.DataFrame) -> OptionValues | None:
    repeating_columns = [name for name in cells.columns if cells[name].duplicated().any()]
    # A basket's lines are usually consecutive, so its id forms one run per value.
    contiguous_columns = [
        name
        for name in repeating_columns
        if (cells[name] != cells[name].shift()).sum() == cells[name].nunique()
    ]
    contiguous_columns = sorted(
        (name for name in contiguous_columns if cells[name].nunique() > 1),
        key=lambda name: -cells[name].nunique(),
    )
    item_columns = find_columns_by_role("item", cells.columns)
    id_columns = find_columns_by_role("basket", repeating_columns)[:1]
    if not id_columns and (customer_columns := find_columns_by_role("customer", cells.columns)):
        id_columns = [*customer_columns[:1], *find_columns_by_role("date", cells.columns)[:1]]
    id_columns = id_columns or [name for name in contiguous_columns if name not in item_columns][:1]
    item_columns = [name for name in item_columns if name not in id_columns]
    if not item_columns and len(cells.columns) <= _MAX_UNNAMED_LONG_COLUMNS:
        other_columns = [name for name in cells.columns if name not in id_columns]
        item_columns = sorted(
            other_columns,
            key=lambda name: (
                cells[name].str.fullmatch(r"[-\d./:, ]*").all(),
                -cells[name].nunique(),
            ),
        )
    if not id_columns and item_columns and len(cells.columns) <= _MAX_UNNAMED_LONG_COLUMNS:
        id_columns = [name for name in repeating_columns if name != item_columns[0]][:1]
    ranked_item_columns = sorted(
        item_columns[:3],
        key=lambda name: (
            "descr" not in normalize_column_name(name) and "name" not in normalize_column_name(name)
        ),
    )
    return (
        {"basket_col": ",".join(id_columns), "item_col": ranked_item_columns[0]}
        if id_columns and item_columns
        else None
    )
