"""Publish runs as partitions of Parquet directories, with the commit protocol in `attempt.py`."""

from datetime import UTC, datetime
from functools import partial

from pyspark.sql import SparkSession

from cobought._execution.errors import is_unusable_path_error
from cobought._execution.file_system import get_file_system
from cobought._execution.hadoop import HadoopFileSystem
from cobought._execution.schemas import to_spark_schema
from cobought._execution.sql import get_column_types
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.storage.latest import (
    LATEST_RUNS_TABLE,
    synchronize_latest_runs,
    write_latest_runs_file,
)
from cobought.storage.metadata import RUNS_SCHEMA, RunMetadata
from cobought.storage.parquet.attempt import Attempt
from cobought.storage.parquet.catalog import ParquetCatalog
from cobought.storage.parquet.ownership import check_latest_runs_ownership, check_run_ownership
from cobought.storage.parquet.paths import RunPaths, get_job_attempts_directory
from cobought.storage.parquet.reader import ParquetReader
from cobought.storage.parquet.writer import stage_metadata, stage_tables
from cobought.storage.run import Run
from cobought.storage.runs_table import RUNS_TABLE
from cobought.storage.store import KeyInUseError, build_written_metadata
from cobought.storage.transactional.tables import DELTA_LOG


class ParquetStore(ParquetReader):
    """Implements `RunStore` for a directory of Parquet tables.

    Parameters
    ----------
    spark : SparkSession
        The session that writes the tables.
    root : str
        The output directory, as a path or URI. It need not exist.
    database : str, optional
        A catalog database in which the runs are also registered.

    Raises
    ------
    CoboughtError
        If the platform cannot rename files or register partitions, or `root` has Delta tables.
    """

    claims_key_on_write = False

    def __init__(self, spark: SparkSession, root: str, database: str | None = None) -> None:
        file_system = get_file_system(spark, root)
        if file_system is None:
            raise CoboughtError(
                "Parquet directories need renames, which Spark Connect lacks. Add "
                f"{OPTION.output_format('delta')}, or {OPTION.output_format('iceberg')} with "
                f"{OPTION.output_database}."
            )
        super().__init__(spark, file_system.to_uri(root))
        self.has_fixed_types = bool(database)
        self._file_system = file_system
        self._database = database or None
        self._catalog = self._open_catalog(database) if database else None
        if file_system.exists(f"{self.root}/{RUNS_TABLE}/{DELTA_LOG}"):
            raise CoboughtError(f"{root} holds Delta tables. Add {OPTION.output_format('delta')}.")
        self._is_root_new = not file_system.exists(self.root)
        self._attempts_by_job: dict[str, Attempt] = {}  # those that have not tried to commit
        self._staged_metadata: list[RunMetadata] = []

    def claim(self, job_name: str, key: str, *, may_replace: bool) -> None:
        paths = RunPaths(self.root, job_name, key)
        check_latest_runs_ownership(self._file_system, self.root)
        if self._catalog:
            self._catalog.check_table_ownership(paths)
        try:
            attempt = Attempt.claim(self._file_system, paths, may_revoke=may_replace)
        except OSError as error:
            if not is_unusable_path_error(error):
                raise
            raise CoboughtError(
                f"cannot write to {self.root}: {error}. Check {OPTION.output}."
            ) from None
        self._attempts_by_job[job_name] = attempt
        if not may_replace and self._file_system.exists(paths.get_partition_directory(RUNS_TABLE)):
            del self._attempts_by_job[job_name]
            attempt.abandon()
            raise KeyInUseError(f"another job has taken the key {key}.")
        check_run_ownership(self._file_system, paths, self._database)

    def write(self, run: Run) -> None:
        attempt = self._attempts_by_job[run.metadata.job]
        run.metadata.totals |= stage_tables(self.spark, attempt, run)
        files = [
            f"{table_name}/{file_name}"
            for table_name in run.tables
            for file_name in self._file_system.list_names(attempt.get_staging_directory(table_name))
        ]
        metadata = build_written_metadata(run, files=files, database=self._database)
        self._staged_metadata.append(metadata)

    def commit(self) -> list[Run]:
        for metadata in self._staged_metadata:
            attempt = self._attempts_by_job[metadata.job]
            metadata.finished_at = datetime.now(UTC)
            stage_metadata(self.spark, attempt, metadata)
            attempt.check_open()
            check_run_ownership(self._file_system, attempt.paths, self._database)
            self._commit_attempt(attempt, _get_column_types_by_table(metadata))
        return [self._open_run(metadata) for metadata in self._staged_metadata]

    def abandon(self, error: BaseException) -> None:
        try:
            if not isinstance(error, CoboughtError):
                # Revoking an attempt deletes its directory, which is then the cause of `error`.
                for attempt in self._attempts_by_job.values():
                    attempt.check_open()
        finally:
            for attempt in self._attempts_by_job.values():
                attempt.abandon()
            if self._is_root_new:
                self._file_system.delete_if_empty(self.root)

    def update_latest_runs(self) -> None:
        directory = f"{self.root}/{LATEST_RUNS_TABLE}"
        write_rows = partial(write_latest_runs_file, self._file_system, directory)
        synchronize_latest_runs(self, write_rows)
        if self._catalog:
            self._catalog.update_latest_runs()

    def drop(self, job_name: str, key: str) -> None:
        paths = RunPaths(self.root, job_name, key)
        attempt = Attempt.claim(self._file_system, paths, may_revoke=False)
        try:
            check_run_ownership(self._file_system, paths, self._database)
            self._commit_attempt(attempt, column_types_by_table={})
        finally:
            attempt.abandon()

    def list_unfinished_keys(self, job_name: str) -> list[str]:
        return self._file_system.list_names(get_job_attempts_directory(self.root, job_name))

    def _open_catalog(self, database: str) -> ParquetCatalog:
        if not isinstance(self._file_system, HadoopFileSystem):
            raise CoboughtError(
                f"on Sail, {OPTION.output_database} needs {OPTION.output_format('delta')} or "
                f"{OPTION.output_format('iceberg')}."
            )
        return ParquetCatalog(self.spark, self._file_system, self.root, database)

    def _commit_attempt(
        self, attempt: Attempt, column_types_by_table: dict[str, dict[str, str]]
    ) -> None:
        """Commit the tables that `attempt` has staged, in the directory and then in the catalog."""
        if self._catalog:
            self._catalog.copy_staged_tables(attempt, column_types_by_table.keys())
        try:
            attempt.commit()
        finally:
            job_name = attempt.paths.job_name
            if self._attempts_by_job.get(job_name) == attempt:
                del self._attempts_by_job[job_name]
            self.refresh()
            attempt.abandon()
        if self._catalog:
            self._catalog.update_partitions(attempt, column_types_by_table)


def _get_column_types_by_table(metadata: RunMetadata) -> dict[str, dict[str, str]]:
    """Return the SQL column types of each table that the run has staged, including `runs`."""
    column_types_by_table = {name: metadata.get_column_types(name) for name in metadata.schemas}
    column_types_by_table[RUNS_TABLE] = get_column_types(to_spark_schema(RUNS_SCHEMA))
    return column_types_by_table
