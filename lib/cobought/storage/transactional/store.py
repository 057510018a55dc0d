"""Publish runs as partitions of Delta or Iceberg tables.

Each table changes atomically, but one after another, so the run's metadata row in `runs` decides
what is served. An attempt takes these steps, and may be killed in any of them:

1. Insert its marker, and delete the markers of earlier attempts on the key.
2. If the key has a run, copy its rows to backup tables, and then set `replacement_id` in its
   metadata row. From then on, readers take that run from the backup.
3. Replace the key's partition in each table.
4. Write the new metadata row. This is the commit.
5. Delete the backup and the marker.
"""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cobought._execution.frames import create_frame
from cobought._execution.schemas import to_spark_schema
from cobought._execution.sql import build_utc_timestamp_sql, get_column_types, to_column
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.registry import get_job_spec
from cobought.storage.latest import LATEST_RUNS_SCHEMA, LATEST_RUNS_TABLE, synchronize_latest_runs
from cobought.storage.metadata import RUNS_SCHEMA, RunMetadata
from cobought.storage.run import Run
from cobought.storage.runs_table import RUNS_TABLE, create_metadata_frame
from cobought.storage.store import (
    KeyInUseError,
    build_written_metadata,
    explain_failure_after_commit,
)
from cobought.storage.transactional.attempt import ATTEMPTS_TABLE, TableAttempt
from cobought.storage.transactional.reader import BACKUP_PREFIX, TableReader, load_run_rows
from cobought.storage.transactional.tables import TransactionalTables


class _PendingRun(NamedTuple):
    attempt: TableAttempt
    run: Run


class TableStore(TableReader):
    """Implements `RunStore` for Delta or Iceberg `tables`."""

    has_fixed_types = True
    claims_key_on_write = True

    def __init__(self, tables: TransactionalTables) -> None:
        super().__init__(tables)
        self._may_replace = True
        self._pending_runs: list[_PendingRun] = []

    def claim(self, job_name: str, key: str, *, may_replace: bool) -> None:
        """Only check the tables. `write` inserts the marker, so a rejected job writes nothing."""
        self._may_replace = may_replace
        self.tables.check_format_available()
        for table_name in get_job_spec(job_name).table_names:
            self._check_table_ownership(table_name, required_columns=["run"])
        self._check_table_ownership(RUNS_TABLE, required_columns=["run", *RUNS_SCHEMA.names])
        self._check_table_ownership(LATEST_RUNS_TABLE, required_columns=LATEST_RUNS_SCHEMA.names)

    def write(self, run: Run) -> None:
        """Perform step 1. The run's tables are evaluated and written by `commit`."""
        job_name = run.metadata.job
        key = str(run.metadata.run)
        column_types = get_column_types(self._create_metadata_frame(run.metadata).schema)
        self.tables.create_table(RUNS_TABLE, column_types, partition_by=["job", "run"])
        attempt = TableAttempt.insert_marker(self.tables, job_name, key)
        if not self._may_replace and (
            attempt.has_concurrent_attempt() or self._load_stored_metadata(attempt)
        ):
            attempt.delete_marker()
            raise KeyInUseError(f"another job has taken the key {key}.")
        self._pending_runs.append(_PendingRun(attempt, run))
        attempt.revoke_other_attempts()

    def commit(self) -> list[Run]:
        """Perform steps 2 to 5. The tables of all runs are written before any run is committed."""
        attempts = [pending.attempt for pending in self._pending_runs]
        written_metadata = []
        for attempt, run in self._pending_runs:
            self._back_up_old_run(attempt, replacement_id=run.metadata.id)
            written_metadata.append(self._write_tables(attempt, run))
        for attempt, metadata in zip(attempts, written_metadata, strict=True):
            self._write_metadata(attempt, metadata)
        self._pending_runs = []
        self.refresh()
        with explain_failure_after_commit(attempts[0].key):
            for attempt in attempts:
                self._delete_partitions(attempt, table_prefix=BACKUP_PREFIX)
                attempt.delete_marker()
        return [self._open_run(metadata) for metadata in written_metadata]

    def abandon(self, error: BaseException) -> None:
        """Restore the old rows for SQL queries. `cobought.read` is correct even if this fails."""
        # After an interrupt, a write may still be running, and the process should exit promptly.
        is_interrupt = not isinstance(error, Exception)
        for pending in self._pending_runs:
            with suppress(Exception):
                if not is_interrupt and pending.attempt.is_active():
                    self._restore_old_rows(pending.attempt)
                pending.attempt.delete_marker()
        self._pending_runs = []

    def update_latest_runs(self) -> None:
        def write_rows(rows: pa.Table) -> None:
            frame = create_frame(self.tables.spark, rows)
            self.tables.replace_partition(LATEST_RUNS_TABLE, partition={}, rows=frame)

        column_types = get_column_types(to_spark_schema(LATEST_RUNS_SCHEMA))
        self.tables.create_table(LATEST_RUNS_TABLE, column_types, partition_by=[])
        synchronize_latest_runs(self, write_rows)

    def drop(self, job_name: str, key: str) -> None:
        attempt = TableAttempt.insert_marker(self.tables, job_name, key)
        try:
            # A concurrent attempt on a key without a run is a backfill, and may finish. One that
            # replaces an expired run is revoked.
            if attempt.has_concurrent_attempt() and not self._load_stored_metadata(attempt):
                raise KeyInUseError("another job is writing it.")
            attempt.revoke_other_attempts()
            self.tables.delete_partition(RUNS_TABLE, attempt.metadata_partition)
            self._delete_partitions(attempt)
            self._delete_partitions(attempt, table_prefix=BACKUP_PREFIX)
        finally:
            self.refresh()
            attempt.delete_marker()

    def list_unfinished_keys(self, job_name: str) -> list[str]:
        frames = []
        for table_name in get_job_spec(job_name).table_names:
            for stored_name in (table_name, BACKUP_PREFIX + table_name):
                if self.tables.has_table(stored_name):
                    frames.append(self.tables.load_table(stored_name))
        frames.append(self.tables.load_partition(ATTEMPTS_TABLE, {"job": job_name}))
        keys: set[str] = set()
        for frame in frames:
            keys.update(row.run for row in frame.select("run").distinct().collect())
        return list(keys.difference(self.list_keys(job_name)))

    def _check_table_ownership(self, table_name: str, required_columns: list[str]) -> None:
        # cobought creates `runs` first, so it did not create a table that exists without `runs`.
        precedes_runs = self.tables.has_table(table_name) and not self.tables.has_table(RUNS_TABLE)
        if precedes_runs or self.tables.is_foreign_table(table_name, required_columns):
            raise CoboughtError(
                f"{table_name} in {self.name} exists, and is no {self.tables.table_format} table "
                f"of cobought's. Choose another {OPTION.output} or {OPTION.output_database}."
            )

    def _back_up_old_run(self, attempt: TableAttempt, replacement_id: str) -> None:
        """Perform step 2."""
        old_metadata = self._load_stored_metadata(attempt)
        if old_metadata is None:
            return
        has_backup = bool(old_metadata.replacement_id)  # a failed attempt has completed this step
        if not has_backup:
            for table_name in old_metadata.schemas:
                old_rows = load_run_rows(self.tables, old_metadata, table_name)
                self._write_partition(attempt, BACKUP_PREFIX + table_name, old_rows)
        self._write_metadata(attempt, replace(old_metadata, replacement_id=replacement_id))

    def _write_tables(self, attempt: TableAttempt, run: Run) -> RunMetadata:
        """Perform step 3, and return the metadata of what was written."""
        stored_frames = {}
        for table_name in get_job_spec(attempt.job_name).table_names:
            attempt.check_active()
            if table_name not in run.tables:
                self.tables.delete_partition(table_name, attempt.data_partition)
                continue
            rows = run.tables[table_name]
            self._write_partition(attempt, table_name, rows)
            stored_rows = self.tables.load_partition(table_name, attempt.data_partition)
            stored_frames[table_name] = stored_rows.select(*map(to_column, rows.columns))

        frames_in_run_order = {table_name: stored_frames[table_name] for table_name in run.tables}
        written_run = Run(replace(run.metadata, totals={}), frames_in_run_order)
        for table_name in written_run.tables:
            written_run.get_totals(table_name)  # stores them in the metadata
        return build_written_metadata(written_run, finished_at=datetime.now(UTC))

    def _write_partition(self, attempt: TableAttempt, table_name: str, rows: DataFrame) -> None:
        self.tables.create_table(table_name, get_column_types(rows.schema), partition_by=["run"])
        self.tables.replace_partition(table_name, attempt.data_partition, rows)

    def _write_metadata(self, attempt: TableAttempt, metadata: RunMetadata) -> None:
        """Write the metadata row. If `attempt` is revoked meanwhile, delete it again and raise."""
        attempt.check_active()
        frame = self._create_metadata_frame(metadata)
        self.tables.replace_partition(RUNS_TABLE, attempt.metadata_partition, frame)
        if attempt.is_active():
            return
        # The job that revoked this attempt may have deleted the rows that the metadata describes.
        stored_metadata = self._load_stored_metadata(attempt)
        is_row_still_stored = (
            stored_metadata is not None
            and stored_metadata.id == metadata.id
            and stored_metadata.replacement_id == metadata.replacement_id
        )
        if is_row_still_stored:
            self.tables.delete_partition(RUNS_TABLE, attempt.metadata_partition)
        attempt.check_active()

    def _restore_old_rows(self, attempt: TableAttempt) -> None:
        """Undo step 3.

        The metadata row keeps pointing at the backup, because a write that has timed out may still
        be committed later.
        """
        old_metadata = self._load_stored_metadata(attempt)
        if old_metadata is None:
            self._delete_partitions(attempt)
            return
        if not old_metadata.replacement_id:
            return
        for table_name in get_job_spec(attempt.job_name).table_names:
            if not self.tables.has_table(table_name):
                continue
            old_rows = None
            if table_name in old_metadata.schemas:
                old_rows = load_run_rows(self.tables, old_metadata, table_name)
            self.tables.replace_partition(table_name, attempt.data_partition, old_rows)

    def _delete_partitions(self, attempt: TableAttempt, table_prefix: str = "") -> None:
        for table_name in get_job_spec(attempt.job_name).table_names:
            self.tables.delete_partition(table_prefix + table_name, attempt.data_partition)

    def _load_stored_metadata(self, attempt: TableAttempt) -> RunMetadata | None:
        """Return the metadata that is now stored under the attempt's key, if there is any."""
        self.refresh()
        if attempt.key not in self.list_keys(attempt.job_name):
            return None
        return self.read_run(attempt.job_name, attempt.key).metadata

    def _create_metadata_frame(self, metadata: RunMetadata) -> DataFrame:
        frame = create_metadata_frame(self.tables.spark, metadata)
        if self.tables.table_format != "iceberg":
            return frame
        # Sail can write a timestamp with a time zone to Iceberg only in some sessions, so there
        # the column is a TIMESTAMP_NTZ in UTC.
        utc_timestamp = F.expr(build_utc_timestamp_sql("unix_micros(finished_at)"))
        return frame.withColumn("finished_at", utc_timestamp)
