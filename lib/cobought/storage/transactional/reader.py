"""Read the committed runs in Delta or Iceberg tables, or in a database's tables of any format."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from cobought._execution.sql import to_column
from cobought.exceptions import RunReplacedError
from cobought.storage.metadata import RunMetadata
from cobought.storage.run import LazyTables, Run
from cobought.storage.runs_table import (
    RUNS_TABLE,
    collect_metadata,
    to_micros,
    with_finish_micros,
)
from cobought.storage.transactional.tables import TransactionalTables

BACKUP_PREFIX = "cobought_backup_"  # of the tables that keep a run's rows while it is replaced


class TableReader:
    """Implements `RunReader` for `tables`.

    The runs of all jobs are listed when they are first needed, and again after `refresh`.
    """

    def __init__(self, tables: TransactionalTables) -> None:
        self.tables = tables
        self.name = tables.name
        self._finish_times_by_job: dict[str, dict[str, int]] | None = None

    def list_keys(self, job_name: str) -> list[str]:
        return list(self.get_finish_times(job_name))

    def get_finish_times(self, job_name: str) -> dict[str, int]:
        if self._finish_times_by_job is None:
            self._finish_times_by_job = self._load_finish_times()
        return self._finish_times_by_job.get(job_name, {})

    def read_run(self, job_name: str, key: str) -> Run:
        frame = self.tables.load_partition(RUNS_TABLE, {"job": job_name, "run": key})
        return self._open_run(collect_metadata(job_name, key, frame))

    def refresh(self) -> None:
        self._finish_times_by_job = None

    def _open_run(self, metadata: RunMetadata) -> Run:
        return Run(metadata, GuardedRunTables(self.tables, metadata))

    def _load_finish_times(self) -> dict[str, dict[str, int]]:
        finish_times_by_job: dict[str, dict[str, int]] = {}
        if self.tables.has_table(RUNS_TABLE):
            runs = with_finish_micros(self.tables.load_table(RUNS_TABLE))
            for row in runs.select("job", "run", "finished_at").collect():
                finish_times_by_job.setdefault(row.job, {})[row.run] = row.finished_at
        return finish_times_by_job


class GuardedRunTables(LazyTables):
    """A run's tables. Once the run is replaced, a query on one raises instead of mixing runs."""

    def __init__(self, tables: TransactionalTables, metadata: RunMetadata) -> None:
        super().__init__(metadata.schemas)
        self._tables = tables
        self._metadata = metadata

    def __getitem__(self, table_name: str) -> DataFrame:
        rows = load_run_rows(self._tables, self._metadata, table_name)
        # A backup is deleted when the replacement commits.
        is_backup = self._metadata.replacement_id is not None
        if is_backup and rows.count() != self._metadata.totals[table_name]["rows"]:
            raise RunReplacedError(self._replaced_message)
        return rows.union(self._build_guard(rows.schema))

    @property
    def _replaced_message(self) -> str:
        key = self._metadata.run
        return f"run {key} was replaced or dropped after it was read. Read it again."

    def _build_guard(self, schema: StructType) -> DataFrame:
        """Return a frame that has no rows, and raises if the run's metadata row has changed."""
        partition = {"job": self._metadata.job, "run": str(self._metadata.run)}
        stored_rows = with_finish_micros(self._tables.load_partition(RUNS_TABLE, partition))
        unchanged_rows = stored_rows.where(self._build_unchanged_condition())
        unchanged_count = unchanged_rows.agg(F.count(F.lit(1)).alias("count"))

        # `translate_errors` restores the exception's type from this prefix.
        error = F.raise_error(f"{RunReplacedError.__name__}: {self._replaced_message}")
        zero_or_error = F.when(F.col("count") > 0, 0).otherwise(error.cast("int"))
        # Optimizers remove a join to an empty table, and a filtered branch of constant NULLs. They
        # cannot infer that a generator produces no rows.
        empty_array = F.array_repeat(F.lit(None).cast(schema), zero_or_error)
        return unchanged_count.select(F.inline(empty_array))

    def _build_unchanged_condition(self) -> Column:
        metadata = self._metadata
        assert metadata.finished_at
        has_same_finish_time = F.col("finished_at") == to_micros(metadata.finished_at)
        if metadata.replacement_id:
            return has_same_finish_time
        # No other run may have begun to overwrite the rows. A run that is published again under
        # the same key is its own replacement, and keeps its rows.
        replacement_id = F.get_json_object("details", "$.replacement_id")
        has_same_rows = F.coalesce(replacement_id, F.lit(metadata.id)) == metadata.id
        return has_same_finish_time & has_same_rows


def load_run_rows(tables: TransactionalTables, metadata: RunMetadata, table_name: str) -> DataFrame:
    """Return a run's rows and columns of a table, from its backup if the run is being replaced."""
    source_table_name = BACKUP_PREFIX + table_name if metadata.replacement_id else table_name
    rows = tables.load_partition(source_table_name, {"run": str(metadata.run)})
    return rows.select(*map(to_column, metadata.get_column_types(table_name)))
