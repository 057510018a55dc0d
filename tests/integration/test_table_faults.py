"""Failures, kills and concurrent jobs on each store, with every job in a separate process."""

import itertools
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

import cobought
from support.processes import ROOT, find_free_port, run_process, start_process, wait_for_port
from support.table_faults import FAULT_NOT_REACHED_STATUS, KILLED_STATUS, NO_FAULT_INDEX

pytestmark = [pytest.mark.sail, pytest.mark.slow]


class RunCounts(NamedTuple):
    baskets: int
    rules: int
    itemsets: int


# Every basket has the same items: two in old.parquet, and three in new.parquet.
OLD_COUNTS = RunCounts(baskets=20, rules=2, itemsets=3)
NEW_COUNTS = RunCounts(baskets=30, rules=9, itemsets=7)


@dataclass(frozen=True, kw_only=True)
class StoreClient:
    """Runs `mine` jobs that publish to one store, and reads that store in the test's process."""

    spark: SparkSession
    working_directory: Path
    table_format: str
    database: str | None = None
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def output_directory(self):
        return self.working_directory / "out"

    def run_job(self, flags, fault="fail", fault_index=NO_FAULT_INDEX, expected_status=0):
        """Return the job's exit status. An `expected_status` of None accepts any."""
        script = f"{sys.executable} {ROOT}/tests/support/table_faults.py {fault} {fault_index}"
        output_flags = f"--output {self.output_directory} --output-format {self.table_format}"
        if self.database:
            output_flags += f" --output-database {self.database}"
        command = f"{script} mine --runtime sail {output_flags} {flags}"
        return run_process(
            command, self.working_directory, expected_status, **self.environment
        ).returncode

    def read_counts(self, key=None):
        result = cobought.read(self.spark, self.database or self.output_directory, key)
        return RunCounts(result.record.n_baskets, result.rules.count(), result.itemsets.count())

    def load_table(self, table_name):
        if self.database:
            return self.spark.table(f"{self.database}.{table_name}")
        path = f"{self.output_directory}/{table_name}"
        return self.spark.read.format(self.table_format).load(path)

    def list_keys(self, table_name):
        keys = self.load_table(table_name).select("run").distinct()
        return sorted(row.run for row in keys.collect())


@pytest.fixture(scope="module")
def sail_server_url(tmp_path_factory):
    port = find_free_port()
    command = f"{sys.executable} -m pysail spark server --ip 127.0.0.1 --port {port}"
    with start_process(command, tmp_path_factory.mktemp("sail") / "log"):
        wait_for_port(port)
        yield f"sc://127.0.0.1:{port}"


@pytest.fixture
def store(request, spark, tmp_path):
    old_baskets = [["a", "b"]] * OLD_COUNTS.baskets
    new_baskets = [["a", "b", "c"]] * NEW_COUNTS.baskets
    pq.write_table(pa.table({"items": old_baskets}), tmp_path / "old.parquet")
    pq.write_table(pa.table({"items": new_baskets}), tmp_path / "new.parquet")
    table_format, location_type = request.param.split()
    if location_type == "directory":
        yield StoreClient(spark=spark, working_directory=tmp_path, table_format=table_format)
        return
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    # Sail keeps its catalog in a server-side session, so the processes must share one.
    url = f"{request.getfixturevalue('sail_server_url')}/;session_id={uuid.uuid4()}"
    session = ConnectSession(url)
    yield StoreClient(
        spark=session,
        working_directory=tmp_path,
        table_format=table_format,
        database="shop",
        environment={"SPARK_REMOTE": url},
    )
    session.client.close()


def use_stores(*names):
    return pytest.mark.parametrize("store", names, indirect=True)


def assert_no_backup_or_marker(store):
    assert store.list_keys("cobought_backup_rules") == []
    assert store.list_keys("cobought_attempts") == []


@pytest.mark.parametrize(
    ("store", "fault"),
    [("delta directory", "kill"), ("delta directory", "fail"), ("iceberg database", "kill")],
    indirect=["store"],
)
def test_read_returns_old_run_until_rerun_commits(store, fault, tmp_path):
    old_flags = f"--input {tmp_path}/old.parquet --run 2"
    new_flags = f"--input {tmp_path}/new.parquet --run 2"
    # The second run creates the backup tables, so that every later rerun has the same commits.
    store.run_job(old_flags)
    store.run_job(old_flags)
    served_counts = []
    for fault_index in itertools.count():
        status = store.run_job(new_flags, fault, fault_index, expected_status=None)
        if status == FAULT_NOT_REACHED_STATUS:
            break
        assert status == (KILLED_STATUS if fault == "kill" else 1)
        counts = store.read_counts()
        served_counts.append(counts)
        if fault == "fail":  # the old rows are restored for SQL queries too
            assert store.load_table("rules").count() == counts.rules
        store.run_job(old_flags)

    assert set(served_counts) == {OLD_COUNTS, NEW_COUNTS}
    assert served_counts == sorted(served_counts)
    # The commits of a marker, two backups, two tables and two metadata rows.
    assert served_counts.count(OLD_COUNTS) >= 7
    assert store.read_counts() == NEW_COUNTS
    assert_no_backup_or_marker(store)


@use_stores("delta directory")
def test_retain_deletes_rows_of_killed_reruns(store):
    store.run_job("--input old.parquet --run 1")
    store.run_job("--input old.parquet --run 1")
    # Both kills fall between the commits of the two tables. The second rerun reuses the backup.
    for fault_index in (5, 4):
        store.run_job("--input new.parquet --run 1", "kill", fault_index, KILLED_STATUS)
        assert store.load_table("rules").count() == NEW_COUNTS.rules
        assert store.read_counts() == OLD_COUNTS

    store.run_job("--input new.parquet --run 2 --retain 1")

    for table_name in ("rules", "itemsets", "runs"):
        assert store.list_keys(table_name) == ["2"]
    assert_no_backup_or_marker(store)


@use_stores("delta database")
def test_failed_catalog_lookup_exits_with_1(store, tmp_path):
    store.run_job(f"--input {tmp_path}/old.parquet --run 1")
    new_flags = f"--input {tmp_path}/new.parquet --run 1"
    for fault_index in itertools.count():
        status = store.run_job(new_flags, "look-up", fault_index, expected_status=None)
        if status == FAULT_NOT_REACHED_STATUS:
            break
        assert status == 1
        assert store.read_counts() in (OLD_COUNTS, NEW_COUNTS)
    assert fault_index >= 5
    assert store.read_counts() == NEW_COUNTS


@use_stores("parquet directory", "delta directory", "iceberg database")
@pytest.mark.parametrize("key_flag", ["--run {}", ""], ids=["given keys", "default keys"])
def test_concurrent_jobs_all_publish(store, key_flag, tmp_path):
    job_flags = [f"--input {tmp_path}/new.parquet {key_flag.format(key)}" for key in (1, 2, 3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(store.run_job, job_flags))

    keys = [str(key) for key in store.list_keys("runs")]
    assert [store.read_counts(key) for key in keys] == [NEW_COUNTS] * len(job_flags)
    assert [tuple(row) for row in store.load_table("latest_runs").collect()] == [("mine", keys[-1])]


@pytest.mark.parametrize("table_format", ["delta", "iceberg"])
def test_sail_runtime_rejects_in_memory_catalog_before_mining(table_format, tmp_path):
    command = f"cobought mine --runtime sail --input in.parquet --output-database db --output-format {table_format}"
    assert "SAIL_CATALOG__LIST" in run_process(command, tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
