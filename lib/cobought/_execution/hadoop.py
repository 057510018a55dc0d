"""Access files through Hadoop's FileSystem class, so that every URI scheme of the cluster works.

Private API: `SparkSession._jvm`, `SparkSession._jsparkSession` with its
`sessionState().newHadoopConf()`, and `SparkContext._gateway`. PySpark has no public access to
Hadoop's file systems. Tested with PySpark 3.5.10 (conf/constraints-oldest.txt) and 4.3.0
(conf/constraints.txt).
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from cobought._execution.errors import is_transient
from cobought.exceptions import CoboughtError

READ_CHUNK_BYTES = 6000  # Py4J sends a longer reply in two writes, which TCP then delays by 40 ms
WRITE_CHUNK_BYTES = 1 << 20
MILLISECONDS_PER_SECOND = 1000


@contextmanager
def _translate_java_errors() -> Iterator[None]:
    try:
        yield
    except Py4JJavaError as error:
        raise OSError(error.java_exception.toString().splitlines()[0]) from None


class HadoopFileSystem:
    """Implements `FileSystem` in the driver's JVM.

    Parameters
    ----------
    spark : SparkSession
        A session with a SparkContext. Its Hadoop configuration applies.
    root : str
        Any path or URI in the file system.

    Raises
    ------
    CoboughtError
        If Hadoop cannot create a file system for `root`, and a retry would not help.
    """

    def __init__(self, spark: SparkSession, root: str) -> None:
        session: Any = spark
        self._gateway = session.sparkContext._gateway
        self._apache_package = session._jvm.org.apache
        self._fs_package = self._apache_package.hadoop.fs
        self._to_path = self._fs_package.Path
        self._configuration = session._jsparkSession.sessionState().newHadoopConf()
        try:
            self._file_system = self._to_path(root).getFileSystem(self._configuration)
        except Py4JJavaError as error:
            if is_transient(error):
                raise
            cause = error.java_exception.getMessage()
            raise CoboughtError(f"cannot reach {root}: {cause}") from None

    def to_uri(self, path: str) -> str:
        return self._file_system.makeQualified(self._to_path(path)).toString()

    @_translate_java_errors()
    def exists(self, path: str) -> bool:
        return self._file_system.exists(self._to_path(path))

    @_translate_java_errors()
    def get_modification_time(self, path: str) -> float:
        status = self._file_system.getFileStatus(self._to_path(path))
        return status.getModificationTime() / MILLISECONDS_PER_SECOND

    @_translate_java_errors()
    def list_names(self, directory: str) -> list[str]:
        if not self.exists(directory):
            return []
        try:
            statuses = self._file_system.listStatus(self._to_path(directory))
        except Py4JJavaError:
            if self.exists(directory):
                raise
            return []  # another job has just removed it
        return sorted(status.getPath().getName() for status in statuses)

    @_translate_java_errors()
    def create_directory(self, path: str) -> None:
        if not self._file_system.mkdirs(self._to_path(path)):
            raise OSError(f"cannot create {path}")

    @_translate_java_errors()
    def read(self, path: str, tail_bytes: int | None = None) -> bytes:
        """Return the content of a file, or at most its last `tail_bytes`."""
        file_size = self._file_system.getFileStatus(self._to_path(path)).getLen()
        start_offset = 0 if tail_bytes is None else max(file_size - tail_bytes, 0)
        with closing(self._file_system.open(self._to_path(path))) as stream:
            stream.seek(start_offset)
            read_chunk = self._apache_package.commons.io.IOUtils.toByteArray
            return b"".join(
                read_chunk(stream, min(READ_CHUNK_BYTES, file_size - offset))
                for offset in range(start_offset, file_size, READ_CHUNK_BYTES)
            )

    @_translate_java_errors()
    def write(self, path: str, data: bytes) -> None:
        overwrite = True  # Py4J takes no keyword arguments
        with closing(self._file_system.create(self._to_path(path), overwrite)) as stream:
            for offset in range(0, len(data), WRITE_CHUNK_BYTES):
                stream.write(data[offset : offset + WRITE_CHUNK_BYTES])

    @_translate_java_errors()
    def move(self, source: str, target: str) -> None:
        # Hadoop would move `source` into an existing `target`, or create missing parents.
        target_parent, _, _ = target.rpartition("/")
        is_moved = (
            self.exists(target_parent)
            and not self.exists(target)
            and self._file_system.rename(self._to_path(source), self._to_path(target))
        )
        if not is_moved:
            raise OSError(f"cannot move {source} to {target}")

    @_translate_java_errors()
    def replace(self, source: str, target: str) -> None:
        rename_enum = self._fs_package.Options.Rename
        options = self._gateway.new_array(rename_enum, 1)
        options[0] = rename_enum.OVERWRITE
        self._fs_package.FileUtil.rename(
            self._file_system, self._to_path(source), self._to_path(target), options
        )

    @_translate_java_errors()
    def copy(self, source: str, target: str) -> None:
        """Copy a file or a directory within this file system."""
        delete_source = False
        is_copied = self._fs_package.FileUtil.copy(
            self._file_system,
            self._to_path(source),
            self._file_system,
            self._to_path(target),
            delete_source,
            self._configuration,
        )
        if not is_copied:
            raise OSError(f"cannot copy {source} to {target}")

    @_translate_java_errors()
    def delete(self, path: str) -> None:
        recursive = True
        if not self._file_system.delete(self._to_path(path), recursive) and self.exists(path):
            raise OSError(f"cannot delete {path}")

    def delete_if_empty(self, directory: str) -> None:
        recursive = False
        with suppress(Py4JJavaError):
            self._file_system.delete(self._to_path(directory), recursive)
