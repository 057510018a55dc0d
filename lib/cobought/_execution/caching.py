"""Cache a DataFrame on any platform, and free the cache when its scope closes.

`DataFrame.persist` has no effect on Sail, and raises on serverless platforms. There the rows are
written to a private scratch directory, or else to an encrypted table in the catalog.
"""

import atexit
import secrets
import shutil
import uuid
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from cobought._execution.capabilities import get_capabilities
from cobought._execution.paths import to_writer_path
from cobought._execution.scratch import create_scratch_directory
from cobought._execution.session import IN_PROCESS_SETTING, get_setting
from cobought.exceptions import CoboughtError

ENCRYPTION_KEY_BYTES = 32
DEFAULT_ROW_GROUP_SIZE = 1 << 17

_scratch_directories: weakref.WeakKeyDictionary[SparkSession, Path | None] = (
    weakref.WeakKeyDictionary()
)


class CachedFrame(NamedTuple):
    """A frame to read in place of the original, and the function that frees its storage."""

    frame: DataFrame
    unpersist: Callable[[], object]
    is_stored: bool = True  # if false, every use computes the original frame again
    has_lineage: bool = False  # if true, Spark computes a lost partition again from the input


class CacheScope(ExitStack):
    """Owns caches: closing it frees every cache that was created with it."""


def persist_frame(
    frame: DataFrame,
    caches: CacheScope,
    row_group_size: int = DEFAULT_ROW_GROUP_SIZE,
    payload_column: str | None = None,
) -> CachedFrame:
    """Store `frame` where no other account can read or alter it.

    Parameters
    ----------
    frame : DataFrame
        The rows to store.
    caches : CacheScope
        The scope that frees the storage.
    row_group_size : int
        Rows that a reader of scratch data fetches at once.
    payload_column : str, optional
        A binary column that holds all of the frame's confidential content. If the only storage is
        a catalog table, this column is encrypted there; without it, the frame is not stored.

    Returns
    -------
    CachedFrame
        Its `unpersist` frees the storage before `caches` closes.
    """
    cached = _store_frame(frame, row_group_size, payload_column)
    caches.callback(cached.unpersist)
    return cached


def _store_frame(frame: DataFrame, row_group_size: int, payload_column: str | None) -> CachedFrame:
    spark = frame.sparkSession
    if get_capabilities(spark).can_persist:
        with suppress(PySparkException):
            return CachedFrame(frame.persist(), frame.unpersist, has_lineage=True)
    elif directory := _get_scratch_directory(spark):
        return _store_in_directory(frame, directory, row_group_size)
    if payload_column:
        return _store_in_encrypted_table(frame, payload_column, row_group_size)
    return _skip_caching(frame)


def _skip_caching(frame: DataFrame) -> CachedFrame:
    return CachedFrame(frame, lambda: None, is_stored=False)


def _get_scratch_directory(spark: SparkSession) -> Path | None:
    """Return a private directory with the session's lifetime, if its server shares this disk."""
    if path := get_setting(spark, IN_PROCESS_SETTING):
        return Path(path)
    if spark not in _scratch_directories:
        with ExitStack() as stack:
            directory = stack.enter_context(create_scratch_directory())
            is_shared = _can_server_read(spark, directory)
            _scratch_directories[spark] = directory if is_shared else None
            if is_shared:
                weakref.finalize(spark, stack.pop_all().close)
    return _scratch_directories[spark]


def _can_server_read(spark: SparkSession, directory: Path) -> bool:
    probe = directory / "probe"
    probe.write_text("probe")
    with suppress(PySparkException, CoboughtError):
        return bool(spark.read.text(to_writer_path(spark, str(probe))).collect())
    return False


def _store_in_directory(frame: DataFrame, parent: Path, row_group_size: int) -> CachedFrame:
    spark = frame.sparkSession
    name = f"cobought_scratch_{uuid.uuid4().hex}"
    directory = parent / name
    uri = to_writer_path(spark, str(directory))

    def unpersist() -> None:
        with suppress(PySparkException):  # the session may have stopped
            spark.catalog.dropTempView(name)
        shutil.rmtree(directory, ignore_errors=True)

    directory.mkdir()
    try:
        writer = frame.write.options(compression="uncompressed", maxRowGroupSize=row_group_size)
        writer.mode("append").parquet(uri)
        # Sail reads a missing directory as no rows. Through a view, a read after
        # `unpersist` fails instead.
        spark.read.schema(frame.schema).parquet(uri).createTempView(name)
    except BaseException:
        shutil.rmtree(directory, ignore_errors=True)
        raise
    return CachedFrame(spark.table(name), unpersist)


def _store_in_encrypted_table(
    frame: DataFrame, payload_column: str, row_group_size: int
) -> CachedFrame:
    """Other accounts may access the current database. AES-GCM also detects modified rows."""
    spark = frame.sparkSession
    name = f"cobought_scratch_{uuid.uuid4().hex}"
    encryption_key = F.lit(secrets.token_bytes(ENCRYPTION_KEY_BYTES))
    empty_frame = spark.createDataFrame([], frame.schema)
    try:
        empty_frame.write.saveAsTable(name)
    except PySparkException:  # no privilege to create a table
        return _skip_caching(frame)

    def unpersist() -> None:
        atexit.unregister(unpersist)
        with suppress(Exception):  # the session may have stopped
            if not get_capabilities(spark).deletes_dropped_table_files:
                # The files would outlive the table, so overwrite their rows first.
                empty_frame.write.insertInto(name, overwrite=True)
            spark.sql(f"drop table if exists {name}")

    atexit.register(unpersist)
    try:
        ciphertext = F.aes_encrypt(payload_column, encryption_key)
        encrypted = frame.withColumn(payload_column, ciphertext)
        writer = encrypted.write.options(compression="uncompressed", maxRowGroupSize=row_group_size)
        writer.insertInto(name)
    except BaseException:
        unpersist()
        raise
    plaintext = F.aes_decrypt(payload_column, encryption_key)
    decrypted = spark.table(name).withColumn(payload_column, plaintext)
    return CachedFrame(decrypted, unpersist)
