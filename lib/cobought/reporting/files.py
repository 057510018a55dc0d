"""Write a report or an export atomically, to the driver's disk or to a URI."""

import os
from collections.abc import Sequence
from pathlib import Path

from pyspark.sql import SparkSession

from cobought._execution.file_system import (
    FileSystem,
    LocalFileSystem,
    get_file_system,
    write_atomically,
)
from cobought._execution.paths import has_scheme, to_local_path
from cobought.exceptions import CoboughtError


def check_output_file(
    spark: SparkSession, path: str, option: str, extensions: Sequence[str]
) -> None:
    """Check an output path, so that a job fails before it computes anything.

    Parameters
    ----------
    spark : SparkSession
        The session whose file systems resolve a URI.
    path : str
        A path on the driver's disk, or a URI.
    option : str
        The placeholder of the option that gave `path`, for error messages.
    extensions : sequence of str
        An existing file may be overwritten only if it has one of these lowercase extensions.

    Raises
    ------
    CoboughtError
        If `path` is not writable, is a directory, or is an existing file of another type.
    """
    file_system = _select_file_system(spark, path)
    uri = file_system.to_uri(path)
    if isinstance(file_system, LocalFileSystem) and not _is_writable_local_file(uri):
        raise CoboughtError(f"cannot write {path}. Set {option} to a file that can be written.")
    if not file_system.exists(uri):
        return
    has_expected_extension = path.lower().endswith(tuple(extensions))
    if not has_expected_extension or _is_remote_directory(file_system, uri):
        raise CoboughtError(
            f"{path} exists and is not a {' or '.join(extensions)} file. "
            f"Set {option} to another path."
        )


def write_file(spark: SparkSession, path: str, data: bytes) -> None:
    """Create or replace the file at `path`, so that readers never see part of `data`."""
    file_system = _select_file_system(spark, path)
    write_atomically(file_system, file_system.to_uri(path), data)


def _select_file_system(spark: SparkSession, path: str) -> FileSystem:
    """A path without a scheme is on the driver's disk, whatever Hadoop's default file system is."""
    if not has_scheme(to_local_path(path)):
        return LocalFileSystem()
    file_system = get_file_system(spark, path)
    if file_system is None:
        raise CoboughtError(f"cannot write {path} over Spark Connect. Give a local file.")
    return file_system


def _is_writable_local_file(path: str) -> bool:
    if os.path.isdir(path):
        return False
    nearest_ancestor = next(parent for parent in Path(path).parents if parent.exists())
    return nearest_ancestor.is_dir() and os.access(nearest_ancestor, os.W_OK)


def _is_remote_directory(file_system: FileSystem, uri: str) -> bool:
    if isinstance(file_system, LocalFileSystem):
        return False
    _, _, file_name = uri.rpartition("/")
    return file_system.list_names(uri) != [file_name]  # Hadoop lists a file as its only entry
