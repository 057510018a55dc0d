"""Window functions over columns whose names may need quoting."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from cobought._execution.sql import to_column


def with_row_number(
    frame: DataFrame, column_name: str, partition_by: Sequence[str], order_by: list[Column]
) -> DataFrame:
    """Add `column_name`, which numbers the rows of each `partition_by` group from 1."""
    window = Window.partitionBy(*map(to_column, partition_by)).orderBy(order_by)
    return frame.withColumn(column_name, F.row_number().over(window))
