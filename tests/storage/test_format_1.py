"""Compatibility with tests/fixtures/format1, which release 0.1.0 wrote with every job."""

import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

import cobought
from support.results import collect_rows, index_by_sides

pytestmark = pytest.mark.core

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures/format1"
TABLE_NAMES = sorted(path.name for path in FIXTURE_DIRECTORY.iterdir() if path.name != "runs")
OLD_KEY = "2026-12-01"
NEW_KEY = "2027-01-01"
MINE_COMMAND = "mine --input @sales --basket-col receipt --item-col sku --segment-by store --item-table @products.csv --output @out"


def write_store_sales(store_id):
    """Add a partition of 60 baskets to the input directory `sales`."""
    baskets = ["ab", "cd", "e"] * 20
    lines = [(receipt, sku) for receipt, basket in enumerate(baskets) for sku in basket]
    directory = Path(f"sales/store={store_id}")
    directory.mkdir(parents=True)
    pd.DataFrame(lines, columns=["receipt", "sku"]).to_parquet(directory / "a.parquet")


@pytest.fixture
def output_directory(cli, tmp_path):
    """A copy of the fixture. The inputs of its runs are written beside it."""
    write_store_sales(1)
    write_store_sales(2)
    products = pd.DataFrame({"sku": list("abcde"), "name": ["tea", "milk", "bread", "jam", "salt"]})
    products.to_csv("products.csv", index=False)
    pd.DataFrame({"id": [1, 2], "age": [25, 65]}).to_csv("new.csv", index=False)
    return shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "out")


def test_read_returns_every_table(spark, output_directory):
    result = cobought.read(spark, output_directory)
    for table_name in TABLE_NAMES:
        partition = FIXTURE_DIRECTORY / table_name / f"run={OLD_KEY}"
        expected_rows = pq.read_table(partition, partitioning=None).to_pylist()
        assert sorted(collect_rows(getattr(result, table_name)), key=str) == sorted(
            expected_rows, key=str
        )
    assert "8 rules recounted -> 8 confirmed" in result.summary()


@pytest.mark.exhaustive
def test_jobs_apply_old_rules_and_parquet_readers_combine_old_and_new_runs(
    cli, spark, output_directory
):
    flags = f"--rules @out --output @out --run {NEW_KEY}"
    cli("report --rules @out --output @report.html")
    assert "8 confirmed" in cli(f"validate {flags} --input @sales").out
    cli(f"recommend {flags} --input @sales --exclude-items b --no-fill")
    assert "for 1 of 2 rows" in cli(f"predict {flags} --input @new.csv --basket-col id").out
    cli(f"{MINE_COMMAND} --run {NEW_KEY} --report @report.html")

    for name in ("rules", "itemsets", "products", "validations", "recommendations", "predictions"):
        expected_row_count = 2 * len(pq.read_table(FIXTURE_DIRECTORY / name))
        table_directory = output_directory / name
        assert len(pq.read_table(table_directory)) == expected_row_count
        assert len(spark.read.parquet(str(table_directory)).collect()) == expected_row_count
        query = f"select * from read_parquet('{table_directory}/*/*.parquet')"
        assert len(duckdb.sql(query).fetchall()) == expected_row_count
    assert len(pq.read_table(output_directory / "runs")) == 9
    query = (
        f"select count(finished_at), count(dropped) from '{output_directory}/runs/*/*/*.parquet'"
    )
    assert duckdb.sql(query).fetchall() == [(9, 9)]

    old_rules = index_by_sides(
        cobought.read(spark, output_directory, OLD_KEY).rules.where("store = 1")
    )
    new_rules = index_by_sides(cobought.read(spark, output_directory).rules.where("store = 1"))
    for sides, old_rule in old_rules.items():
        assert {name: new_rules[sides][name] for name in old_rule} == old_rule


def test_publish_replaces_and_drops_old_run_whose_segment_column_becomes_text(
    cli, output_directory
):
    cli(f"{MINE_COMMAND} --run {OLD_KEY}")
    write_store_sales("W1")
    summary = cli(f"{MINE_COMMAND} --run {NEW_KEY} --retain 1").out
    assert "store is bigint in earlier runs of rules" in summary
    assert f"dropped the mine runs {OLD_KEY}" in summary
    assert set(pq.read_table(output_directory / "rules")["store"].to_pylist()) == {"1", "2", "W1"}
