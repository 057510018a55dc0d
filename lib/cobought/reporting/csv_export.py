"""Encode a table as CSV in which a spreadsheet evaluates no cell as a formula."""

import re

import pandas as pd

_FORMULA_SIGNS = "=+@\\-\uff1d\uff0b\uff20\uff0d"  # ASCII and full-width
# A spreadsheet whose list separator is a semicolon or tab ignores the quotes around a
# comma-separated field, so a cell can also start after any separator or line break in the text.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_STRIPPED_PREFIX = r'(?:"|[^\S\t\r\n])*'  # an import may strip quotes and spaces
# Matches the empty string before a formula. The report's JavaScript uses the same pattern.
FORMULA_START = re.compile(rf"{_CELL_START}(?={_STRIPPED_PREFIX}[{_FORMULA_SIGNS}])|^(?=[\t\r])")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def encode_csv(table: pd.DataFrame) -> bytes:
    """Encode `table` as CSV, with an apostrophe before any text that could start a formula.

    Parameters
    ----------
    table : DataFrame
        The rows to write. The index is ignored.

    Returns
    -------
    bytes
        UTF-8 with a byte order mark, from which Excel detects the encoding.
    """
    escaped_table = table.rename(columns=_escape_formulas)
    for column_index, (_, values) in enumerate(table.items()):
        if values.dtype == object:
            # Series.map would turn an integer column that has nulls into floats.
            cells = [_escape_formulas(cell) for cell in values]
            escaped_table.isetitem(column_index, pd.Series(cells, index=values.index, dtype=object))
    # Older versions of the csv module quote a carriage return only if the terminator has one.
    text = escaped_table.to_csv(index=False, lineterminator="\r\n")
    return text.encode("utf-8-sig")


def _escape_formulas(cell: object) -> object:
    if not isinstance(cell, str) or _NEGATIVE_NUMBER.fullmatch(cell):
        return cell
    return FORMULA_START.sub("'", cell)
