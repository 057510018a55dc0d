"""Convert paths for Spark's readers and writers, and list files.

Listing uses only Spark's readers, so it works on every platform.
"""

import os
import re
from urllib.parse import quote, unquote

from pyspark.sql import SparkSession

from cobought._execution.capabilities import get_capabilities
from cobought._execution.errors import is_missing_path_error
from cobought._execution.session import IN_PROCESS_SETTING, get_setting
from cobought.exceptions import CoboughtError

_GLOB_METACHARACTER = re.compile(r"([\\*?\[\]{}])")
_UNESCAPED_ASTERISK = re.compile(r"(?<!\\)\*")
_INVALID_PATH_ERROR = re.compile(
    r"(Illegal file pattern|No FileSystem for scheme|Relative path in absolute URI"
    r"|Permission denied|Class \S+ not found|glob pattern).*"
)


def has_scheme(path: str) -> bool:
    """Whether `path` is a URI. A single letter before the colon is a Windows drive."""
    return bool(re.match(r"[A-Za-z][\w+.-]+:/", path))


def to_local_path(uri: str) -> str:
    """Remove a `file:` scheme, if there is one."""
    return re.sub(r"^file:(//)?", "", uri)


def to_reader_path(spark: SparkSession, path: str) -> str:
    """Escape `path`, so that a DataFrameReader does not interpret it as a glob."""
    if get_capabilities(spark).expects_url_paths:
        return to_writer_path(spark, path)
    return _GLOB_METACHARACTER.sub(r"\\\1", path)


def to_writer_path(spark: SparkSession, path: str) -> str:
    """Convert `path` for a DataFrameWriter, which on Sail takes a percent-encoded URL."""
    if not get_capabilities(spark).expects_url_paths:
        return path
    if not has_scheme(path) and (os.path.isabs(path) or get_setting(spark, IN_PROCESS_SETTING)):
        path = f"file://{os.path.abspath(path)}"
    return quote(path, safe="/:=@+") if has_scheme(path) else path


def list_matching_files(spark: SparkSession, glob: str) -> list[str]:
    """List the files that match `glob`, or are under a directory that does. None is read.

    Parameters
    ----------
    spark : SparkSession
        The session whose file systems are searched.
    glob : str
        A path or a pattern, as a DataFrameReader takes it.

    Returns
    -------
    list of str
        Sorted, percent-decoded URIs, without hidden files. It is empty if nothing matches.

    Raises
    ------
    CoboughtError
        If `glob` is malformed, its scheme has no file system, or permission is denied.
    """
    reader = spark.read.format("binaryFile").option("recursiveFileLookup", "true")
    # Given a single path, Spark looks for a streaming sink's log under it, and logs a stack trace
    # if the path is a pattern. Passing the pattern twice skips that look-up.
    paths = [glob, glob] if _UNESCAPED_ASTERISK.search(glob) else [glob]
    try:
        return sorted({unquote(uri) for uri in reader.load(paths).inputFiles()})
    except Exception as error:
        if is_missing_path_error(error):
            return []
        if match := _INVALID_PATH_ERROR.search(str(error)):
            raise CoboughtError(f"cannot use the path {glob}: {match.group()}") from None
        raise


def list_files(spark: SparkSession, path: str) -> list[str]:
    """Like `list_matching_files`, but `path` is literal."""
    return list_matching_files(spark, to_reader_path(spark, path))
