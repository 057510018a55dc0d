"""The runs that `cobought.read` and the table `latest_runs` serve."""

from pathlib import Path

import duckdb
import pytest

import cobought
from support.file_system_faults import publish_run, read_served_run_numbers

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def test_read_serves_series_that_finished_last(spark, tmp_path):
    publish_run(spark, tmp_path, 1, key="20260131")
    publish_run(spark, tmp_path, 2, key=None)
    assert read_served_run_numbers(spark, tmp_path) == {2}


def test_documented_join_selects_greatest_key_of_latest_series(spark, tmp_path):
    for run_number, key in enumerate(["2027-01-01", "test", "2027-01-02", "2026-12-01"]):
        publish_run(spark, tmp_path / "affinity", run_number, key=key)
    _, _, text_from_query = (DOCS_DIRECTORY / "tables.md").read_text().partition("```sql")
    query, _, _ = text_from_query.partition("```")
    connection = duckdb.connect()
    connection.sql("create schema affinity")
    for table_name, pattern in (("rules", "*/*.parquet"), ("latest_runs", "*.parquet")):
        scan = f"read_parquet('{tmp_path}/affinity/{table_name}/{pattern}')"
        connection.sql(f"create view affinity.{table_name} as select * from {scan}")
    assert connection.sql(query).df()["id"].tolist() == [2]


def test_read_omits_validation_of_replaced_rules(
    cli, spark, tmp_path, write_baskets, read_latest_runs, output_format
):
    write_baskets("first.parquet", 60)
    write_baskets("second.parquet", 50)
    output_directory = tmp_path / "out"
    command = f"mine --output @out --output-format {output_format}"
    cli(f"{command} --run 1 --input @first.parquet --basket-col id --holdout 0.3")
    assert read_latest_runs(output_directory, output_format) == {"mine": "1", "validate": "1"}

    assert "validate run is not served" in cli(f"{command} --run 1 --input @second.parquet").out
    assert read_latest_runs(output_directory, output_format) == {"mine": "1"}
    for key in (None, "1"):
        assert list(cobought.read(spark, output_directory, key).runs) == ["mine"]

    # The replacement stays known after the replaced key has been dropped.
    cli(f"{command} --run 2 --input @second.parquet --retain 1")
    assert read_latest_runs(output_directory, output_format) == {"mine": "2"}


@pytest.mark.exhaustive
def test_read_serves_run_whose_rules_are_in_another_store(cli, spark, tmp_path, write_baskets):
    write_baskets("in.parquet", 60)
    cli("mine --input @in.parquet --output @other --run k")
    cli("mine --input @in.parquet --output @out --run k")
    cli("validate --rules @other --input @in.parquet --output @out --run k")
    assert list(cobought.read(spark, tmp_path / "out").runs) == ["mine", "validate"]
