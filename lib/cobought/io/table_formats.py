"""Detect and open Delta, Hudi and Iceberg tables that are given by path.

Their data files must never be read directly, because those still contain deleted rows.
"""

import re
from typing import NamedTuple

from pyspark.sql import SparkSession

from cobought._execution.errors import is_transient
from cobought._execution.file_system import has_directory
from cobought._execution.paths import list_files, to_local_path, to_writer_path
from cobought._execution.sql import to_column
from cobought._execution.table_formats import explain_missing_format
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.input_directory import (
    InputDirectory,
    get_base_name,
    get_parent_uri,
    is_partition_directory,
)
from cobought.io.input_table import InputTable

MAX_PROBED_DIRECTORIES = 200
_METADATA_DIRECTORY_BY_FORMAT = {"delta": "_delta_log", "hudi": ".hoodie", "iceberg": "metadata"}
_SCHEME_ONLY = re.compile(r"[^/]*/*")


class TableLocation(NamedTuple):
    """A table's format, and the URI of its root directory."""

    table_format: str
    root_uri: str


def find_enclosing_table(directory: InputDirectory) -> TableLocation | None:
    """Find a table that contains any of the input files.

    Parameters
    ----------
    directory : InputDirectory
        The ancestors of its files are probed for a metadata directory, shortest URI first, up to
        `MAX_PROBED_DIRECTORIES` of them.

    Returns
    -------
    TableLocation or None
    """
    candidate_roots = [
        uri
        for uri in _list_ancestors(directory.files)
        if uri == directory.base_uri or not is_partition_directory(uri)
    ]
    for root_uri in sorted(candidate_roots, key=len)[:MAX_PROBED_DIRECTORIES]:
        for table_format in _METADATA_DIRECTORY_BY_FORMAT:
            if _has_table_metadata(directory.spark, root_uri, table_format):
                return TableLocation(table_format, root_uri)
    return None


def open_table_directory(
    directory: InputDirectory, location: TableLocation, option: str
) -> InputTable:
    """Open a table's current snapshot with the data source for its format.

    Parameters
    ----------
    directory : InputDirectory
        The path that the user gave.
    location : TableLocation
        The result of `find_enclosing_table`.
    option : str
        The `OPTION` placeholder of the option that gave the path, for error messages.

    Returns
    -------
    InputTable

    Raises
    ------
    CoboughtError
        If the path is not the table's root directory, or the session lacks the data source.
    """
    spark = directory.spark
    table_format, root_uri = location
    format_name = table_format.capitalize()
    has_root_name = get_base_name(directory.path.rstrip("/")) in (get_base_name(root_uri), ".")
    if not (has_root_name and directory.base_uri.startswith(root_uri)):
        raise CoboughtError(
            f"{directory.path} has files of the {format_name} table at {to_local_path(root_uri)}, "
            f"which may contain deleted rows. Set {option} to that table's directory, and select "
            f"rows with {OPTION.where}."
        )
    message_prefix = f"{directory.path} is a table in {format_name} format, but"
    with explain_missing_format(spark, table_format, message_prefix):
        frame = spark.read.format(table_format).load(to_writer_path(spark, root_uri))
        frame = frame.select(*map(to_column, frame.columns))
    return InputTable(frame, directory.path, format=table_format)


def _list_ancestors(files: list[str]) -> set[str]:
    ancestors: set[str] = set()
    for uri in {get_parent_uri(file) for file in files}:
        while not _SCHEME_ONLY.fullmatch(uri) and uri not in ancestors:
            ancestors.add(uri)
            uri = get_parent_uri(uri)
    return ancestors


def _has_table_metadata(spark: SparkSession, root_uri: str, table_format: str) -> bool:
    metadata_uri = f"{root_uri}/{_METADATA_DIRECTORY_BY_FORMAT[table_format]}"
    try:
        if not has_directory(spark, metadata_uri):
            return False
        if table_format == "iceberg":  # "metadata" is a common name, so check the content too
            return any(".metadata.json" in name for name in list_files(spark, metadata_uri))
        return True
    except (OSError, CoboughtError) as error:
        if is_transient(error):
            raise
        return False  # this account may have no access to a parent directory
