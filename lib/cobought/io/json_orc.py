"""Open JSON and ORC files through Spark's readers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from cobought._execution.capabilities import get_capabilities
from cobought._execution.errors import is_transient, summarize_error
from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.file_options import FileOptions
from cobought.io.input_directory import InputDirectory
from cobought.io.input_files import InputFile, check_remote_files, distribute_files, is_remote
from cobought.io.input_table import InputTable
from cobought.io.missing_columns import FILE_COLUMN, RowsByFile
from cobought.io.partitions import build_string_fields
from cobought.io.spark_reader import read_files, union_frames
from cobought.io.text.decoding import MAX_IN_MEMORY_BYTES
from cobought.io.text_files import open_text

_SAMPLE_BYTES = 1 << 20
_BOM_AND_WHITESPACE = b"\xef\xbb\xbf \t\r\n"
_ARRAY_OF_NON_OBJECTS = re.compile(rb"\[\s*[^{\s]")
_OBJECT_ON_ONE_LINE = re.compile(rb"\{.*(\}[ \t\r]*\n|\Z)")
_WRAPPED_RECORDS = re.compile(rb'\{"\w+": ?\[\{.*\]\}\s*\Z')  # as from an API: {"orders": [...]}


class JsonStructure(Enum):
    """How a JSON file is organized at its top level."""

    ARRAYS = auto()  # each basket is an array of items
    LINES = auto()  # one object per line
    DOCUMENT = auto()  # one value that contains all the objects


def open_json_or_orc(
    directory: InputDirectory, options: FileOptions, file_format: str
) -> InputTable:
    """Open JSON or ORC files, with the union of their schemas.

    Parameters
    ----------
    directory : InputDirectory
    options : FileOptions
        Used only for JSON arrays of items, which are read as ragged text.
    file_format : {"json", "orc"}

    Returns
    -------
    InputTable

    Raises
    ------
    CoboughtError
        If a file is empty or malformed, or the runtime has no reader for it.
    """
    # This also runs for ORC, because it rejects empty files.
    structure = _inspect_files(directory)
    if file_format == "json" and structure is JsonStructure.ARRAYS:
        return open_text(directory, replace(options, layout="ragged"), file_format)
    is_multiline = file_format == "json" and structure is JsonStructure.DOCUMENT
    _check_runtime_support(directory, file_format, is_multiline)

    data_fields = _infer_data_fields(directory, file_format, is_multiline)
    schema = T.StructType(data_fields + build_string_fields(directory.partition_columns))
    scan = read_files(directory, file_format, schema, is_multiline=is_multiline)
    is_wrapped = is_multiline and _is_single_array_of_structs(data_fields)
    frame = scan.select(F.inline(to_column(data_fields[0].name))) if is_wrapped else scan
    table = InputTable(frame, directory.path, format=file_format)
    if len(directory.files) == 1:
        return table

    frame_with_paths = _add_file_column(directory, scan, schema)
    if is_wrapped:
        records = F.inline(to_column(data_fields[0].name))
        frame_with_paths = frame_with_paths.select(FILE_COLUMN, records)
    return replace(table, rows_by_file=RowsByFile(frame_with_paths, frame.columns))


def detect_json_structure(sample: bytes) -> JsonStructure:
    """Classify a JSON file by its first bytes."""
    sample = sample.lstrip(_BOM_AND_WHITESPACE)
    if _ARRAY_OF_NON_OBJECTS.match(sample):
        return JsonStructure.ARRAYS
    if _OBJECT_ON_ONE_LINE.match(sample) and not _WRAPPED_RECORDS.match(sample):
        return JsonStructure.LINES
    return JsonStructure.DOCUMENT


def _inspect_files(directory: InputDirectory) -> JsonStructure:
    """Check that no file is empty, and return the structure of the first."""
    check_remote_files(directory.spark, directory.files)
    files = directory.files[:1] if is_remote(directory.files) else directory.files
    blocks = distribute_files(directory.spark, files, MAX_IN_MEMORY_BYTES)
    structure_by_path = dict(blocks.map(_inspect_task_files).collect())
    return structure_by_path[min(structure_by_path)]


def _inspect_task_files(files: Iterator[InputFile]) -> Iterator[tuple[str, JsonStructure]]:
    # Consuming the whole iterator raises for any empty file.
    first_file = min(files, key=lambda file: file.path, default=None)
    if first_file is None:
        return
    path = first_file.path
    stream = pa.BufferReader(first_file.content) if first_file.content else pa.OSFile(path)
    compression = "gzip" if path.lower().endswith(".gz") else None
    sample = pa.input_stream(stream, compression).read(_SAMPLE_BYTES)
    yield path, detect_json_structure(sample)


def _check_runtime_support(directory: InputDirectory, file_format: str, is_multiline: bool) -> None:
    is_json_lines = file_format == "json" and not is_multiline
    if not (is_json_lines or get_capabilities(directory.spark).reads_orc_and_json_documents):
        description = "json documents" if is_multiline else file_format
        raise CoboughtError(
            f"Sail cannot read {directory.path}, as {description}. Use {OPTION.runtime('spark')}."
        )


def _infer_data_fields(
    directory: InputDirectory, file_format: str, is_multiline: bool
) -> list[T.StructField]:
    """Infer the fields other than partition columns, from the files that pruning has kept."""
    files = () if directory.partition_filter is None else directory.files
    try:
        schema = read_files(directory, file_format, files=files, is_multiline=is_multiline).schema
    except PySparkException as error:
        if is_transient(error):
            raise
        raise CoboughtError(
            f"cannot read {directory.path} as {file_format.upper()}: {summarize_error(error)}"
        ) from None
    partition_columns = directory.partition_columns
    return [field for field in schema if field.name not in partition_columns]


def _is_single_array_of_structs(fields: list[T.StructField]) -> bool:
    return len(fields) == 1 and fields[0].dataType.simpleString().startswith("array<struct")


def _add_file_column(directory: InputDirectory, scan: DataFrame, schema: T.StructType) -> DataFrame:
    if get_capabilities(directory.spark).has_file_metadata_column:
        # Unity Catalog forbids input_file_name(), but provides the _metadata column.
        return scan.withColumn(FILE_COLUMN, F.col("_metadata.file_path"))
    # This runtime cannot report a row's file, so each is scanned separately. It reads only JSON.
    frames = [
        read_files(directory, "json", schema, files=[uri]).withColumn(FILE_COLUMN, F.lit(uri))
        for uri in directory.files
    ]
    return union_frames(frames)
