"""Parse delimited text, as spreadsheets and exports write it, to Arrow tables of strings.

Title rows, rows of units, repeated headers and totals rows are marked as blank. A task parses a
whole file or one split.
"""

import csv
import re
import threading
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import methodcaller
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import build_list_array, dictionary_encode
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import RaggedArray
from cobought._kernels.rule_generation import compute_indices_within_rows
from cobought._messages import OPTION, format_list
from cobought._redaction import redact_uris
from cobought.exceptions import CoboughtError
from cobought.io.column_names import (
    BLANK_COLUMN,
    find_columns_by_role,
    normalize_column_name,
    normalize_column_names,
)
from cobought.io.text.decoding import TextFile, TextFormat

CHUNK_ROWS = 50_000
MAX_CELL_CHARACTERS = 1 << 27  # an unclosed quote would otherwise buffer the whole file
HEADER_SEARCH_ROWS = 50
NO_DELIMITER = "\x1f"
PADDING = " \t\r\n\0\N{NO-BREAK SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"
# csv.field_size_limit is global to the process, which Sail's tasks share.
_FIELD_SIZE_LIMIT_LOCK = threading.Lock()
_UNIT_CELL = re.compile(r"[-$€£¥%#]?|[(\[][^()]{1,12}[)\]]")  # in a row of units under the header
_NON_DATA_LINES = ("sep=", "```")  # Excel's delimiter hint, and a Markdown code fence
_TOTAL_LABEL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


class Header(NamedTuple):
    """A table's header row."""

    row_index: int  # -1 if the file has no header
    names: list[str]  # empty for a column without a name


class CellChunk(NamedTuple):
    """Dictionary-encoded rows. `rows` has indices into `texts`, and -1 for an empty cell."""

    rows: RaggedArray
    texts: pa.Array

    @property
    def column_indices(self) -> Array:
        """Each cell's index within its row."""
        return compute_indices_within_rows(self.rows)

    def select_cells(self, mask: Array) -> RaggedArray:
        """Return the rows, with only the cells for which `mask` is true."""
        return RaggedArray(np.append(0, mask.cumsum())[self.rows.offsets], self.rows.values[mask])

    def get_row(self, row_index: int) -> list[str]:
        """Return a row's texts, with "" for an empty cell."""
        codes = self.rows.values[self.rows.offsets[row_index] : self.rows.offsets[row_index + 1]]
        return self.texts.take(pa.array(codes, mask=codes < 0)).fill_null("").to_pylist()

    def clear_row(self, row_index: int) -> None:
        """Make all the cells of a row empty, in place."""
        self.rows.values[self.rows.offsets[row_index] : self.rows.offsets[row_index + 1]] = -1

    def get_column(self, column_index: int) -> pa.Array:
        """Return a column's texts, with null for an empty cell or a row that is too short."""
        offsets, codes = self.rows
        codes = np.append(codes, -1)[np.minimum(offsets[:-1] + column_index, len(codes))]
        return self.texts.take(
            pa.array(codes, mask=(self.rows.lengths <= column_index) | (codes < 0))
        )


def iter_chunks(file: TextFile, row_count: int = CHUNK_ROWS) -> Iterator[CellChunk]:
    """Parse `file` in chunks of `row_count` rows. Raise `CoboughtError` for invalid quoting."""
    with file.open_text() as text:
        lines = map(methodcaller("replace", "\t", " "), text) if file.delimiter == " " else text
        reader = csv.reader(lines, delimiter=file.delimiter, skipinitialspace=True, strict=True)
        try:
            cells: list[str] = []
            while row_ends := _append_cells(cells, islice(reader, row_count)):
                codes, texts = dictionary_encode(pa.array(cells, pa.string()))
                texts = clean_text(texts)
                codes[np.array(texts.is_null())[codes]] = -1
                yield CellChunk(RaggedArray(np.array([0, *row_ends]), codes), texts)
                cells.clear()
        except csv.Error as error:
            raise CoboughtError(
                f"{file.path} has a stray or unclosed quote on or before line "
                f"{file.preceding_line_count + reader.line_num} ({error}). "
                f"Repair it, or set {OPTION.delimiter}."
            ) from None


def _append_cells(cells: list[str], rows: Iterator[list[str]]) -> list[int]:
    """Append the cells of `rows` to `cells`, and return the end offset of each row."""
    with _FIELD_SIZE_LIMIT_LOCK:
        previous_limit = csv.field_size_limit(MAX_CELL_CHARACTERS)
        try:
            # Each row is freed at once; many live lists would trigger garbage collections.
            return list(map(len, map(cells.__iadd__, rows)))
        finally:
            csv.field_size_limit(previous_limit)


def read_first_rows(file: TextFile, row_count: int) -> list[list[str]]:
    """Return the first `row_count` rows of the whole file, even if `file` is a split."""
    cells = next(iter_chunks(file._replace(split=None), row_count))
    texts = pa.concat_arrays([pa.array([""]), cells.texts])
    return build_list_array(cells.rows.with_values(cells.rows.values + 1), texts).to_pylist()


def clean_text(texts: pa.Array) -> pa.Array:
    """Trim `texts` and normalize their Unicode form. An empty result becomes null."""
    trimmed = pc.utf8_trim(texts, PADDING)
    if pc.all(pc.string_is_ascii(trimmed)).as_py() is False:
        cells = trimmed.to_pandas().str.normalize("NFC").str.replace("\N{NO-BREAK SPACE}", " ")
        is_full_width_number = cells.str.fullmatch("[\uff0d\uff0e\uff10-\uff19]+", na=False)
        cells[is_full_width_number] = cells[is_full_width_number].str.normalize("NFKC")
        trimmed = pa.array(cells, pa.string())
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def find_header(path: str, rows: Sequence[Sequence[str]], text_format: TextFormat) -> Header:
    """Find the header among the first `rows`, skipping titles.

    It is the row with the most expected column names or, on a tie, the most non-empty cells. Raises
    `CoboughtError` if two rows are plausible.
    """
    if text_format.no_header:
        return Header(-1, [str(index + 1) for index in range(max(map(len, rows)))])
    candidates = rows[:HEADER_SEARCH_ROWS]
    expected_names = normalize_column_names(text_format.expected_columns)
    match_counts = [len(expected_names & normalize_column_names(row)) for row in candidates]
    # An exported index leaves the first name empty, so the first cell does not count.
    cell_counts = [sum(map(bool, row[1:])) + any(row) for row in candidates]
    header_index = max(
        range(len(candidates)), key=lambda index: (match_counts[index], cell_counts[index])
    )
    # A nearly full row directly above may be the real header, with a name missing.
    if (
        not any(match_counts)
        and header_index
        and len(candidates[header_index - 1])
        >= cell_counts[header_index]
        < 2 * cell_counts[header_index - 1]
    ):
        raise CoboughtError(
            f"cannot tell whether row {header_index} or {header_index + 1} of {path} is the "
            "header. Name every column, or remove the rows above the header. "
            f"With no header, add {OPTION.layout('ragged')}."
        )
    return Header(header_index, list(candidates[header_index]))


def read_table(
    file: TextFile,
    text_format: TextFormat,
    names: Sequence[str],
    *,
    requires_same_columns: bool = False,
) -> Iterator[pa.Table]:
    """Parse a file with named columns.

    Parameters
    ----------
    file : TextFile
    text_format : TextFormat
        The file must have those of `names` that are in `text_format.expected`.
    names : sequence of str
        The columns to return, whatever their order in the file. A missing one is null.
    requires_same_columns : bool
        Whether the file must have exactly the columns `names`.

    Yields
    ------
    pyarrow.Table
        The string columns `names`, and `BLANK_COLUMN`.

    Raises
    ------
    CoboughtError
        If a required column is missing, or a row has more fields than the header.
    """
    header = Header(-1, list(names))
    if not text_format.no_header:
        header = find_header(file.path, read_first_rows(file, HEADER_SEARCH_ROWS), text_format)
        _check_columns(
            file.path,
            header.names,
            names,
            names if requires_same_columns else text_format.expected_columns,
        )
        extra_columns = [
            name
            for name in header.names
            if name and normalize_column_name(name) not in map(normalize_column_name, names)
        ]
        if extra_columns and requires_same_columns:
            raise CoboughtError(
                f"{file.path} has the columns {format_list(extra_columns)}, "
                "which other input files lack."
            )
    if len(header.names) == 1:  # one column: whatever was sniffed separates items, not fields
        file = file._replace(delimiter=NO_DELIMITER)
    index_by_name = {normalize_column_name(name): index for index, name in enumerate(header.names)}
    chunks = iter_chunks(file)
    preceding_row_count = file.preceding_line_count
    cells: CellChunk | None = next(chunks)
    while cells:
        next_cells = next(chunks, None)
        if not preceding_row_count:
            _clear_preamble(cells, header)
        if not next_cells and (not file.split or file.split.is_last):
            _clear_footer(cells, header.names)
        is_filled = cells.rows.values >= 0
        if (is_overflow := is_filled & (cells.column_indices >= len(header.names))).any():
            row_number = preceding_row_count + np.searchsorted(
                cells.rows.offsets, is_overflow.argmax(), "right"
            )
            raise CoboughtError(
                f"row {row_number} of {file.path} has more fields than its header's "
                f"{len(header.names)}. Quote the fields that contain {file.delimiter!r}, "
                f"or set {OPTION.delimiter}."
            )
        columns = {
            name: cells.get_column(
                index_by_name.get(normalize_column_name(name), len(header.names))
            )
            for name in names
        }
        is_blank = (cells.select_cells(is_filled).lengths == 0) | _find_repeated_headers(
            cells, header
        )
        # Title rows are kept as blank rows, so that they are counted as dropped. The header is not.
        is_header = np.arange(len(is_blank)) == (-1 if preceding_row_count else header.row_index)
        yield pa.table({**columns, BLANK_COLUMN: is_blank}).filter(~is_header)
        cells = next_cells
        preceding_row_count += len(is_blank)


def read_ragged(file: TextFile, ignored_indices: Sequence[int]) -> Iterator[pa.Table]:
    """Parse a file with one basket per line.

    Parameters
    ----------
    file : TextFile
    ignored_indices : sequence of int
        The positions in each line that contain no item, counted from 0.

    Yields
    ------
    pyarrow.Table
        The columns `items` (without empty cells), `file`, `line` and `BLANK_COLUMN`.
    """
    for chunk_index, cells in enumerate(iter_chunks(file)):
        row_count = cells.rows.row_count
        for row_index in (0, row_count - 1):
            if "".join(cells.get_row(row_index)) in _NON_DATA_LINES:
                cells.clear_row(row_index)
        is_filled = cells.rows.values >= 0
        items = build_list_array(
            cells.select_cells(is_filled & ~np.isin(cells.column_indices, ignored_indices)),
            cells.texts,
        )
        line_ids = {
            "file": pa.repeat(redact_uris(file.path), row_count),
            "line": np.arange(row_count) + file.preceding_line_count + chunk_index * CHUNK_ROWS + 1,
        }
        # An empty JSON array is an empty basket, whereas an empty line of text is no basket.
        is_blank = (cells.select_cells(is_filled).lengths == 0) & (file.format != "json")
        yield pa.table({"items": items, **line_ids, BLANK_COLUMN: is_blank})


def _check_columns(
    path: str,
    header_names: Sequence[str],
    requested_names: Sequence[str],
    required_names: Sequence[str],
) -> None:
    missing_keys = normalize_column_names(required_names) - normalize_column_names(header_names)
    if missing := [name for name in requested_names if normalize_column_name(name) in missing_keys]:
        raise CoboughtError(
            f"{path} lacks the columns {format_list(missing)}, which other input files have. "
            f"Add them, or leave that file out of {OPTION.input}."
        )


def _clear_preamble(cells: CellChunk, header: Header) -> None:
    """Clear the titles, the header, and a row of units directly below it."""
    for row_index in range(header.row_index + 1):
        cells.clear_row(row_index)
    if 0 < header.row_index + 1 < cells.rows.row_count:
        next_row = cells.get_row(header.row_index + 1)
        if len(next_row) > 1 and all(map(_UNIT_CELL.fullmatch, next_row)):
            cells.clear_row(header.row_index + 1)


def _find_repeated_headers(cells: CellChunk, header: Header) -> Array:
    """Mark the rows that equal the header, as occur in concatenated files."""
    is_repeat = np.full(
        cells.rows.row_count, header.row_index >= 0 and sum(map(bool, header.names)) > 1
    )
    for index, name in enumerate(header.names):
        if name and is_repeat.any():
            is_repeat &= np.array(pc.equal(cells.get_column(index), name).fill_null(False))
    return is_repeat


def _clear_footer(cells: CellChunk, names: Sequence[str]) -> None:
    """Clear a final code fence, or a "Total" row of gaps or sums that is not a product's line."""
    non_empty_rows = np.flatnonzero(cells.select_cells(cells.rows.values >= 0).lengths)
    row = cells.get_row(non_empty_rows[-1]) if len(non_empty_rows) else [""]
    cell_by_name = dict(pair for pair in zip(names, row, strict=False) if pair[1])
    first_cell = next(filter(None, row), "")
    is_item_line = find_columns_by_role("basket", cell_by_name) and find_columns_by_role(
        "item", list(cell_by_name)[:1]
    )
    has_gaps = not all(row) or len(row) == 1
    has_sums = len(row) > 2 and all(re.fullmatch(r"-?[\d.,]+", cell) for cell in row[1:])
    if first_cell == "```" or (
        _TOTAL_LABEL.fullmatch(first_cell) and (has_gaps or has_sums) and not is_item_line
    ):
        cells.clear_row(non_empty_rows[-1])
