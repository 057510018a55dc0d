"""Compatibility with tests/fixtures/format2, which release 0.2.0 wrote with every job."""

import re
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import cobought
from cobought.registry import list_job_specs
from support.results import collect_rows

pytestmark = pytest.mark.core

REPOSITORY_ROOT = Path(__file__).parents[2]
FIXTURE_DIRECTORY = REPOSITORY_ROOT / "tests/fixtures/format2"
OLD_KEY = "2026-12-15"
JOB_NAMES = [spec.name for spec in list_job_specs()]
STORED_SECRET = "EXAMPLESECRET"  # in the settings of every run


def copy_fixture(output_format, tmp_path):
    return shutil.copytree(FIXTURE_DIRECTORY / output_format, tmp_path / "affinity")


def format_row(row):
    """Round floats: Sail reads a constant column from Delta's statistics, and may misparse it."""
    rounded_row = {
        name: f"{value:.12g}" if isinstance(value, float) else value for name, value in row.items()
    }
    return str(rounded_row)


def assert_tables_equal_fixture(result, output_format):
    assert list(result.runs) == JOB_NAMES
    for spec in list_job_specs():
        for table_name in spec.table_names:
            partition = FIXTURE_DIRECTORY / output_format / table_name / f"run={OLD_KEY}"
            expected_rows = pq.read_table(partition, partitioning=None).to_pylist()
            assert expected_rows
            actual_rows = collect_rows(getattr(result, table_name))
            assert sorted(map(format_row, actual_rows)) == sorted(map(format_row, expected_rows))


def test_read_returns_every_table_without_stored_secret(spark, tmp_path, output_format):
    result = cobought.read(spark, copy_fixture(output_format, tmp_path))
    assert_tables_equal_fixture(result, output_format)
    assert STORED_SECRET not in str([run.metadata for run in result.runs.values()])


def test_publish_replaces_and_drops_old_runs_and_adds_latest_runs(
    cli, tmp_path, write_baskets, read_latest_runs, output_format
):
    output_directory = copy_fixture(output_format, tmp_path)
    write_baskets("in.parquet", 300)
    flags = f"--input @in.parquet --output @affinity --output-format {output_format}"
    cli(f"mine {flags} --run {OLD_KEY}")
    summary = cli(f"pairs {flags} --run 2027-01-01 --retain 1").out
    assert f"dropped the pairs runs {OLD_KEY}" in summary

    # The validations and recommendations were made from the rules that have been replaced.
    expected_keys = dict.fromkeys(set(JOB_NAMES) - {"validate", "recommend"}, OLD_KEY)
    expected_keys["pairs"] = "2027-01-01"
    assert read_latest_runs(output_directory, output_format) == expected_keys


def test_changelog_script_removes_stored_secret(spark, tmp_path, monkeypatch):
    output_directory = copy_fixture("parquet", tmp_path)

    def count_runs_with_secret():
        settings = pq.read_table(output_directory / "runs")["settings"].to_pylist()
        return sum(STORED_SECRET in text for text in settings)

    assert count_runs_with_secret() == len(JOB_NAMES)
    changelog = (REPOSITORY_ROOT / "CHANGELOG.md").read_text()
    script = re.search(r"```python\n(?P<script>.*?)```", changelog, re.DOTALL)["script"]
    monkeypatch.chdir(tmp_path)
    exec(script.replace("OLD-SECRET", STORED_SECRET), {})
    assert count_runs_with_secret() == 0
    assert_tables_equal_fixture(cobought.read(spark, output_directory), "parquet")
