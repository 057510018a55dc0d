"""Move small data between the driver and Spark, with exact Arrow types on every Spark version."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from cobought._execution.arrow import coalesce_tables, to_nullable_schema
from cobought._execution.schemas import to_arrow_schema, to_spark_schema
from cobought._execution.session import count_cores
from cobought._execution.spark_dataset import SparkBlockDataset

ROWS_PER_TASK = 20_000
COLLECTED_BLOCK_BYTES = 16 << 20


def parallelize_blocks(spark: SparkSession, blocks: list[Any]) -> SparkBlockDataset:
    """Create a dataset with one partition per block. Every task is sent all of `blocks`."""

    def select_blocks(index_tables: Iterator[pa.Table]) -> Iterator[Any]:
        for table in index_tables:
            for index in table["id"].to_pylist():
                yield blocks[index]

    indices = spark.range(len(blocks), numPartitions=max(len(blocks), 1))
    return SparkBlockDataset(indices).map(select_blocks)


def collect_arrow_table(frame: DataFrame) -> pa.Table:
    """Collect `frame`, which must fit in the driver's memory, as an Arrow table."""
    coalesce = partial(coalesce_tables, target_bytes=COLLECTED_BLOCK_BYTES)
    tables = SparkBlockDataset(frame).map(coalesce).collect()
    if not tables:
        return to_arrow_schema(frame.schema).empty_table()
    return pa.concat_tables(tables)


def create_frame(spark: SparkSession, table: pa.Table) -> DataFrame:
    """Create a DataFrame whose partitions are consecutive slices of `table`. Nulls are allowed."""
    table = table.cast(to_nullable_schema(table.schema))
    partition_count = min(len(table) // ROWS_PER_TASK + 1, count_cores(spark))
    rows_per_partition = math.ceil(len(table) / partition_count)

    def slice_table(partition_indices: Iterator[int]) -> Iterator[pa.Table]:
        for index in partition_indices:
            yield table.slice(index * rows_per_partition, rows_per_partition)

    slices = parallelize_blocks(spark, list(range(partition_count))).map(slice_table)
    return slices.to_frame(to_spark_schema(table.schema))
