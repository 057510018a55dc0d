"""Parse the values of Hive-style `column=value` directories, and prune them by a SQL condition.

Partition values are always strings, as written, so that `store=007` and `store=7` stay distinct.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from urllib.parse import unquote

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.exceptions import NoBasketsError
from cobought.io.column_names import find_referenced_columns
from cobought.io.input_directory import InputDirectory
from cobought.io.text.values import ValueFormat

_HIVE_NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"


def build_string_fields(names: Iterable[str]) -> list[T.StructField]:
    """Return a nullable string field for each name."""
    return [T.StructField(name, T.StringType()) for name in names]


def parse_partition_values(path: str, partition_columns: Sequence[str]) -> dict[str, str | None]:
    """Return the value of each partition column for the file at `path`; None for null or empty."""
    directory_names = path.split("/")[-len(partition_columns) - 1 : -1]
    values: dict[str, str | None] = {}
    for column, directory_name in zip(partition_columns, directory_names, strict=False):
        value = unquote(directory_name.partition("=")[2])
        values[column] = None if value in (_HIVE_NULL_VALUE, "") else value
    return values


def prune_partitions(
    directory: InputDirectory, where: str | None, value_format: ValueFormat
) -> tuple[InputDirectory, str | None]:
    """Apply the conjuncts of `where` that reference only partition columns to the list of files.

    Parameters
    ----------
    directory : InputDirectory
    where : str or None
        A SQL condition on the input rows.
    value_format : ValueFormat
        How partition values write numbers and dates.

    Returns
    -------
    directory : InputDirectory
        The files of the selected partitions.
    remaining_where : str or None
        The other conjuncts, which the caller must apply to the rows.

    Raises
    ------
    NoBasketsError
        If no partition is selected.
    """
    columns = directory.partition_columns
    if not (where and find_referenced_columns(where, columns)):
        return directory, where
    from cobought.io.expressions import filter_rows, split_condition

    partition_condition, remaining_where = split_condition(where, columns)
    if partition_condition is None:
        return directory, where

    partition_by_uri = {
        uri: tuple(parse_partition_values(uri, columns).values()) for uri in directory.files
    }
    partitions = list(set(partition_by_uri.values()))
    frame = directory.spark.createDataFrame(partitions, T.StructType(build_string_fields(columns)))
    frame, _ = filter_rows(frame.coalesce(1), partition_condition, value_format, columns)
    selected_partitions = set(frame.collect())
    files = [uri for uri, partition in partition_by_uri.items() if partition in selected_partitions]
    if not files:
        raise NoBasketsError(f"no baskets in {directory.path}: no partition meets {OPTION.where}.")
    partition_filter = _build_partition_filter(columns, selected_partitions)
    return replace(directory, files=files, partition_filter=partition_filter), remaining_where


def _build_partition_filter(
    columns: Sequence[str], partitions: Collection[Sequence[str | None]]
) -> Column:
    """Build the condition that a row is in one of `partitions`, by comparing joined values."""
    non_null_columns = [F.coalesce(to_column(name), F.lit(_HIVE_NULL_VALUE)) for name in columns]
    selected_keys = [
        "/".join(_HIVE_NULL_VALUE if value is None else value for value in partition)
        for partition in partitions
    ]
    return F.concat_ws("/", *non_null_columns).isin(selected_keys)
