"""Register the runs of a Parquet directory as tables in a catalog database, for SQL queries.

A swap leaves a run's directory missing for a moment. Each partition in the catalog therefore points
at an immutable copy of the run's files, and one change of its location replaces it atomically.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from pyspark.sql import SparkSession

from cobought._execution.catalog import create_database_if_missing, has_table
from cobought._execution.hadoop import HadoopFileSystem
from cobought._execution.sql import quote_identifier, quote_string, to_ddl
from cobought._messages import OPTION
from cobought._redaction import redact_uris
from cobought.exceptions import CoboughtError
from cobought.storage.latest import (
    LATEST_RUNS_SCHEMA,
    LATEST_RUNS_TABLE,
    synchronize_latest_runs,
    write_latest_runs_file,
)
from cobought.storage.parquet.attempt import Attempt
from cobought.storage.parquet.paths import CATALOG_DIRECTORY, RunPaths
from cobought.storage.runs_table import RUNS_TABLE
from cobought.storage.schema_evolution import add_missing_columns
from cobought.storage.transactional.reader import TableReader
from cobought.storage.transactional.tables import TransactionalTables

_OWNER_PROPERTY = "cobought.output"  # the output directory that a table belongs to


@dataclass(frozen=True)
class ParquetCatalog:
    """The tables in `database` that expose the runs of the output directory `root`."""

    spark: SparkSession
    file_system: HadoopFileSystem
    root: str
    database: str

    def check_table_ownership(self, paths: RunPaths) -> None:
        """Raise CoboughtError if a table to write exists, and was not created for `root`."""
        for table_name in (*paths.table_names, LATEST_RUNS_TABLE):
            if not self._has_table(table_name):
                continue
            rows = self.spark.sql(f"show tblproperties {self._qualify_name(table_name)}").collect()
            properties = {row.key: row.value for row in rows}
            owner = properties.get(_OWNER_PROPERTY, "")
            if redact_uris(owner) != redact_uris(self.root):
                raise CoboughtError(
                    f"the table {self.database}.{table_name} exists, and does not belong to this "
                    f"{OPTION.output}. Choose another {OPTION.output_database}."
                )

    def copy_staged_tables(self, attempt: Attempt, table_names: Iterable[str]) -> None:
        """Copy the attempt's staged partitions. Call it before the commit, which moves them."""
        for table_name in table_names:
            source = attempt.get_staging_directory(table_name)
            self.file_system.copy(source, self._get_copy_directory(attempt, table_name))

    def update_partitions(
        self, attempt: Attempt, column_types_by_table: dict[str, dict[str, str]]
    ) -> None:
        """Point the run's partitions at the attempt's copies, and delete all earlier copies.

        Parameters
        ----------
        attempt : Attempt
            An attempt that has committed after `copy_staged_tables`.
        column_types_by_table : dict
            The SQL type of each column, for each table that was copied. The run's partitions of
            the job's other tables are dropped.
        """
        create_database_if_missing(self.spark, quote_identifier(self.database))
        for table_name in attempt.paths.table_names:
            partition = _get_partition_values(attempt.paths, table_name)
            if table_name in column_types_by_table:
                self._create_table(table_name, column_types_by_table[table_name], list(partition))
                copy_directory = self._get_copy_directory(attempt, table_name)
                self._set_partition_location(table_name, partition, copy_directory)
            elif self._has_table(table_name):
                self._alter_table(table_name, f"drop if exists {_format_partition(partition)}")
            self._delete_other_copies(attempt, table_name)

    def update_latest_runs(self) -> None:
        """Update the database's `latest_runs`. It may have only some of the directory's runs."""
        directory = self._get_table_directory(LATEST_RUNS_TABLE)
        write_rows = partial(write_latest_runs_file, self.file_system, directory)
        reader = TableReader(TransactionalTables(self.spark, "parquet", database=self.database))
        synchronize_latest_runs(reader, write_rows)
        column_types = dict.fromkeys(LATEST_RUNS_SCHEMA.names, "string")
        self._create_table(LATEST_RUNS_TABLE, column_types, partition_by=[])
        self.spark.catalog.refreshTable(self._qualify_name(LATEST_RUNS_TABLE))

    def _create_table(
        self, table_name: str, column_types: dict[str, str], partition_by: Sequence[str]
    ) -> None:
        """Create the table if it is missing, and add any columns that it lacks."""
        qualified_name = self._qualify_name(table_name)
        ddl = to_ddl(column_types | dict.fromkeys(partition_by, "string"))
        partitioning = f"partitioned by ({', '.join(partition_by)})" if partition_by else ""
        location = quote_string(self._get_table_directory(table_name))
        owner = quote_string(redact_uris(self.root))
        self.spark.sql(
            f"create table if not exists {qualified_name} ({ddl}) using parquet {partitioning} "
            f"location {location} tblproperties ({quote_string(_OWNER_PROPERTY)} = {owner})"
        )
        add_missing_columns(self.spark, qualified_name, column_types)

    def _set_partition_location(
        self, table_name: str, partition: dict[str, str], directory: str
    ) -> None:
        partition_sql = _format_partition(partition)
        location_sql = f"location {quote_string(directory)}"
        self._alter_table(table_name, f"add if not exists {partition_sql} {location_sql}")
        self._alter_table(table_name, f"{partition_sql} set {location_sql}")

    def _delete_other_copies(self, attempt: Attempt, table_name: str) -> None:
        copies_directory = self._get_copies_directory(attempt.paths, table_name)
        for attempt_id in self.file_system.list_names(copies_directory):
            if attempt_id != attempt.id:
                self.file_system.delete(f"{copies_directory}/{attempt_id}")
        self.file_system.delete_if_empty(copies_directory)

    def _alter_table(self, table_name: str, clause: str) -> None:
        self.spark.sql(f"alter table {self._qualify_name(table_name)} {clause}")

    def _has_table(self, table_name: str) -> bool:
        return has_table(self.spark, self._qualify_name(table_name))

    def _qualify_name(self, table_name: str) -> str:
        return f"{quote_identifier(self.database)}.{table_name}"

    def _get_table_directory(self, table_name: str) -> str:
        return f"{self.root}/{CATALOG_DIRECTORY}/{self.database}/{table_name}"

    def _get_copies_directory(self, paths: RunPaths, table_name: str) -> str:
        """Return the directory that has a copy of the run's partition for each attempt."""
        return f"{self._get_table_directory(table_name)}/{paths.job_name}/{paths.key}"

    def _get_copy_directory(self, attempt: Attempt, table_name: str) -> str:
        return f"{self._get_copies_directory(attempt.paths, table_name)}/{attempt.id}"


def _get_partition_values(paths: RunPaths, table_name: str) -> dict[str, str]:
    if table_name == RUNS_TABLE:
        return {"job": paths.job_name, "run": paths.key}
    return {"run": paths.key}


def _format_partition(partition: dict[str, str]) -> str:
    assignments = (f"{name} = {quote_string(value)}" for name, value in partition.items())
    return f"partition ({', '.join(assignments)})"
