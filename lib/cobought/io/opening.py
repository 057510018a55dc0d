"""Open a catalog table or a path as an `InputTable`, with the reader for its format."""

from dataclasses import replace

from pyspark.errors import ParseException, PySparkException
from pyspark.sql import SparkSession

from cobought._execution.catalog import is_missing_table_error
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.file_formats import detect_directory_format
from cobought.io.file_options import FileOptions
from cobought.io.input_directory import InputDirectory
from cobought.io.input_table import InputTable
from cobought.io.json_orc import open_json_or_orc
from cobought.io.parquet import open_parquet
from cobought.io.partitions import prune_partitions
from cobought.io.table_formats import find_enclosing_table, open_table_directory
from cobought.io.text_files import open_text


def open_table(spark: SparkSession, name: str, option: str) -> InputTable:
    """Open a table or view of the session's catalog.

    Parameters
    ----------
    spark : SparkSession
    name : str
        The table's name, optionally qualified.
    option : str
        The `OPTION` placeholder of the option that gave `name`, for error messages.

    Returns
    -------
    InputTable

    Raises
    ------
    CoboughtError
        If the table does not exist, or `name` is not a valid identifier.
    """
    try:
        frame = spark.read.table(name)
        frame.schema  # noqa: B018  Spark Connect resolves the table only when asked for its schema
    except PySparkException as error:
        if not (is_missing_table_error(error) or isinstance(error, ParseException)):
            raise
        raise CoboughtError(f'no table "{name}" in the catalog. Check {option}.') from None
    return InputTable(frame, name, format="table")


def open_files(
    spark: SparkSession, path: str, options: FileOptions, option: str = OPTION.input
) -> InputTable:
    """Open a file, a directory, a glob pattern, or a Delta, Hudi or Iceberg table's directory.

    Parameters
    ----------
    spark : SparkSession
    path : str
        A local path or a URI.
    options : FileOptions
        How to read the files.
    option : str
        The `OPTION` placeholder of the option that gave `path`, for error messages.

    Returns
    -------
    InputTable
        Its `where` is the part of `options.where` that partition pruning has not applied.

    Raises
    ------
    NoBasketsError
        If no partition satisfies `options.where`.
    CoboughtError
        If `path` matches no file, or the files are empty, malformed or of several formats.
    """
    directory = InputDirectory.from_path(spark, path, option)
    if location := find_enclosing_table(directory):
        table = replace(open_table_directory(directory, location, option), where=options.where)
    else:
        table = _open_data_files(directory, options)
    decimal_mark = options.value_format.decimal_mark or table.value_format.decimal_mark
    return replace(table, value_format=replace(options.value_format, decimal_mark=decimal_mark))


def _open_data_files(directory: InputDirectory, options: FileOptions) -> InputTable:
    # The text reader converts workbooks to CSV.
    requested_format = "csv" if options.format == "xlsx" else options.format
    file_format = detect_directory_format(directory, requested_format)
    directory, remaining_where = prune_partitions(directory, options.where, options.value_format)
    if file_format == "parquet":
        table = open_parquet(directory)
    elif file_format in ("csv", "dat"):
        table = open_text(directory, options, file_format)
    else:
        table = open_json_or_orc(directory, options, file_format)
    return replace(
        table, where=remaining_where, partition_columns=tuple(directory.partition_columns)
    )
