"""Tests that results do not depend on the user's Spark session, and that jobs do not modify it."""

import csv
import gc
import sys
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from pyspark.errors import PySparkException

import cobought
from support import all_jobs
from support.baskets import create_basket_frame
from support.results import get_itemset_counts, index_by_sides
from support.spark_settings import override_setting

LONG_LAYOUT = {"basket_col": "receipt", "item_col": "sku"}


def collect_worker_states(spark):
    """Return the distinct interpreter settings of the session's Python workers."""

    # Workers cannot import this module, so the function is nested in order to be pickled by value.
    def report_state(batches):
        list(batches)
        state = {
            "gc_freeze_count": gc.get_freeze_count(),
            "is_gc_enabled": gc.isenabled(),
            "csv_field_size_limit": csv.field_size_limit(),
            "recursion_limit": sys.getrecursionlimit(),
        }
        yield pd.DataFrame({"state": [str(state)]})

    states = spark.range(4, numPartitions=4).mapInPandas(report_state, "state string")
    return set(states.collect())


def list_tables(spark):
    return set(spark.sql("show tables").collect())


@pytest.mark.jvm
def test_mine_leaves_workers_and_session_settings_unchanged(spark):
    initial_worker_states = collect_worker_states(spark)
    initial_settings = spark.sql("set").collect()

    assert cobought.mine(all_jobs.build_sales(), **LONG_LAYOUT).rules.count() == all_jobs.RULE_COUNT

    assert collect_worker_states(spark) == initial_worker_states
    assert spark.sql("set").collect() == initial_settings


def test_mine_caches_input_in_temporary_tables_when_persist_is_unsupported(
    spark, tmp_path, monkeypatch
):
    read_log = tmp_path / "read_log"

    def reject_persist(frame):
        raise PySparkException("PERSIST TABLE is not supported")

    def log_reads(batches):
        """Append one character to `read_log` for each row that is read."""
        for batch in batches:
            with read_log.open("a") as file:
                file.write("x" * len(batch))
            yield batch

    lines = all_jobs.build_sales()
    frame = spark.createDataFrame(lines)
    monkeypatch.setattr(type(frame), "persist", reject_persist)
    logged_frame = frame.mapInPandas(log_reads, frame.schema)

    result = cobought.mine(logged_frame, customer_col="customer", holdout=0.3, **LONG_LAYOUT)

    assert result.rules.count() == all_jobs.RULE_COUNT
    assert result.validations.count() == all_jobs.RULE_COUNT
    read_row_count = len(read_log.read_text())
    assert read_row_count == len(lines)
    tables_before_unpersist = list_tables(spark)
    result.unpersist()
    assert list_tables(spark) < tables_before_unpersist


@pytest.mark.jvm
@pytest.mark.core
def test_mine_accepts_large_arrow_types(spark):
    with override_setting(spark, "spark.sql.execution.arrow.useLargeVarTypes", "true"):
        result = cobought.mine(create_basket_frame(spark, "aB, Ab"), fold_case=True, min_count=2)
        assert get_itemset_counts(result.itemsets) == {("a",): 2, ("b",): 2, ("a", "b"): 2}


@pytest.mark.jvm
def test_mine_groups_basket_ids_by_their_collation(spark):
    lines = spark.createDataFrame([("r1", "a"), ("R1", "b")], "receipt string, sku string")
    case_insensitive_lines = lines.selectExpr("receipt collate UTF8_LCASE as receipt", "sku")
    result = cobought.mine(case_insensitive_lines, min_count=1, **LONG_LAYOUT)
    assert result.record.n_baskets == 1
    assert result.rules.count() == 2


def test_mine_holds_out_same_baskets_in_any_session_time_zone(spark):
    start_time = datetime(2027, 1, 1, tzinfo=UTC)
    data = [(start_time + timedelta(minutes=minute), ["a", "b"]) for minute in range(300)]
    baskets = spark.createDataFrame(data, "sale_time timestamp, items array<string>")

    def collect_validations(time_zone):
        with override_setting(spark, "spark.sql.session.timeZone", time_zone):
            result = cobought.mine(baskets, basket_col="sale_time", holdout=0.5)
            return index_by_sides(result.validations)

    assert collect_validations("UTC") == collect_validations("Asia/Tokyo")
