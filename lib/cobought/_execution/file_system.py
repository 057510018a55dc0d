"""File operations on the driver: through Hadoop, or on the local disk for an in-process Sail."""

import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from pyspark.sql import SparkSession

from cobought._execution.capabilities import get_capabilities
from cobought._execution.hadoop import HadoopFileSystem
from cobought._execution.paths import has_scheme, list_files, to_local_path
from cobought._execution.session import IN_PROCESS_SETTING, get_setting


class FileSystem(Protocol):
    """The file operations that storing a run needs. A failed operation raises OSError."""

    def to_uri(self, path: str) -> str:
        """Return `path` as an absolute path or a fully qualified URI."""

    def exists(self, path: str) -> bool:
        """Whether `path` exists. A failed look-up raises, and does not return false."""

    def get_modification_time(self, path: str) -> float:
        """Return the time of the last modification, in seconds since the Unix epoch."""

    def list_names(self, directory: str) -> list[str]:
        """Return the sorted names of the entries of `directory`, or [] if it does not exist."""

    def create_directory(self, path: str) -> None:
        """Create a directory and its parents, unless they exist."""

    def read(self, path: str) -> bytes:
        """Return the content of a file."""

    def write(self, path: str, data: bytes) -> None:
        """Create or overwrite a file, and create its missing parents. It is not atomic."""

    def move(self, source: str, target: str) -> None:
        """Rename `source`. The parent of `target` must exist, and `target` must not."""

    def replace(self, source: str, target: str) -> None:
        """Rename the file `source` over `target`. It is atomic on a local disk and on HDFS."""

    def delete(self, path: str) -> None:
        """Delete a file, or a directory recursively, if it exists."""

    def delete_if_empty(self, directory: str) -> None:
        """Delete `directory` if it has no entries. Any failure is ignored."""


class LocalFileSystem:
    """Implements `FileSystem` on the local disk, without a JVM."""

    def to_uri(self, path: str) -> str:
        return os.path.abspath(to_local_path(path))

    def exists(self, path: str) -> bool:
        try:
            os.stat(to_local_path(path))
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def get_modification_time(self, path: str) -> float:
        return os.path.getmtime(path)

    def list_names(self, directory: str) -> list[str]:
        with suppress(FileNotFoundError):
            # Hadoop may have written this directory, and its listings omit checksum files.
            return sorted(name for name in os.listdir(directory) if not name.endswith(".crc"))
        return []

    def create_directory(self, path: str) -> None:
        os.makedirs(path, exist_ok=True)

    def read(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def write(self, path: str, data: bytes) -> None:
        self.create_directory(os.path.dirname(path))
        Path(path).write_bytes(data)

    def move(self, source: str, target: str) -> None:
        if self.exists(target):
            raise FileExistsError(f"cannot move {source} to {target}")
        os.rename(source, target)

    def replace(self, source: str, target: str) -> None:
        os.replace(source, target)

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            if os.path.isdir(path):
                shutil.rmtree(path)
            else:
                os.unlink(path)

    def delete_if_empty(self, directory: str) -> None:
        with suppress(OSError):
            os.rmdir(directory)


def get_file_system(spark: SparkSession, path: str) -> FileSystem | None:
    """Return the file system of `path`, or None if only a remote server can access it."""
    if get_capabilities(spark).has_spark_context:
        return HadoopFileSystem(spark, path)
    is_local = path.startswith("file:") or not has_scheme(path)
    return LocalFileSystem() if is_local and get_setting(spark, IN_PROCESS_SETTING) else None


def write_atomically(file_system: FileSystem, uri: str, data: bytes) -> None:
    """Create or replace the file at `uri`, so that readers never see part of `data`."""
    if uri.startswith("file:"):  # Hadoop's local file system would delete the old file first
        file_system = LocalFileSystem()
        uri = to_local_path(uri)
    parent_uri, _, _ = uri.rpartition("/")
    temporary_uri = f"{parent_uri}/.cobought-{uuid.uuid4().hex}"
    try:
        file_system.write(temporary_uri, data)
        file_system.replace(temporary_uri, uri)
    finally:
        file_system.delete(temporary_uri)


def has_directory(spark: SparkSession, path: str) -> bool:
    """Whether `path` exists. On a remote server, a directory without files counts as missing."""
    file_system = get_file_system(spark, path)
    return file_system.exists(path) if file_system else bool(list_files(spark, path))
