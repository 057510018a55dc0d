"""Read the Parquet, JSON or ORC files of an `InputDirectory` with Spark's `DataFrameReader`."""

import posixpath
from collections.abc import Sequence
from itertools import groupby

from pyspark.sql import DataFrame, DataFrameReader
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from cobought._execution.capabilities import get_capabilities
from cobought._execution.paths import to_reader_path
from cobought.io.input_directory import InputDirectory
from cobought.io.partitions import parse_partition_values


def read_files(
    directory: InputDirectory,
    file_format: str,
    schema: StructType | None = None,
    *,
    files: Sequence[str] = (),
    is_multiline: bool = False,
) -> DataFrame:
    """Read some or all of the input files, with their partition columns.

    Parameters
    ----------
    directory : InputDirectory
    file_format : {"parquet", "json", "orc"}
    schema : StructType, optional
        By default Spark infers it, and `directory.partition_filter` is not applied.
    files : sequence of str, optional
        The URIs of the files to read. By default, all of `directory`.
    is_multiline : bool
        Whether each JSON file is one document, rather than one record per line.

    Returns
    -------
    DataFrame
    """
    spark = directory.spark
    reader = spark.read.format(file_format).options(
        mode="FAILFAST",
        prefersDecimal=True,  # a double would round a long id
        multiLine=is_multiline,
        mergeSchema=True,
    )
    if schema:
        reader = reader.schema(schema)

    is_subset = bool(files) or directory.partition_filter is not None
    if not directory.partition_columns:
        reader = reader.option("recursiveFileLookup", True)
    elif is_subset and not get_capabilities(spark).has_base_path_option:
        return _read_each_partition(directory, reader, files or directory.files)
    else:
        reader = reader.option("basePath", directory.base_uri)

    paths = [to_reader_path(spark, uri) for uri in files]
    frame = reader.load(paths or directory.glob)
    if schema and directory.partition_filter is not None:
        return frame.where(directory.partition_filter)
    return frame


def union_frames(frames: Sequence[DataFrame]) -> DataFrame:
    """Union `frames` by position, as a balanced tree: a deep plan would overflow the stack."""
    if len(frames) <= 1:
        return frames[0]
    middle = len(frames) // 2
    return union_frames(frames[:middle]).union(union_frames(frames[middle:]))


def _read_each_partition(
    directory: InputDirectory, reader: DataFrameReader, files: Sequence[str]
) -> DataFrame:
    """Scan each partition separately, and add its values as literals."""
    partition_columns = directory.partition_columns
    frames = []
    for _, group in groupby(sorted(files), posixpath.dirname):
        uris = list(group)
        values = parse_partition_values(uris[0], partition_columns)
        literals = {name: F.lit(value).cast("string") for name, value in values.items()}
        paths = [to_reader_path(directory.spark, uri) for uri in uris]
        frames.append(reader.load(paths).withColumns(literals))
    return union_frames(frames)
