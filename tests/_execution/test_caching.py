"""The lifetime and privacy of cached data."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import PySparkException

import cobought
from cobought._execution import caching
from cobought._execution.caching import CacheScope
from support.baskets import parse_baskets
from support.results import get_rule_counts


def test_result_tables_raise_after_unpersist(spark):
    result = cobought.mine(parse_baskets("ab*6"))
    result.unpersist()
    with pytest.raises(cobought.CoboughtError, match="rules is unavailable after unpersist"):
        result.rules.count()
    assert result.record.n_baskets == 6


def test_frame_obtained_before_unpersist_raises_when_input_changes(spark, tmp_path):
    def read_file(batches, path=str(tmp_path / "in.parquet")):
        list(batches)
        schema = pa.schema({"items": pa.list_(pa.string())})
        yield from pq.read_table(path).cast(schema).to_batches()

    pq.write_table(pa.table({"items": parse_baskets("ab*6, c*4")}), tmp_path / "in.parquet")
    result = cobought.mine(
        spark.range(1, numPartitions=1).mapInArrow(read_file, "items array<string>")
    )
    rules = result.rules
    assert get_rule_counts(rules.select("*"))[("a",), ("b",)] == (10, 6, 6, 6)
    result.unpersist()
    pq.write_table(pa.table({"items": parse_baskets("ab*5, a, c*4")}), tmp_path / "in.parquet")
    with pytest.raises(Exception, match=r"the input changed|not found"):
        rules.select("*").collect()


@pytest.mark.core
def test_mine_fingerprints_partitions_without_baskets(spark, monkeypatch):
    monkeypatch.setattr("cobought._execution.spark_dataset.count_cores", lambda spark: 5)
    lines = spark.createDataFrame([(1, "a"), (1, "b")], "receipt int, sku string").coalesce(1)
    result = cobought.mine(lines, basket_col="receipt", item_col="sku", min_count=1)
    assert result.rules.count() == 2


@pytest.fixture
def serverless_frame(spark, monkeypatch):
    """A frame whose only possible cache is a table in the catalog."""

    def raise_unsupported(frame):
        raise PySparkException("PERSIST TABLE is not supported")

    frame = spark.createDataFrame([(b"confidential",)], "block binary")
    monkeypatch.setattr(type(frame), "persist", raise_unsupported)
    monkeypatch.setattr(caching, "_get_scratch_directory", lambda spark: None)
    return frame


def list_table_names(spark):
    return {table_name for _, table_name, *_ in spark.sql("show tables").collect()}


def test_persist_frame_encrypts_and_authenticates_scratch_table(spark, serverless_frame):
    original_names = list_table_names(spark)
    cached = caching.persist_frame(serverless_frame, CacheScope(), payload_column="block")
    (table_name,) = list_table_names(spark) - original_names
    assert cached.frame.first().block == b"confidential"
    assert b"confidential" not in spark.table(table_name).first().block

    spark.createDataFrame([(b"x" * 64,)], serverless_frame.schema).write.insertInto(table_name)
    with pytest.raises(Exception, match=r"(?i)aes|decrypt"):
        cached.frame.select("*").collect()

    cached.unpersist()
    assert list_table_names(spark) == original_names


def test_persist_frame_skips_scratch_table_without_payload_column(serverless_frame):
    assert not caching.persist_frame(serverless_frame, CacheScope()).is_stored


def is_cached(cached):
    if cached.has_lineage:
        return cached.frame.storageLevel.useMemory
    try:
        cached.frame.select("*").collect()
    except PySparkException:  # the view of the scratch data was dropped
        return False
    return True


@pytest.mark.core
def test_cache_scope_frees_only_its_caches_on_error(spark):
    with CacheScope() as outer_scope:
        with suppress(ZeroDivisionError), CacheScope() as inner_scope:
            inner_cache = caching.persist_frame(spark.range(1), inner_scope)
            outer_cache = caching.persist_frame(spark.range(2), outer_scope)
            raise ZeroDivisionError
        assert not is_cached(inner_cache)
        assert is_cached(outer_cache)
    assert not is_cached(outer_cache)
