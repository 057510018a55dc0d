"""A block dataset on Spark, whose blocks are the rows of a DataFrame.

Transforms run through `mapInArrow`, and no RDD is used, so Spark Connect and Sail work too.
"""

import pickle
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from cobought._execution.arrow import with_plain_types
from cobought._execution.block_dataset import PersistedBlocks, Transform, apply_transforms
from cobought._execution.caching import CacheScope, persist_frame
from cobought._execution.capabilities import get_capabilities
from cobought._execution.errors import attach_error_template
from cobought._execution.schemas import to_arrow_schema
from cobought._execution.serialization import (
    BLOCK_COLUMN,
    KEY_COLUMN,
    NO_SHUFFLE_KEY,
    SERIALIZED_SCHEMA,
    SIDE_OUTPUT_KEY,
    deserialize_blocks,
    deserialize_by_key,
    serialize_blocks,
)
from cobought._execution.session import count_cores, get_task_memory_bytes
from cobought._execution.transport import transform_half_duplex

BLOCKS_PER_ROW_GROUP = 4  # each block is megabytes long
MAX_OUTPUT_BATCH_ROWS = 1 << 16
PROBE_VALUES_PER_PARTITION = 16  # enough that almost surely some value hashes to each partition


@dataclass(frozen=True)
class SparkBlockDataset:
    """Implements `BlockDataset` with a DataFrame, and the transforms not yet applied to it.

    Consecutive transforms are fused into one `mapInArrow` call, so blocks are serialized only for
    a union, a shuffle, a cache or the driver.

    Attributes
    ----------
    frame : DataFrame
        The input of the first transform.
    transforms : tuple of Transform
        The pending transforms, in order.
    is_serialized : bool
        If true, `frame` has SERIALIZED_SCHEMA, and each row is a block. Otherwise `frame` is any
        DataFrame, and the blocks are Arrow tables of its rows.
    is_shuffled : bool
        If true, `frame` is partitioned by shuffle key, and `transforms` run once per key.
    """

    frame: DataFrame
    transforms: tuple[Transform, ...] = ()
    is_serialized: bool = False
    is_shuffled: bool = False

    @property
    def core_count(self) -> int:
        return count_cores(self.frame.sparkSession)

    @property
    def task_memory_bytes(self) -> int:
        return get_task_memory_bytes(self.frame.sparkSession)

    def map(self, transform: Transform) -> "SparkBlockDataset":
        return replace(self, transforms=(*self.transforms, transform))

    def union(self, other: "SparkBlockDataset") -> "SparkBlockDataset":
        frame = self._to_serialized_frame().union(other._to_serialized_frame())
        return SparkBlockDataset(frame, is_serialized=True)

    def shuffle_by_key(self, task_count: int) -> "SparkBlockDataset":
        frame = _repartition_by_key(self._to_serialized_frame(), task_count)
        return SparkBlockDataset(frame, is_serialized=True, is_shuffled=True)

    def persist(self, caches: CacheScope) -> PersistedBlocks:
        cached = persist_frame(
            self._to_serialized_frame(),
            caches,
            row_group_size=BLOCKS_PER_ROW_GROUP,
            payload_column=BLOCK_COLUMN,
        )
        blocks = cached.frame.where(f"{KEY_COLUMN} = {NO_SHUFFLE_KEY}")
        side_outputs = cached.frame.where(f"{KEY_COLUMN} = {SIDE_OUTPUT_KEY}")
        return PersistedBlocks(
            blocks=SparkBlockDataset(blocks, is_serialized=True),
            side_outputs=SparkBlockDataset(side_outputs, is_serialized=True),
            unpersist=cached.unpersist,
            is_stored=cached.is_stored,
            has_lineage=cached.has_lineage,
        )

    def collect(self) -> list[Any]:
        return [pickle.loads(row[BLOCK_COLUMN]) for row in self._to_serialized_frame().collect()]

    def to_frame(self, schema: StructType) -> DataFrame:
        """Convert a dataset of Arrow tables to a DataFrame of their rows.

        Parameters
        ----------
        schema : StructType
            The columns to select from each table, and the types to cast them to.

        Returns
        -------
        DataFrame
            A lazy frame with `schema`.
        """
        arrow_schema = to_arrow_schema(schema)

        def to_batches(tables: Iterator[pa.Table]) -> Iterator[pa.RecordBatch]:
            for table in tables:
                selected_columns = table.select(arrow_schema.names)
                yield from selected_columns.cast(arrow_schema).to_batches(MAX_OUTPUT_BATCH_ROWS)

        return self.map(to_batches)._map_in_arrow(schema)

    def _to_serialized_frame(self) -> DataFrame:
        if self.is_serialized and not self.transforms:
            return self.frame
        return self.map(serialize_blocks)._map_in_arrow(SERIALIZED_SCHEMA)

    def _map_in_arrow(self, output_schema: StructType) -> DataFrame:
        """Apply the transforms, of which the last must yield record batches of `output_schema`."""
        # The task function must not refer to `self`, because a DataFrame cannot be pickled.
        transforms = self.transforms
        is_serialized = self.is_serialized
        is_shuffled = self.is_shuffled
        frame = self.frame
        column_names = SERIALIZED_SCHEMA.names if is_serialized else frame.columns
        if any("." in name or "`" in name for name in column_names):  # mapInArrow does not quote
            frame = frame.toDF(*(f"c{index}" for index in range(len(column_names))))

        def split_input(batches: Iterable[pa.RecordBatch]) -> Iterable[Iterable[Any]]:
            """Return the blocks for each run of the transforms."""
            if is_shuffled:
                return deserialize_by_key(batches)
            if is_serialized:
                return [deserialize_blocks(batches)]
            return [(with_plain_types(batch, column_names) for batch in batches)]

        # `plan_id` is pickled with the function, and makes each plan unique. Spark would otherwise
        # serve the cache of an earlier, equal plan, even if the input files have changed.
        def run_task(
            batches: Iterable[pa.RecordBatch], plan_id: str = uuid.uuid4().hex
        ) -> Iterator[pa.RecordBatch]:
            with attach_error_template():
                for blocks in split_input(batches):
                    yield from apply_transforms(blocks, transforms)

        def run_task_half_duplex(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return transform_half_duplex(run_task, batches, lambda batch: batch.nbytes)

        if get_capabilities(frame.sparkSession).has_python_workers:
            return frame.mapInArrow(run_task_half_duplex, output_schema)
        return frame.mapInArrow(run_task, output_schema)


def _repartition_by_key(frame: DataFrame, task_count: int) -> DataFrame:
    """Send all rows of a shuffle key to one partition, and consecutive keys to different ones.

    Correctness needs only the former. The latter balances the load.
    """
    spark = frame.sparkSession
    task_index_sql = f"cast({KEY_COLUMN} % {task_count} as int)"
    if get_capabilities(spark).has_spark_context and hasattr(type(frame), "repartitionById"):
        return frame.repartitionById(task_count, F.expr(task_index_sql))
    # Hashing the keys themselves would put two shards in one partition and leave another empty.
    values = _find_value_per_hash_partition(spark, task_count)
    values_sql = ", ".join(f"{value}L" for value in values)
    value_sql = f"element_at(array({values_sql}), {task_index_sql} % {len(values)} + 1)"
    return frame.repartition(task_count, F.expr(value_sql))


def _find_value_per_hash_partition(spark: SparkSession, partition_count: int) -> list[int]:
    """Return integers that `repartition` hashes to distinct partitions, in partition order."""
    candidates = spark.range(PROBE_VALUES_PER_PARTITION * partition_count, numPartitions=1)
    partitioned = candidates.repartition(partition_count, "id")
    with_partition_ids = partitioned.withColumn("partition_id", F.spark_partition_id())
    rows = with_partition_ids.groupBy("partition_id").min("id").collect()
    return [value for _, value in sorted(rows)]
