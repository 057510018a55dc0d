"""Restrictions of managed platforms such as Databricks, which mocks reproduce from their docs."""

from pathlib import Path

import numpy as np
import pytest
from pyspark.errors import AnalysisException

from cobought._execution import session
from cobought._execution.capabilities import SPARK_CONNECT
from cobought._execution.catalog import create_database_if_missing
from cobought.fpm.search.sharding import plan_shards
from cobought.stats.basket_size import Histogram

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
SERVERLESS_UDF_MEMORY_BYTES = 10**9


def test_create_database_if_missing_needs_no_privilege_for_existing_database(spark, monkeypatch):
    def raise_permission_error(spark, query):
        raise AnalysisException("PERMISSION_DENIED: User does not have CREATE SCHEMA")

    spark.sql("create database if not exists granted").collect()
    monkeypatch.setattr(type(spark), "sql", raise_permission_error)
    create_database_if_missing(spark, "`granted`")
    with pytest.raises(AnalysisException, match="CREATE SCHEMA"):
        create_database_if_missing(spark, "`missing`")


@pytest.mark.jvm
def test_json_column_check_does_not_use_input_file_name(cli, monkeypatch):
    monkeypatch.delattr("pyspark.sql.functions.input_file_name")
    Path("in").mkdir()
    Path("in/1.json").write_text('{"id": 1, "sku": "a"}\n')
    Path("in/2.json").write_text('{"id": 2, "other": "a"}\n')
    stderr = cli("mine --input @in --basket-col id --item-col sku --output @out", status=2).err
    assert '2.json has no values in the column "sku"' in stderr


def count_shards(task_memory_bytes):
    """Count the shards for 100 million baskets of 10 items, out of 1,000 equally frequent ones."""
    item_segments = np.zeros(1000, int)
    item_counts = np.full(1000, 10**6)
    is_root = np.ones(1000, bool)
    sizes = Histogram(segment=np.array([0]), value=np.array([10]), frequency=np.array([10**8]))
    core_count = 2
    shards = plan_shards(item_segments, item_counts, is_root, sizes, core_count, task_memory_bytes)
    return shards.max() + 1


def test_shards_over_spark_connect_fit_serverless_memory(monkeypatch):
    monkeypatch.setattr(session, "get_capabilities", lambda spark: SPARK_CONNECT)
    task_memory_bytes = session.get_task_memory_bytes(object())
    assert task_memory_bytes < SERVERLESS_UDF_MEMORY_BYTES
    assert count_shards(task_memory_bytes) >= 1.9 * count_shards(session.TASK_MEMORY_BYTES)


@pytest.mark.parametrize(
    ("page", "statement"),
    [
        ("clusters.md", "spark.kubernetes.authenticate.driver.serviceAccountName"),
        ("clusters.md", "--deploy-mode cluster --driver-memory 4g"),
        ("platforms.md", "S3DynamoDBLogStore"),
        ("platforms.md", "VACUUM"),
        ("platforms.md", "expire_snapshots"),
    ],
)
def test_docs_state_platform_requirement(page, statement):
    assert statement in (DOCS_DIRECTORY / page).read_text("utf-8")
