"""List the files that an input path matches, and find their partition columns."""

import posixpath
import re
from dataclasses import dataclass
from urllib.parse import unquote

from pyspark.sql import Column, SparkSession

from cobought._execution.paths import list_matching_files, to_reader_path
from cobought.exceptions import CoboughtError

_DIRECTORY_MARKER_SUFFIX = "$folder$"  # of the empty objects that represent directories on S3
_PARTITION_VALUE_WILDCARD = re.compile(r"=[^/]*[*?\[{]")


@dataclass(frozen=True)
class InputDirectory:
    """The files that a path or glob pattern matches.

    Attributes
    ----------
    spark : SparkSession
    path : str
        The path as the user gave it, for messages.
    glob : str
        The path as Spark's readers take it.
    base_uri : str
        The directory below which `column=value` names are partition directories.
    files : list of str
        The URIs of the files. It is never empty.
    partition_filter : Column or None
        After pruning: the condition that selects the partitions of `files` among those of `glob`.
    """

    spark: SparkSession
    path: str
    glob: str
    base_uri: str
    files: list[str]
    partition_filter: Column | None = None

    @classmethod
    def from_path(cls, spark: SparkSession, path: str, option: str) -> "InputDirectory":
        """List the files under `path`, taken literally or, if that finds none, as a glob pattern.

        Parameters
        ----------
        spark : SparkSession
        path : str
            A local path or a URI.
        option : str
            The `OPTION` placeholder of the option that gave `path`, for error messages.

        Returns
        -------
        InputDirectory

        Raises
        ------
        CoboughtError
            If no file matches, or a file's name contains a colon.
        """
        escaped_path = to_reader_path(spark, path)
        for glob in dict.fromkeys([escaped_path, path]):
            uris = list_matching_files(spark, glob)
            files = [uri for uri in uris if not uri.endswith(_DIRECTORY_MARKER_SUFFIX)]
            if any(":" in get_base_name(uri) for uri in files):
                raise CoboughtError(
                    f"Hadoop cannot read a name with a colon, in {path}. Rename it."
                )
            if files:
                base_uri = _find_base_uri(files, path, glob)
                return cls(spark, path=path, glob=glob, base_uri=base_uri, files=files)
        raise CoboughtError(f"no files at {path}. Check {option}.")

    @property
    def partition_columns(self) -> list[str]:
        """The columns of the `column=value` directories, outermost first.

        Raises `CoboughtError` unless all files are partitioned alike, or none is.
        """
        hierarchies = {
            tuple(map(_parse_partition_column, self.list_subdirectories(uri))) for uri in self.files
        }
        if not any(name for hierarchy in hierarchies for name in hierarchy):
            return []
        names, *other_hierarchies = hierarchies
        if other_hierarchies or not all(names):
            raise CoboughtError(
                f"{self.path} mixes partition directories with other directories, or with files. "
                "Narrow the path."
            )
        return [unquote(name) for name in names]

    def get_relative_path(self, uri: str) -> str:
        """Return the path of the file `uri` relative to `base_uri`."""
        return uri[len(self.base_uri) + 1 :]

    def list_subdirectories(self, uri: str) -> list[str]:
        """Return the names of the directories between `base_uri` and the file `uri`."""
        return self.get_relative_path(uri).split("/")[:-1]


def get_parent_uri(uri: str) -> str:
    """Return the text before the last slash."""
    return uri.rpartition("/")[0]


def get_base_name(uri: str) -> str:
    """Return the text after the last slash."""
    return uri.rpartition("/")[2]


def is_partition_directory(uri: str) -> bool:
    """Return whether the directory's name has the form `column=value`."""
    return "=" in get_base_name(uri)


def _parse_partition_column(directory_name: str) -> str:
    """Return the column of a `column=value` name, or "" for any other name."""
    column, separator, _ = directory_name.partition("=")
    return column if separator else ""


def _find_base_uri(files: list[str], path: str, glob: str) -> str:
    """Return the files' common directory, or its ancestor if partitions have a single value."""
    base_uri = get_parent_uri(posixpath.commonprefix(files))
    # As in Spark, a partition directory that the path names literally gives no column.
    literal_names = [] if _PARTITION_VALUE_WILDCARD.search(glob) else path.split("/")
    while is_partition_directory(base_uri) and get_base_name(base_uri) not in literal_names:
        base_uri = get_parent_uri(base_uri)
    return base_uri
