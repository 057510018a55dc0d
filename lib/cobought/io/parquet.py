"""Open Parquet files whose schemas may differ as one DataFrame.

Spark takes the schema from one file, and reads a column that another file lacks as null. Here
tasks read every footer instead. The files are grouped by schema, and each group is scanned
separately and cast to the merged schema.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from cobought._execution.capabilities import get_capabilities
from cobought._execution.errors import explain_read_error
from cobought._execution.hadoop import HadoopFileSystem
from cobought._execution.session import count_cores, get_session_with_setting
from cobought._execution.sql import build_utc_timestamp_sql, quote_identifier, to_column
from cobought._messages import OPTION
from cobought.io.column_names import normalize_column_name, normalize_column_names
from cobought.io.data_types import find_common_type
from cobought.io.input_directory import InputDirectory
from cobought.io.input_files import (
    TASKS_PER_CORE,
    InputFile,
    distribute_files,
    fetch_remote_sizes,
    is_remote,
)
from cobought.io.input_table import InputTable
from cobought.io.parquet_schemas import SchemaGroup, merge_schemas
from cobought.io.partitions import build_string_fields
from cobought.io.spark_reader import read_files, union_frames

MAX_FOOTER_BYTES = 1 << 25
_BYTES_PER_TASK = 1 << 25
_MAX_FILES_PER_TASK = 8  # with more, the scan is coalesced
_FETCH_THREAD_COUNT = 16
_NANOS_AS_LONG_SETTING = "spark.sql.legacy.parquet.nanosAsLong"
_NANOSECONDS_PER_MICROSECOND = 1000
# A Parquet file ends with its metadata, the metadata's length, and the magic number.
_MAGIC_NUMBER = b"PAR1"
_LENGTH_BYTES = 4
_TRAILER_BYTES = _LENGTH_BYTES + len(_MAGIC_NUMBER)


def open_parquet(directory: InputDirectory) -> InputTable:
    """Open Parquet files with the union of their columns, widening numeric types as needed.

    Parameters
    ----------
    directory : InputDirectory

    Returns
    -------
    InputTable
        Columns that some file lacks or has in an incompatible type are null in that file's rows,
        and are listed in `column_conflicts`.

    Raises
    ------
    CoboughtError
        If a file is empty, truncated or not Parquet.
    """
    groups = _group_files_by_schema(directory)
    if get_capabilities(directory.spark).reads_nanosecond_timestamps:
        groups = [replace(group, nanosecond_columns=set()) for group in groups]
    if any(group.nanosecond_columns for group in groups):
        session = get_session_with_setting(directory.spark, _NANOS_AS_LONG_SETTING, "true")
        directory = replace(directory, spark=session)

    partition_columns = directory.partition_columns
    fields, conflicts = merge_schemas(groups, partition_columns)
    partition_fields = build_string_fields(partition_columns)
    frames = [
        _read_group(directory, group, fields, partition_fields, is_only_group=len(groups) == 1)
        for group in groups
    ]
    frame = _coalesce_small_files(union_frames(frames), directory, groups)

    stored_columns = {key for group in groups for key in group.fields}
    columns_with_nulls = {key for group in groups for key in group.columns_with_nulls}
    never_null = (stored_columns - columns_with_nulls) | normalize_column_names(partition_columns)
    return InputTable(
        frame,
        directory.path,
        format="parquet",
        non_null_columns=never_null,
        column_conflicts=conflicts,
    )


def _read_group(
    directory: InputDirectory,
    group: SchemaGroup,
    merged_fields: list[T.StructField],
    partition_fields: list[T.StructField],
    *,
    is_only_group: bool,
) -> DataFrame:
    """Scan the files of `group` in their stored types, and cast them to `merged_fields`."""
    scanned_fields = []
    columns = []
    for merged_field in merged_fields:
        key = normalize_column_name(merged_field.name)
        scanned_field = _choose_scanned_field(group.fields.get(key), merged_field.dataType)
        if scanned_field is None:
            column = F.lit(None)
        elif key in group.nanosecond_columns:
            scanned_fields.append(T.StructField(scanned_field.name, T.LongType()))
            column = _convert_nanoseconds(scanned_field)
        else:
            scanned_fields.append(scanned_field)
            column = to_column(scanned_field.name)
        columns.append(column.cast(merged_field.dataType).alias(merged_field.name))

    schema = T.StructType(scanned_fields + partition_fields)
    frame = read_files(directory, "parquet", schema, files=() if is_only_group else group.files)
    if scanned_fields == merged_fields:
        return frame
    return frame.select(*columns, *(to_column(field.name) for field in partition_fields))


def _choose_scanned_field(
    stored_field: T.StructField | None, merged_type: T.DataType
) -> T.StructField | None:
    """Return the field to request from the reader, or None if it cannot give `merged_type`."""
    if stored_field is None or stored_field.dataType == T.NullType():
        return None
    stored_type = stored_field.dataType
    if find_common_type(stored_type, merged_type) != merged_type:
        return None
    # The reader can select a struct's fields by name, whereas a cast matches them by position.
    has_struct = "struct" in stored_type.simpleString()
    return T.StructField(stored_field.name, merged_type if has_struct else stored_type)


def _convert_nanoseconds(timestamp_field: T.StructField) -> Column:
    """Convert a column that was scanned as integer nanoseconds to the field's timestamp type."""
    microseconds = f"{quote_identifier(timestamp_field.name)} div {_NANOSECONDS_PER_MICROSECOND}"
    if timestamp_field.dataType == T.TimestampType():
        return F.expr(f"timestamp_micros({microseconds})")
    return F.expr(build_utc_timestamp_sql(microseconds))


def _coalesce_small_files(
    frame: DataFrame, directory: InputDirectory, groups: Sequence[SchemaGroup]
) -> DataFrame:
    """Spark counts each file as at least 4 MB, so small files make many tasks in every pass."""
    spark = directory.spark
    total_bytes = sum(group.uncompressed_bytes for group in groups)
    task_count = max(TASKS_PER_CORE * count_cores(spark), total_bytes // _BYTES_PER_TASK)
    has_many_files = len(directory.files) > _MAX_FILES_PER_TASK * task_count
    if has_many_files and get_capabilities(spark).has_base_path_option:
        return frame.coalesce(task_count)
    return frame


def _group_files_by_schema(directory: InputDirectory) -> list[SchemaGroup]:
    """Read every footer. The groups are ordered by their first file."""
    large_files = _find_large_remote_files(directory)
    partial_groups = _describe_on_driver(directory, sorted(large_files)) if large_files else []
    other_files = [uri for uri in directory.files if uri not in large_files]
    if other_files:
        blocks = distribute_files(directory.spark, other_files, MAX_FOOTER_BYTES)
        partial_groups += blocks.map(_group_footers_by_schema).collect()

    group_by_signature: dict[str, SchemaGroup] = {}
    for signature, partial_group in partial_groups:
        empty_group = SchemaGroup(partial_group.fields, partial_group.nanosecond_columns)
        group_by_signature.setdefault(signature, empty_group).merge(partial_group)
    return sorted(group_by_signature.values(), key=lambda group: group.files[0])


def _find_large_remote_files(directory: InputDirectory) -> set[str]:
    """Find the files whose footers the driver should fetch.

    Spark loads a whole remote file to send a task its end, whereas Hadoop's API can seek.
    """
    if not is_remote(directory.files):
        return set()
    sizes = fetch_remote_sizes(directory.spark, directory.files)  # which rejects empty files
    if not get_capabilities(directory.spark).has_spark_context:
        return set()
    return {uri for uri, size in sizes.items() if size > MAX_FOOTER_BYTES}


def _describe_on_driver(
    directory: InputDirectory, files: Sequence[str]
) -> list[tuple[str, SchemaGroup]]:
    fetch_footer = partial(_fetch_footer, HadoopFileSystem(directory.spark, directory.base_uri))
    with ThreadPoolExecutor(_FETCH_THREAD_COUNT) as pool:
        return list(_group_footers_by_schema(pool.map(fetch_footer, files)))


def _fetch_footer(file_system: HadoopFileSystem, uri: str) -> InputFile:
    footer_size = _parse_footer_size(file_system.read(uri, _TRAILER_BYTES))
    return InputFile(uri, footer_size, content=file_system.read(uri, footer_size))


def _parse_footer_size(trailer: bytes) -> int:
    """Return the size of the metadata and trailer, capped because a corrupt file gives any."""
    metadata_size = int.from_bytes(trailer[:_LENGTH_BYTES], "little")
    return min(metadata_size + _TRAILER_BYTES, MAX_FOOTER_BYTES)


def _group_footers_by_schema(files: Iterator[InputFile]) -> Iterator[tuple[str, SchemaGroup]]:
    """Group `files` by schema, and yield each group with the text of its Parquet schema."""
    group_by_signature: dict[str, SchemaGroup] = {}
    for file in files:
        footer = _read_footer(file)
        # The first line of the repr has the object's memory address.
        _, _, signature = repr(footer.schema).partition("\n")
        if signature not in group_by_signature:
            group_by_signature[signature] = SchemaGroup.from_footer(footer)
        uri = file.path if file.content else f"file://{file.path}"
        group_by_signature[signature].add_file(uri, footer)
    yield from group_by_signature.items()


def _read_footer(file: InputFile) -> pq.FileMetaData:
    try:
        footer_size = _parse_footer_size(file.read_tail(_TRAILER_BYTES))
        return pq.read_metadata(pa.BufferReader(_MAGIC_NUMBER + file.read_tail(footer_size)))
    except (pa.ArrowException, OSError) as error:
        diagnosis = (
            f"it is not Parquet, or is truncated. Repair or remove it, or set {OPTION.format}."
        )
        raise explain_read_error(error, file.path, diagnosis) from None
