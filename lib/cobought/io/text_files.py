"""Open delimited text, ragged text and workbooks as a DataFrame of strings.

One task samples the first file, from which the driver determines the columns. Python tasks then
parse all the files, with the readers of `cobought.io.text`.
"""

import io
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from cobought._execution.arrow import coalesce_tables
from cobought._execution.paths import to_local_path
from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.column_names import (
    BLANK_COLUMN,
    find_columns_by_role,
    find_referenced_columns,
    match_item_columns,
    normalize_column_name,
    normalize_column_names,
)
from cobought.io.file_options import FileOptions
from cobought.io.input_directory import InputDirectory
from cobought.io.input_files import InputFile, check_remote_files, distribute_files, is_remote
from cobought.io.input_table import SAMPLE_ROW_COUNT, InputTable
from cobought.io.layout_hints import build_unknown_layout_error, check_header, check_ragged_rows
from cobought.io.partitions import build_string_fields, parse_partition_values
from cobought.io.text import parsing
from cobought.io.text.decoding import (
    MAX_IN_MEMORY_BYTES,
    TextFile,
    TextFormat,
    from_rows,
    open_text_sources,
)
from cobought.io.text.splitting import plan_splits
from cobought.io.text.values import ValueFormat

_MIN_BATCH_BYTES = 1 << 20

_FileParser = Callable[[TextFile], Iterator[pa.Table]]


class _Sample(NamedTuple):
    """The result of the task that samples the first file."""

    file: TextFile  # its detected format, without its content
    rows: list[list[str]]
    local_file_sizes: dict[str, int]  # by URI; a Spark Connect client may be unable to stat them


@dataclass(frozen=True)
class _ParsePlan:
    """How the tasks parse each file, and the columns that result."""

    parse_file: _FileParser
    column_names: list[str]
    parsed_fields: list[T.StructField]  # the columns that tasks send to Spark; the others are null
    sample_rows: pd.DataFrame | None = None
    starts_with_header: bool = False
    generated_id_columns: tuple[str, ...] = ()


def open_text(directory: InputDirectory, options: FileOptions, file_format: str) -> InputTable:
    """Open text files or workbooks. The first file determines the columns.

    Parameters
    ----------
    directory : InputDirectory
    options : FileOptions
    file_format : {"csv", "dat", "json"}
        "dat" is space-delimited by default. "json" stands for JSON arrays of items.

    Returns
    -------
    InputTable
        A string column per header name or, for ragged text, the array column `items`; then the
        partition columns and `BLANK_COLUMN`.

    Raises
    ------
    CoboughtError
        If the first file is empty or malformed, or its layout is unknown or contradicts `options`.
    """
    if file_format == "dat" and not options.text.delimiter:
        options = replace(options, text=replace(options.text, delimiter=" "))
    sample = _sample_first_file(directory, options.text)
    layout = options.layout
    is_ragged = layout == "ragged" or (layout is None and sample.file.delimiter == " ")
    if layout is None and not is_ragged:
        has_header = False if options.text.no_header else None
        raise build_unknown_layout_error(directory.path, sample.rows, has_header)

    plan = _plan_ragged(sample, options) if is_ragged else _plan_table(sample, options)
    partition_columns = [
        name for name in directory.partition_columns if name not in plan.column_names
    ]
    frame = _build_frame(directory, options.text, sample, plan, partition_columns)
    # In a comma-delimited file, an ambiguous number such as 1.234 has a decimal point.
    decimal_mark = "." if sample.file.delimiter == "," else None
    return InputTable(
        frame,
        directory.path,
        format=sample.file.format or f"text, {sample.file.encoding.removesuffix('-sig')}",
        value_format=ValueFormat(decimal_mark),
        is_text=True,
        sample_rows=plan.sample_rows,
        is_ragged=is_ragged,
        generated_id_columns=plan.generated_id_columns,
        non_null_columns=normalize_column_names(partition_columns),
    )


def _sample_first_file(directory: InputDirectory, text_format: TextFormat) -> _Sample:
    check_remote_files(directory.spark, directory.files)
    local_files = [] if is_remote(directory.files) else directory.files
    read_samples = partial(_read_samples, text_format=text_format, local_files=local_files)
    first_file = distribute_files(directory.spark, directory.files[:1], MAX_IN_MEMORY_BYTES)
    sample: _Sample = first_file.map(read_samples).collect()[0]
    if not any(cell for row in sample.rows for cell in row):
        raise CoboughtError(f"{sample.file.path} holds no rows. Check the export.")
    return sample


def _read_samples(
    files: Iterator[InputFile], text_format: TextFormat, local_files: Sequence[str]
) -> Iterator[_Sample]:
    sizes = {uri: os.path.getsize(to_local_path(uri)) for uri in local_files}
    for file in files:
        members = open_text_sources(
            file, text_format
        )  # an archive stays open while this is referenced
        first_member = next(members)
        rows = parsing.read_first_rows(first_member, SAMPLE_ROW_COUNT)
        yield _Sample(first_member._replace(open=io.BytesIO), rows, sizes)


def _plan_ragged(sample: _Sample, options: FileOptions) -> _ParsePlan:
    positions = options.ignored_columns
    if not all(position.isdecimal() and int(position) > 0 for position in positions):
        raise CoboughtError(
            f"a ragged file has no header, so {OPTION.ignore_cols} takes positions from 1."
        )
    ignored_indices = [int(position) - 1 for position in positions]
    if sample.file.format != "json":
        check_ragged_rows(sample.file.path, sample.rows, ignored_indices)
    line_id_fields = [T.StructField("file", T.StringType()), T.StructField("line", T.LongType())]
    id_fields = line_id_fields if options.has_line_ids else []
    fields = [T.StructField("items", T.ArrayType(T.StringType())), *id_fields]
    return _ParsePlan(
        parse_file=partial(parsing.read_ragged, ignored_indices=ignored_indices),
        column_names=[field.name for field in fields],
        parsed_fields=fields,
        generated_id_columns=tuple(field.name for field in id_fields),
    )


def _plan_table(sample: _Sample, options: FileOptions) -> _ParsePlan:
    path = sample.file.path
    header = parsing.find_header(path, sample.rows, options.text)
    rows_from_header = sample.rows[max(header.row_index, 0) :]
    check_header(path, rows_from_header, options.text, str(options.layout))
    names = [name for name in header.names if name]
    _check_unique_names(path, names)

    required_columns = (*options.text.expected_columns, *find_needed_columns(names, options))
    parsed_columns = _select_parsed_columns(names, required_columns, options)
    parse_file = partial(
        parsing.read_table,
        text_format=replace(options.text, expected_columns=required_columns),
        names=parsed_columns,
        requires_same_columns=options.layout == "wide",
    )
    return _ParsePlan(
        parse_file=parse_file,
        column_names=names,
        parsed_fields=build_string_fields(parsed_columns),
        # The rows of a one-column file were split at a delimiter that separates items, not fields.
        sample_rows=_parse_sample(sample, parse_file) if len(names) > 1 else None,
        starts_with_header=header.row_index == 0,
    )


def find_needed_columns(names: Sequence[str], options: FileOptions) -> list[str]:
    """Return the `names` that `options` selects indirectly: by SQL, by pattern or by role."""
    needed = set(find_referenced_columns(options.where, names))
    for sql in options.sql_expressions:
        needed.update(find_referenced_columns(sql, names))
    if pattern := options.item_column_pattern:
        # Names are matched one by one, so that an exact match does not hide the pattern's others.
        needed.update(name for name in names if match_item_columns(pattern, [name]))
    if options.detects_customer_column:
        needed.update(find_columns_by_role("customer", names))
    return [name for name in names if name in needed]


def _check_unique_names(path: str, names: Sequence[str]) -> None:
    name, count = Counter(map(normalize_column_name, names)).most_common(1)[0]
    if count > 1:
        raise CoboughtError(
            f'the header of {path} has "{name}" twice. Rename one or, if the file has '
            f"no header, add {OPTION.no_header}."
        )


def _select_parsed_columns(
    names: list[str], required_columns: Sequence[str], options: FileOptions
) -> list[str]:
    """Omit the columns that the job does not use, because Spark converts them row by row."""
    used_names = normalize_column_names(
        [*required_columns, *find_columns_by_role("quantity", names)]
    )
    if options.layout not in ("long", "list") or options.text.no_header or not used_names:
        return names
    return [name for name in names if normalize_column_name(name) in used_names or name.isdecimal()]


def _parse_sample(sample: _Sample, parse_file: _FileParser) -> pd.DataFrame:
    file = from_rows(sample.file.path, sample.rows, "", sample.file.delimiter)
    rows = next(parse_file(file)).to_pandas()
    non_blank_rows = rows[~rows[BLANK_COLUMN]]
    return non_blank_rows.rename(columns=normalize_column_name).reset_index(drop=True)


def _build_frame(
    directory: InputDirectory,
    text_format: TextFormat,
    sample: _Sample,
    plan: _ParsePlan,
    partition_columns: Sequence[str],
) -> DataFrame:
    first_file = sample.file
    if plan.starts_with_header and first_file.delimiter in first_file.first_line:
        known_header = (first_file.first_line, first_file.delimiter)
        text_format = replace(text_format, header_and_delimiter=known_header)
    splits_by_path = plan_splits(
        directory.spark,
        sample.local_file_sizes,
        text_format,
        has_line_ids=bool(plan.generated_id_columns),
    )
    files = distribute_files(directory.spark, directory.files, MAX_IN_MEMORY_BYTES, splits_by_path)
    parse_files = partial(
        _parse_files,
        text_format=text_format,
        parse_file=plan.parse_file,
        partition_columns=directory.partition_columns,
    )
    schema = T.StructType([*plan.parsed_fields, *build_string_fields(partition_columns)])
    schema = schema.add(BLANK_COLUMN, T.BooleanType())
    frame = files.map(parse_files).map(_combine_small_tables).to_frame(schema)
    columns = [
        to_column(name) if name in schema.names else F.lit(None).cast("string").alias(name)
        for name in (*plan.column_names, *partition_columns, BLANK_COLUMN)
    ]
    return frame.select(*columns)


def _parse_files(
    files: Iterator[InputFile],
    text_format: TextFormat,
    parse_file: _FileParser,
    partition_columns: Sequence[str],
) -> Iterator[pa.Table]:
    for file in files:
        partition_values = parse_partition_values(file.path, partition_columns)
        for member in open_text_sources(file, text_format):
            for table in parse_file(member):
                for name in partition_values.keys() - table.column_names:
                    value = pa.scalar(partition_values[name], pa.string())
                    table = table.append_column(name, pa.repeat(value, len(table)))
                yield table


def _combine_small_tables(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Each Arrow batch has a fixed cost, which many small files would multiply."""
    return (table.combine_chunks() for table in coalesce_tables(tables, _MIN_BATCH_BYTES))
