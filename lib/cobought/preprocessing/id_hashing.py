"""Spark expressions for the int64 hashes of customers and split keys.

Ids are hashed in Spark, so basket blocks do not hold them. A change to these expressions would move
baskets between the sides of a split.
"""

from collections.abc import Sequence

from pyspark.sql import Column, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from cobought._execution.sql import build_utc_timestamp_sql, quote_identifier, to_column
from cobought.io.input_table import InputTable


def build_id_hash(table: InputTable, column_names: Sequence[str]) -> Column:
    """Hash an id, equally in any run, partitioning or time zone. Null if all its columns are."""
    texts = [_build_id_text(table, name) for name in column_names]
    return F.when(F.coalesce(*texts).isNotNull(), F.xxhash64(*texts))


def build_content_hash(table: InputTable, column_names: Sequence[str]) -> Column:
    """Hash baskets that have no id, by their content and their number among its duplicates.

    Without that number, all equal baskets would be on the same side of a split.
    """
    content_hash = F.xxhash64(*map(to_column, column_names))
    hashable_columns = [name for name, type_name in table.frame.dtypes if "map<" not in type_name]
    row_hash = F.xxhash64(*map(to_column, hashable_columns))
    duplicate_number = F.row_number().over(Window.partitionBy(content_hash).orderBy(row_hash))
    return F.xxhash64(F.xxhash64(content_hash, duplicate_number).cast("string"))


def _build_id_text(table: InputTable, column_name: str) -> Column:
    if table.get_type(column_name) == T.TimestampType():
        microseconds_sql = f"unix_micros({quote_identifier(column_name)})"
        return F.expr(build_utc_timestamp_sql(microseconds_sql)).cast("string")
    return to_column(column_name).cast("string")
