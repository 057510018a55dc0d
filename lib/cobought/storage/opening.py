"""Choose and open the store for a directory or a database."""

import os
import re

from pyspark.sql import SparkSession

from cobought._execution.file_system import get_file_system, has_directory
from cobought._execution.paths import has_scheme
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.storage.parquet.paths import ATTEMPTS_DIRECTORY
from cobought.storage.parquet.reader import ParquetReader
from cobought.storage.parquet.store import ParquetStore
from cobought.storage.runs_table import RUNS_TABLE
from cobought.storage.store import RunReader, RunStore
from cobought.storage.transactional.reader import TableReader
from cobought.storage.transactional.store import TableStore
from cobought.storage.transactional.tables import ANY_FORMAT, DELTA_LOG, TransactionalTables

_DATABASE_NAME = re.compile(r"\w+(\.\w+)?")  # "database" or "catalog.database"


def open_reader(spark: SparkSession, location: str) -> RunReader:
    """Open a store for reading, and detect its format.

    Parameters
    ----------
    spark : SparkSession
        The session that reads the tables.
    location : str
        An output directory or, if no directory of that name contains runs, a database.

    Returns
    -------
    RunReader
        The reader. It lists no keys if nothing is stored at `location`.
    """
    if _DATABASE_NAME.fullmatch(location) and not _is_relative_output_directory(spark, location):
        return TableReader(TransactionalTables(spark, ANY_FORMAT, database=location))
    if has_directory(spark, f"{location}/{RUNS_TABLE}/{DELTA_LOG}"):
        return TableReader(TransactionalTables(spark, "delta", root=location))
    return ParquetReader(spark, location)


def open_store(
    spark: SparkSession, output_format: str, root: str | None, database: str | None
) -> RunStore:
    """Open a store for publishing. Nothing is written yet.

    Parameters
    ----------
    spark : SparkSession
        The session that writes the tables.
    output_format : {"parquet", "delta", "iceberg"}
        The format of the tables.
    root : str or None
        The output directory. Delta and Iceberg tables in `database` need none.
    database : str or None
        The catalog database in which the tables are registered. Iceberg requires one.

    Returns
    -------
    RunStore
        The store.

    Raises
    ------
    CoboughtError
        If the platform does not support this combination, or `root` has another format.
    """
    if output_format == "parquet":
        return ParquetStore(spark, str(root), database)
    if root and database:
        root = _make_location_absolute(spark, root)
    return TableStore(TransactionalTables(spark, output_format, root=root, database=database))


def _is_relative_output_directory(spark: SparkSession, path: str) -> bool:
    subdirectories = (RUNS_TABLE, ATTEMPTS_DIRECTORY)
    try:
        return any(has_directory(spark, f"{path}/{name}") for name in subdirectories)
    except Exception as error:
        if "must be absolute" in str(error):  # Databricks has no working directory for Spark
            return False
        raise


def _make_location_absolute(spark: SparkSession, root: str) -> str:
    """Resolve `root` in the working directory. A catalog would use its warehouse directory."""
    if has_scheme(root) or os.path.isabs(root):
        return root
    if file_system := get_file_system(spark, root):
        return file_system.to_uri(root)
    raise CoboughtError(
        f"with {OPTION.output_database} over Spark Connect, {OPTION.output} must be absolute, "
        f'got "{root}".'
    )
