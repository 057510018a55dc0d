"""Catalog look-ups in which only a not-found error means that something is absent."""

import re

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from cobought._execution.errors import is_missing_path_error

_MISSING_TABLE = re.compile(
    r"(?:TABLE_OR_VIEW|SCHEMA|CATALOG)_NOT_FOUND|NoSuch(?:Table|Database|Namespace)Exception"
    r"|(?:Table|Database|Namespace) not found|REQUIRES_SINGLE_PART_NAMESPACE"
    r"|DELTA_(?:PATH_DOES_NOT_EXIST|MISSING_DELTA_TABLE|TABLE_NOT_FOUND)|No commit files found"
)


def is_missing_table_error(error: Exception) -> bool:
    """Whether `error` says that a table, or the database that would hold it, does not exist."""
    return is_missing_path_error(error) or bool(_MISSING_TABLE.search(str(error)))


def has_table(spark: SparkSession, table_name: str) -> bool:
    """Whether the catalog has this table. A failed look-up raises."""
    try:
        return spark.catalog.tableExists(table_name)
    except PySparkException as error:
        if is_missing_table_error(error):  # some catalogs raise when the database is missing
            return False
        raise


def create_database_if_missing(spark: SparkSession, quoted_name: str) -> None:
    """Create the database `quoted_name`, unless it exists."""
    # Unity Catalog requires the CREATE SCHEMA privilege for "if not exists" even if it does exist.
    if not spark.catalog.databaseExists(quoted_name):
        spark.sql(f"create database if not exists {quoted_name}").collect()
