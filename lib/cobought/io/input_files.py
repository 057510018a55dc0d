"""Give Spark tasks access to the bytes of input files.

A task opens a local file itself, because the JVM would keep several copies of the content in
memory. A remote file is sent to the task by Spark's `binaryFile` source.
"""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from cobought._execution.frames import parallelize_blocks
from cobought._execution.paths import to_local_path, to_reader_path
from cobought._execution.session import count_cores
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought.exceptions import CoboughtError

TASKS_PER_CORE = 2
# Many files or splits get more tasks than that, for which these are the targets.
_FILES_PER_TASK = 500
_MAX_TASKS_FOR_FILES = 64
_SPLITS_PER_TASK = 8
# Runtimes differ in how many leading components of a URI, such as its authority, they report.
_MAX_OMITTED_URI_COMPONENTS = 4


class FileSplit(NamedTuple):
    """The byte range `start:stop` of a large text file. It contains whole rows."""

    start: int
    stop: int
    is_last: bool
    preceding_line_count: int
    encoding: str


class InputFile(NamedTuple):
    """An input file, as a task receives it.

    Attributes
    ----------
    path : str
        A local path, or the URI of a remote file.
    size : int
        The size of the whole file, in bytes.
    content : bytes or None
        The bytes of a remote file; only the last ones if it is large. None for a local file.
    split : FileSplit or None
        The range that this task parses. None means the whole file.
    """

    path: str
    size: int
    content: bytes | None
    split: FileSplit | None = None

    def open(self) -> IO[bytes]:
        """Open the local file, or `content`, as a binary stream."""
        return open(self.path, "rb") if self.content is None else io.BytesIO(self.content)

    def read_tail(self, byte_count: int) -> bytes:
        """Read the last `byte_count` bytes, or all if there are fewer."""
        with self.open() as stream:
            stream_size = stream.seek(0, io.SEEK_END)
            stream.seek(max(stream_size - byte_count, 0))
            return stream.read()


def distribute_files(
    spark: SparkSession,
    files: Sequence[str],
    max_content_bytes: int,
    splits_by_path: Mapping[str, Sequence[FileSplit]] | None = None,
) -> SparkBlockDataset:
    """Distribute files among tasks.

    Parameters
    ----------
    spark : SparkSession
    files : sequence of str
        URIs on one file system. It must not be empty.
    max_content_bytes : int
        Of a larger remote file, the task receives only this many bytes from the end.
    splits_by_path : mapping of str to sequence of FileSplit, optional
        The local files that are read in splits, by local path.

    Returns
    -------
    SparkBlockDataset
        One `InputFile` per file or split. Evaluating it raises `CoboughtError` for an empty local
        file, but skips an empty remote one; see `check_remote_files`.
    """
    if is_remote(files):
        return _distribute_remote_files(spark, files, max_content_bytes)
    return _distribute_local_files(spark, files, splits_by_path or {})


def is_remote(files: Sequence[str]) -> bool:
    """Return whether the URIs, which share a file system, are not on the local one."""
    return not files[0].startswith("file:")


def check_remote_files(spark: SparkSession, files: Sequence[str]) -> None:
    """Raise `CoboughtError` if `files` are remote and one is empty, which Spark would skip."""
    if is_remote(files):
        fetch_remote_sizes(spark, files)


def fetch_remote_sizes(spark: SparkSession, files: Sequence[str]) -> dict[str, int]:
    """Return each remote file's size in bytes, by URI. Raise `CoboughtError` if one is empty."""
    rows = _read_binary_files(spark, files).select("path", "length").collect()
    size_by_reported_path = {_strip_scheme(row.path): row.length for row in rows}
    return {uri: _look_up_size(uri, size_by_reported_path) for uri in files}


def build_empty_file_error(path: str) -> CoboughtError:
    """Build the error for a file without content."""
    return CoboughtError(
        f"{to_local_path(path)} holds no rows: it is empty. Load it again, or remove it."
    )


def _strip_scheme(uri: str) -> str:
    return uri.partition(":/")[2].lstrip("/") or uri


def _look_up_size(uri: str, size_by_reported_path: Mapping[str, int]) -> int:
    components = uri.split("/")
    for omitted_count in range(_MAX_OMITTED_URI_COMPONENTS + 1):
        if size := size_by_reported_path.get("/".join(components[omitted_count:])):
            return size
    raise build_empty_file_error(uri)


def _read_binary_files(spark: SparkSession, files: Sequence[str]) -> DataFrame:
    return spark.read.format("binaryFile").load([to_reader_path(spark, uri) for uri in files])


def _distribute_remote_files(
    spark: SparkSession, files: Sequence[str], max_content_bytes: int
) -> SparkBlockDataset:
    tail = F.substring("content", -max_content_bytes, max_content_bytes)
    content = F.when(F.col("length") > max_content_bytes, tail).otherwise(F.col("content"))
    frame = _read_binary_files(spark, files).select("path", "length", content)
    return SparkBlockDataset(frame).map(_iter_remote_files)


def _iter_remote_files(tables: Iterator[pa.Table]) -> Iterator[InputFile]:
    for table in tables:
        for path, size, content in zip(*table.columns, strict=True):
            yield InputFile(path.as_py(), size.as_py(), content.as_py())


def _distribute_local_files(
    spark: SparkSession, files: Sequence[str], splits_by_path: Mapping[str, Sequence[FileSplit]]
) -> SparkBlockDataset:
    work_items: list[tuple[str, FileSplit | None]] = []
    for path in map(to_local_path, files):
        work_items.extend((path, split) for split in splits_by_path.get(path, [None]))
    extra_split_count = len(work_items) - len(files)
    target_task_count = max(
        TASKS_PER_CORE * count_cores(spark),
        min(len(files) // _FILES_PER_TASK, _MAX_TASKS_FOR_FILES),
        extra_split_count // _SPLITS_PER_TASK,
    )
    task_count = min(len(work_items), target_task_count)
    assignments = [work_items[task_index::task_count] for task_index in range(task_count)]
    return parallelize_blocks(spark, assignments).map(_iter_local_files)


def _iter_local_files(
    assignments: Iterator[list[tuple[str, FileSplit | None]]],
) -> Iterator[InputFile]:
    for work_items in assignments:
        for path, split in work_items:
            size = os.path.getsize(path)
            if not size:
                raise build_empty_file_error(path)
            yield InputFile(path, size, content=None, split=split)
