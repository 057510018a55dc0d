"""Extend a catalog table that an earlier release created with fewer columns."""

from collections.abc import Mapping

from pyspark.sql import SparkSession

from cobought._execution.sql import to_ddl


def add_missing_columns(
    spark: SparkSession, qualified_name: str, column_types: Mapping[str, str]
) -> None:
    """Append the columns that a table lacks. They are NULL in its existing rows.

    Parameters
    ----------
    spark : SparkSession
        The session whose catalog has the table.
    qualified_name : str
        The table's name with its database, quoted for SQL.
    column_types : mapping of str to str
        The SQL type of each column that the table must have.
    """
    existing_columns = spark.table(qualified_name).columns
    missing_types = {
        name: sql_type for name, sql_type in column_types.items() if name not in existing_columns
    }
    if missing_types:
        spark.sql(f"alter table {qualified_name} add columns ({to_ddl(missing_types)})")
