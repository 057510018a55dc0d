"""Publish Delta and Iceberg tables on Sail, and read them back with each format's library."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest

import cobought
from cobought.exceptions import RetryableError
from cobought.storage.opening import open_reader
from cobought.storage.transactional import attempt
from cobought.storage.transactional.store import TableStore
from support import all_jobs
from support.baskets import parse_baskets


class Destination(NamedTuple):
    table_format: str
    is_database: bool
    location: str  # as `--rules` and `cobought.read` take it
    output_flags: str


@pytest.fixture(params=["delta directory", "delta database", "iceberg database"])
def destination(request, cli, spark, tmp_path):
    """Each type of store, with its tables under `out`. The jobs' input files are written too."""
    all_jobs.build_sales().to_parquet("sales.parquet")
    all_jobs.build_people().to_csv("people.csv", index=False)
    table_format, location_type = request.param.split()
    is_database = location_type == "database"
    if is_database:
        location = re.sub(r"\W", "", tmp_path.name).lower()
        spark.sql(f"create database {location} location '{tmp_path}/out'")
        location_flag = f"--output-database {location}"
    else:
        location = f"{tmp_path}/out"
        location_flag = f"--output {location}"
    output_flags = f"{location_flag} --output-format {table_format}"
    return Destination(table_format, is_database, location, output_flags)


def build_mine_command(output_flags):
    return f"mine --input @sales.parquet {all_jobs.LONG_LAYOUT_FLAGS} {output_flags}"


def count_rows_by_key(table_format, table_name):
    """Read a table under `out` with the format's Python library, and count the rows of each run."""
    if table_format == "delta":
        from deltalake import DeltaTable

        rows = DeltaTable(f"out/{table_name}").to_pandas()
    else:
        from pyiceberg.table import StaticTable

        metadata_paths = Path(f"out/{table_name}/metadata").glob("*.metadata.json")
        latest_path = max(metadata_paths, key=parse_iceberg_version)
        rows = StaticTable.from_metadata(str(latest_path.absolute())).scan().to_pandas()
    return rows.run.value_counts().to_dict()


def parse_iceberg_version(metadata_path):
    return int(re.search(r"\d+", metadata_path.name).group())


def publish_delta_run(result, directory, key, **options):
    cobought.publish(result, directory, output_format="delta", run=key, **options)


@pytest.mark.sail
def test_jobs_publish_replace_and_retain_runs(cli, spark, tmp_path, destination):
    commands = all_jobs.list_commands(tmp_path, destination.location, destination.output_flags)
    for command in commands:
        cli(command)
    all_jobs.check_result(cobought.read(spark, destination.location))

    mine_command = build_mine_command(destination.output_flags)
    for flags in ("--run 2", "--run 2", "--run 3", "--run 3 --min-count 999"):
        cli(f"{mine_command} {flags}")
    assert count_rows_by_key(destination.table_format, "rules") == {"1": 4, "2": 4}
    assert cobought.read(spark, destination.location).rules.count() == 0
    assert cobought.read(spark, destination.location, "2").rules.count() == 4

    summary = cli(f"{mine_command} --run 10 --retain 2 --report @report.html").out
    assert "dropped the mine runs 1, 2" in summary
    assert count_rows_by_key(destination.table_format, "rules") == {"10": 4}
    other_job_count = len(commands) - 1
    assert count_rows_by_key(destination.table_format, "runs")["1"] == other_job_count


@pytest.mark.sail
def test_claim_raises_for_foreign_table(cli, spark, destination):
    writer = spark.range(3).selectExpr("id", "'1' as run").write.format(destination.table_format)
    if destination.is_database:
        writer.saveAsTable(f"{destination.location}.rules")
    else:
        writer.save(f"{destination.location}/rules")
    stderr = cli(build_mine_command(destination.output_flags), status=2).err
    assert f"no {destination.table_format} table of cobought's" in stderr


@pytest.mark.jvm
@pytest.mark.parametrize(
    "output_flags",
    ["--output @out --output-format delta", "--output-database shop --output-format iceberg"],
)
def test_claim_explains_missing_format_package_before_mining(cli, output_flags):
    all_jobs.build_sales().to_parquet("sales.parquet")
    stderr = cli(build_mine_command(output_flags), status=2).err
    assert "--packages" in stderr
    assert "mine itemsets" not in stderr
    assert not Path("out").exists()


@pytest.mark.sail
def test_retain_keeps_backfill_rows_until_attempt_expires(spark, tmp_path, monkeypatch):
    def list_stored_keys():
        rules = spark.read.format("delta").load(f"{tmp_path}/rules")
        return sorted({row.run for row in rules.collect()})

    def exit_process(*arguments):
        raise SystemExit

    result = cobought.mine(parse_baskets("ab*6"))
    with monkeypatch.context() as patch:
        patch.setattr(TableStore, "_write_metadata", exit_process)
        patch.setattr(TableStore, "abandon", exit_process)
        with pytest.raises(SystemExit):
            publish_delta_run(result, tmp_path, "1", retain=1)

    publish_delta_run(result, tmp_path, "2", retain=1)
    assert list_stored_keys() == ["1", "2"]

    monkeypatch.setattr(attempt, "ATTEMPT_TIMEOUT_SECONDS", -1)
    publish_delta_run(result, tmp_path, "3", retain=1)
    assert list_stored_keys() == ["3"]


@pytest.mark.sail
def test_rerun_does_not_restore_run_that_is_dropped_concurrently(spark, tmp_path, monkeypatch):
    create_metadata_frame = TableStore._create_metadata_frame

    def publish_new_run(key, **options):
        publish_delta_run(cobought.mine(parse_baskets("ab*6")), tmp_path, key, **options)

    def drop_run_then_create_frame(store, metadata):
        if metadata.replacement_id:  # the rerun has checked its marker, and is about to write
            publish_new_run("2", retain=1)
        return create_metadata_frame(store, metadata)

    publish_new_run("1")
    monkeypatch.setattr(TableStore, "_create_metadata_frame", drop_run_then_create_frame)
    with pytest.raises(RetryableError, match="took over run 1, or dropped it"):
        publish_new_run("1")
    assert open_reader(spark, str(tmp_path)).list_keys("mine") == ["2"]
