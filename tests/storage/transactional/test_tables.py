"""The properties of new Delta and Iceberg tables."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from cobought._execution.capabilities import CLASSIC_SPARK, SAIL
from cobought.storage.transactional import tables


@pytest.mark.parametrize(
    ("table_format", "column_name", "capabilities", "expected_mode"),
    [
        ("delta", "store name", CLASSIC_SPARK, "name"),
        ("delta", "size(kg)", CLASSIC_SPARK, "name"),
        ("delta", "store", CLASSIC_SPARK, None),
        ("delta", "store name", SAIL, None),
        ("iceberg", "store name", CLASSIC_SPARK, None),
    ],
)
def test_get_table_properties_maps_special_column_names_for_delta_on_spark(
    table_format, column_name, capabilities, expected_mode, monkeypatch
):
    monkeypatch.setattr(tables, "get_capabilities", lambda spark: capabilities)
    properties = tables.get_table_properties(None, table_format, ["rule_id", column_name])
    assert properties.get("delta.columnMapping.mode") == expected_mode


@pytest.mark.sail
def test_concurrent_first_writes_to_iceberg_table_keep_all_partitions(spark, tmp_path, monkeypatch):
    """Without a first snapshot, about one in four of these trials loses a partition."""
    monkeypatch.setattr("cobought._execution.retries.INITIAL_BACKOFF_SECONDS", 0.01)
    generator = random.Random(0)

    def write_partition(table_name, key, delay_seconds):
        time.sleep(delay_seconds)
        client = tables.TransactionalTables(spark, "iceberg", root=str(tmp_path), database="races")
        client.create_table(table_name, {"id": "bigint"}, partition_by=["run"])
        client.replace_partition(table_name, {"run": key}, spark.range(1))

    for trial in range(20):
        delays = [generator.uniform(0, 0.06) for _ in range(3)]
        with ThreadPoolExecutor() as pool:
            list(pool.map(partial(write_partition, f"trial_{trial}"), "abc", delays))
        rows = spark.table(f"races.trial_{trial}").collect()
        assert sorted(row.run for row in rows) == ["a", "b", "c"]
