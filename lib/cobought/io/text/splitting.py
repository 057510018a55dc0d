"""Divide a large text file into splits that start at row boundaries, to parse it in parallel.

A line break inside a quoted field does not end a row. So the text after a candidate boundary is
parsed twice: as if it started inside quotes, and outside. If the wrong parse is chosen, the
previous split ends in an unclosed quote, which raises an error rather than corrupting rows.
"""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from pyspark.sql import SparkSession

from cobought._execution.session import count_cores
from cobought.io.input_files import TASKS_PER_CORE, FileSplit, InputFile, distribute_files
from cobought.io.text.decoding import TextFile, TextFormat, is_splittable, open_text_sources
from cobought.io.text.parsing import iter_chunks

SPLIT_BYTES = 1 << 24
WINDOW_BYTES = 1 << 20  # searched for the start of a row


class _TrialParse(NamedTuple):
    row_ends: set[int]  # the number of lines read at the end of each row
    parsed_line_count: int  # before the first quoting error, or in total


def plan_splits(
    spark: SparkSession, sizes: Mapping[str, int], text_format: TextFormat, *, has_line_ids: bool
) -> dict[str, list[FileSplit]]:
    """Split the local files that would keep one task busy after the others have finished.

    Parameters
    ----------
    spark : SparkSession
    sizes : mapping of str to int
        The size of each local file in bytes, by URI.
    text_format : TextFormat
    has_line_ids : bool
        Whether rows are identified by their number. Preceding rows are then counted exactly, by
        parsing, rather than estimated from line breaks.

    Returns
    -------
    dict of str to list of FileSplit
        By local path. A file that is absent is read whole.
    """
    max_unsplit_size = max(
        sum(sizes.values()) // (TASKS_PER_CORE * count_cores(spark)), SPLIT_BYTES + WINDOW_BYTES
    )
    large_files = [
        uri for uri, size in sizes.items() if size > max_unsplit_size and is_splittable(uri)
    ]
    split_task_files = partial(
        split_files, text_format=text_format, split_bytes=SPLIT_BYTES, has_line_ids=has_line_ids
    )
    if not large_files:
        return {}
    files = distribute_files(spark, large_files, max_content_bytes=0)
    return dict(files.map(split_task_files).collect())


def split_files(
    files: Iterator[InputFile],
    text_format: TextFormat,
    split_bytes: int,
    has_line_ids: bool = False,
) -> Iterator[tuple[str, list[FileSplit]]]:
    """Yield each file's path with its splits, of about `split_bytes` each."""
    for file in files:
        text = next(open_text_sources(file, text_format))
        if "\n".encode(text.encoding.removesuffix("-sig")) == b"\n":  # false for UTF-16 and UTF-32
            yield file.path, list(_iter_splits(file, text, split_bytes, has_line_ids))


def _iter_splits(
    file: InputFile, text: TextFile, split_bytes: int, has_line_ids: bool
) -> Iterator[FileSplit]:
    start = line_count = 0
    with file.open() as stream:
        while start < file.size:
            stream.seek(start)
            body = bytearray(stream.read(split_bytes))
            while len(window := stream.read(WINDOW_BYTES)) == WINDOW_BYTES:
                if boundary := _find_row_start(body, window, text.delimiter):
                    window = window[:boundary]
                    break
                body += window
            body += window
            stop = start + len(body)
            split = FileSplit(
                start,
                stop,
                is_last=stop >= file.size,
                preceding_line_count=line_count,
                encoding=text.encoding,
            )
            yield split
            if has_line_ids and b'"' in body:
                line_count += sum(
                    cells.rows.row_count for cells in iter_chunks(text._replace(split=split))
                )
            else:
                line_count += _count_lines(body)
            start = stop


def _count_lines(body: bytearray) -> int:
    bare_carriage_returns = body.count(b"\r") - body.count(b"\r\n") if b"\r" in body else 0
    return body.count(b"\n") + bare_carriage_returns


def _find_row_start(preceding: bytearray, window: bytes, delimiter: str) -> int:
    """Return a row's start offset in `window`, or 0 if none is found. `preceding` starts a row."""
    # Latin-1 makes each byte a character. The first and last lines are incomplete.
    partial_line, *lines = io.StringIO(window.decode("latin-1"), newline="").readlines()
    if not (lines := lines[:-1]):
        return 0
    outside, inside = (
        _try_parse([prefix + lines[0], *lines[1:]], delimiter) for prefix in ("", '"')
    )
    # Both parses agree after a row end that they share. Otherwise one has usually failed earlier.
    if not (row_ends := outside.row_ends & inside.row_ends):
        if (
            outside.row_ends
            and inside.row_ends
            and outside.parsed_line_count == inside.parsed_line_count
        ):
            quote_count = preceding.count(b'"') + partial_line.count('"')
            row_ends = inside.row_ends if quote_count % 2 else outside.row_ends
        else:
            row_ends = max(
                outside, inside, key=lambda parse: (bool(parse.row_ends), parse.parsed_line_count)
            ).row_ends
    return len(partial_line) + sum(map(len, lines[: min(row_ends)])) if row_ends else 0


def _try_parse(lines: Sequence[str], delimiter: str) -> _TrialParse:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    row_ends: set[int] = set()
    with suppress(csv.Error):
        row_ends.update(reader.line_num for _ in reader)
    return _TrialParse(row_ends, reader.line_num)
