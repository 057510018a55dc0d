"""Encode a table as an Excel workbook in which all text is literal."""

import io
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cobought.reporting.glossary import COLUMN_DESCRIPTIONS
from cobought.stats.measures import MEASURES

if TYPE_CHECKING:
    from xlsxwriter import Workbook

_WORKBOOK_OPTIONS = {
    "strings_to_formulas": False,
    "strings_to_urls": False,
    "constant_memory": True,
}
# The first pattern that matches a float column's name gives its number format.
_FLOAT_FORMAT_BY_PATTERN = {
    r".*value.*": "#,##0.00",
    r"(\w+_)?confidence(_ab|_ba|_low|_high)?": "0.0%",
    r"p_adjusted|support": "0.0E+00",
}
_DEFAULT_FLOAT_FORMAT = "0.00"

# Widths are in characters.
_FLOAT_WIDTH = 10
_COLUMN_PADDING = 4
_MAX_COLUMN_WIDTH = 50
_COLUMN_NAME_WIDTH = 24  # in the "about" sheet
_WIDTH_SAMPLE_ROW_COUNT = 200

_MAX_CELL_LENGTH = 32_767  # Excel's limit, in UTF-16 code units
_UTF16_UNIT_BYTES = 2
_TRUNCATION_MARKER = "... [truncated]"


def encode_workbook(table: pd.DataFrame, sheet_name: str, notes: Sequence[str]) -> bytes:
    """Encode `table` as a workbook with one sheet of rows, and a sheet "about".

    Parameters
    ----------
    table : DataFrame
        The rows to write. Text that exceeds Excel's cell limit is truncated.
    sheet_name : str
        The name of the sheet of rows.
    notes : sequence of str
        The first lines of the sheet "about". Descriptions of the columns follow them.

    Returns
    -------
    bytes
        The content of an .xlsx file.
    """
    import xlsxwriter

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, _WORKBOOK_OPTIONS) as workbook:
        _add_table_sheet(workbook, sheet_name, table)
        _add_about_sheet(workbook, table, notes)
    return buffer.getvalue()


def _add_table_sheet(workbook: "Workbook", sheet_name: str, table: pd.DataFrame) -> None:
    worksheet = _add_worksheet(workbook, sheet_name)
    header_format = workbook.add_format({"bold": True})
    for column_index, (name, values) in enumerate(table.items()):
        width = _compute_column_width(name, values)
        column_format = workbook.add_format({"num_format": _select_number_format(name, values)})
        worksheet.set_column(column_index, column_index, width, column_format)
    worksheet.freeze_panes(row=1, col=0)
    worksheet.autofilter(0, 0, len(table), len(table.columns) - 1)

    worksheet.write_row(0, 0, table.columns, header_format)
    # A cell can store neither infinity nor NaN.
    cells = table.replace({np.inf: "infinite", -np.inf: "-infinite"}).astype(object)
    cells = cells.where(cells.notna(), None)
    for row_index, row in enumerate(cells.itertuples(index=False), start=1):
        worksheet.write_row(row_index, 0, row)


def _add_about_sheet(workbook: "Workbook", table: pd.DataFrame, notes: Sequence[str]) -> None:
    measure_descriptions = {name: measure.description for name, measure in MEASURES.items()}
    descriptions = COLUMN_DESCRIPTIONS | measure_descriptions
    rows = [[note] for note in (*notes, *_describe_truncation(table))]
    rows.append([])
    rows += [[name, descriptions[name]] for name in table.columns if name in descriptions]

    worksheet = _add_worksheet(workbook, "about")
    worksheet.set_column(0, 0, _COLUMN_NAME_WIDTH)
    for row_index, row in enumerate(rows):
        worksheet.write_row(row_index, 0, row)


def _add_worksheet(workbook: "Workbook", name: str) -> Any:
    worksheet = workbook.add_worksheet(name)
    # Despite `strings_to_formulas`, the default handler writes "{=...}" as an array formula.
    worksheet.add_write_handler(str, _write_text)
    return worksheet


def _select_number_format(column_name: str, values: pd.Series) -> str:
    if values.dtype != float:
        return "General"
    for pattern, number_format in _FLOAT_FORMAT_BY_PATTERN.items():
        if re.fullmatch(pattern, column_name):
            return number_format
    return _DEFAULT_FLOAT_FORMAT


def _compute_column_width(column_name: str, values: pd.Series) -> int:
    if values.dtype == float:
        value_width = _FLOAT_WIDTH
    else:
        sample_texts = values.head(_WIDTH_SAMPLE_ROW_COUNT).astype(str)
        value_width = max(map(len, sample_texts), default=0)
    content_width = max(len(column_name), value_width)
    return min(content_width + _COLUMN_PADDING, _MAX_COLUMN_WIDTH)


def _write_text(
    worksheet: Any, row_index: int, column_index: int, text: str, cell_format: Any = None
) -> int:
    """Write `text` literally. XlsxWriter abandons the rest of a row after an oversized string."""
    text = _truncate_text(text)
    if text.startswith("<r>") and text.endswith("</r>"):
        # In older XlsxWriter versions, write_string emits this as unescaped XML, which can contain
        # a formula. write_rich_string escapes its fragments, and requires at least three.
        fragments = [text[0], text[1], text[2:]]
        formats = [cell_format] if cell_format else []
        return worksheet.write_rich_string(row_index, column_index, *fragments, *formats)
    return worksheet.write_string(row_index, column_index, text, cell_format)


def _exceeds_cell_limit(cell: object) -> bool:
    if not isinstance(cell, str):
        return False
    return len(cell.encode("utf-16-le")) > _MAX_CELL_LENGTH * _UTF16_UNIT_BYTES


def _truncate_text(text: str) -> str:
    """Shorten `text` to the cell limit, including the marker, without splitting a character."""
    if not _exceeds_cell_limit(text):
        return text
    prefix_bytes = (_MAX_CELL_LENGTH - len(_TRUNCATION_MARKER)) * _UTF16_UNIT_BYTES
    prefix = text.encode("utf-16-le")[:prefix_bytes].decode("utf-16-le", errors="ignore")
    return prefix + _TRUNCATION_MARKER


def _describe_truncation(table: pd.DataFrame) -> list[str]:
    """Return the note on truncated cells for the "about" sheet, or an empty list."""
    cells = [*table.columns, *table.select_dtypes(object).to_numpy().ravel()]
    truncated_count = sum(map(_exceeds_cell_limit, cells))
    if not truncated_count:
        return []
    return [
        f"Cells truncated to Excel's limit of {_MAX_CELL_LENGTH:,} characters: "
        f'{truncated_count:,}. Each ends with "{_TRUNCATION_MARKER}". '
        "A CSV export has the full text."
    ]
