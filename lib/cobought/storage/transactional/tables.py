"""Create, read and overwrite Delta and Iceberg tables in a directory or a database.

Only DataFrame and SQL calls are used, so the same code runs on Spark, Spark Connect and Sail.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from cobought._execution.capabilities import get_capabilities
from cobought._execution.catalog import (
    create_database_if_missing,
    has_table,
    is_missing_table_error,
)
from cobought._execution.file_system import has_directory
from cobought._execution.frames import create_frame
from cobought._execution.paths import list_files, to_writer_path
from cobought._execution.retries import retry_on_conflict
from cobought._execution.schemas import to_arrow_schema
from cobought._execution.sql import quote_identifier, quote_string, to_ddl
from cobought._execution.table_formats import explain_missing_format
from cobought._messages import OPTION
from cobought.storage.schema_evolution import add_missing_columns

ANY_FORMAT = "any"  # for reading a database, whose catalog knows the format of each table
DELTA_LOG = "_delta_log"  # the subdirectory that identifies a Delta table

_COMMIT_CONFLICT = re.compile(
    r"Concurrent(?:Append|Delete\w+|Transaction|Write)Exception|DELTA_CONCURRENT_"
    r"|(?:Metadata|Protocol)ChangedException|DELTA_(?:METADATA|PROTOCOL)_CHANGED"
    r"|CommitFailedException|Found conflicting|ALREADY_EXISTS|already exists"
    r"|Failed to commit transaction|Iceberg commit failed|conflict: Cannot commit"
)
_NEEDS_COLUMN_MAPPING = re.compile(r"[ ,;{}()=\n\t]")


class TransactionalTables:
    """The tables of one store. Each write is one atomic commit, which is retried on a conflict.

    A `partition` argument maps partition columns, which are all strings, to their values. An empty
    mapping selects the whole table.

    Parameters
    ----------
    spark : SparkSession
        The session that reads and writes.
    table_format : str
        "delta" or "iceberg". To only read a database, also "parquet" or `ANY_FORMAT`.
    root : str, optional
        The directory that has a subdirectory for each table. Without `database`, the tables are
        accessed by path, and must be Delta tables.
    database : str, optional
        The database of the tables, as "database" or "catalog.database".
    """

    def __init__(
        self,
        spark: SparkSession,
        table_format: str,
        *,
        root: str | None = None,
        database: str | None = None,
    ) -> None:
        self.spark = spark
        self.table_format = table_format
        self.name = str(database or root)
        self._root = root.rstrip("/") if root else None
        self._quoted_database = _quote_database(database) if database else None
        self._existing_tables: set[str] = set()  # cobought never drops a table

    def check_format_available(self) -> None:
        """Raise CoboughtError if the session lacks the format's package or settings."""
        # Any other error is expected, because nothing is stored at the path that is probed.
        with suppress(PySparkException), self._explain_missing_format():
            probe_path = self._get_path("_probe") if self._root else "/cobought_probe"
            self.spark.read.format(self.table_format).load(probe_path).schema  # noqa: B018

    def has_table(self, table_name: str) -> bool:
        """Whether the table exists. Only a positive result is cached."""
        if table_name not in self._existing_tables and self._look_up_table(table_name):
            self._existing_tables.add(table_name)
        return table_name in self._existing_tables

    def is_foreign_table(self, table_name: str, required_columns: Sequence[str]) -> bool:
        """Whether the name is taken by other files, or by a table of another format or schema."""
        has_files = False
        if self._root and not self.has_table(table_name):
            has_files = bool(list_files(self.spark, f"{self._root}/{table_name}"))
        # The look-up is repeated, because the files may be of a table that was just created.
        if not self.has_table(table_name):
            return has_files
        if self._quoted_database and not self._has_expected_provider(table_name):
            return True
        return not set(required_columns) <= set(self.load_table(table_name).columns)

    def load_table(self, table_name: str) -> DataFrame:
        """Return all rows of an existing table, including other jobs' latest commits."""
        if self._quoted_database:
            self._invalidate_cached_snapshot(table_name)
            return self.spark.table(self._qualify_name(table_name))
        with explain_missing_format(self.spark, "delta", f"{self.name} holds Delta tables, but"):
            return self.spark.read.format("delta").load(self._get_path(table_name))

    def load_partition(self, table_name: str, partition: Mapping[str, str]) -> DataFrame:
        """Return the rows of an existing table that have the values in `partition`."""
        return self.load_table(table_name).where(_build_condition(partition))

    def create_table(
        self, table_name: str, column_types: Mapping[str, str], partition_by: Sequence[str]
    ) -> None:
        """Create a table if it is missing. A table from an earlier release gains the new columns.

        Parameters
        ----------
        table_name : str
            The table's name, without its database.
        column_types : mapping of str to str
            The SQL type of each column, apart from the partition columns.
        partition_by : sequence of str
            The partition columns, which are appended as strings.
        """
        self._commit(lambda: self._create_or_extend(table_name, dict(column_types), partition_by))
        is_iceberg = self.table_format == "iceberg"
        if is_iceberg and not get_capabilities(self.spark).isolates_first_iceberg_commit:
            self._commit(lambda: self._ensure_snapshot(table_name))

    def replace_partition(
        self, table_name: str, partition: Mapping[str, str], rows: DataFrame | None
    ) -> None:
        """Replace the rows of an existing table that have the values in `partition`.

        Parameters
        ----------
        table_name : str
            The table's name, without its database.
        partition : mapping of str to str
            The partition values, which are added to `rows` as columns.
        rows : DataFrame or None
            The new rows. Columns that they lack are NULL. None only deletes the old rows.
        """
        self._commit(lambda: self._overwrite_partition(table_name, partition, rows))

    def delete_partition(self, table_name: str, partition: Mapping[str, str]) -> None:
        """Delete the rows that have the values in `partition`. If none do, nothing is written."""
        if self.has_table(table_name) and not self.load_partition(table_name, partition).isEmpty():
            self.replace_partition(table_name, partition, rows=None)

    def _commit(self, operation: Callable[[], None]) -> None:
        with self._explain_missing_format():
            retry_on_conflict(operation, _is_commit_conflict)

    def _explain_missing_format(self) -> AbstractContextManager[None]:
        message_prefix = f"{OPTION.output_format} is {self.table_format}, but"
        return explain_missing_format(self.spark, self.table_format, message_prefix)

    def _invalidate_cached_snapshot(self, table_name: str) -> None:
        """On Spark, an Iceberg catalog caches tables, which would hide other jobs' commits."""
        if self.table_format != "delta" and get_capabilities(self.spark).caches_table_snapshots:
            with suppress(PySparkException):  # serverless platforms reject it, and cache nothing
                self.spark.catalog.refreshTable(self._qualify_name(table_name))

    def _look_up_table(self, table_name: str) -> bool:
        if self._quoted_database:
            return has_table(self.spark, self._qualify_name(table_name))
        if not has_directory(self.spark, f"{self._root}/{table_name}/{DELTA_LOG}"):
            return False
        try:
            return bool(self.load_table(table_name).columns)
        except PySparkException as error:
            if is_missing_table_error(error):  # its creator has not made the first commit
                return False
            raise

    def _has_expected_provider(self, table_name: str) -> bool:
        description = self.spark.sql(f"describe table extended {self._qualify_name(table_name)}")
        return any(
            label == "Provider" and str(value).lower() == self.table_format
            for label, value, *_ in description.collect()
        )

    def _create_or_extend(
        self, table_name: str, column_types: dict[str, str], partition_by: Sequence[str]
    ) -> None:
        if self.has_table(table_name):
            # A table that is accessed by path gains columns by `mergeSchema`, when it is written.
            if self._quoted_database:
                self._invalidate_cached_snapshot(table_name)
                add_missing_columns(self.spark, self._qualify_name(table_name), column_types)
            return

        ddl = to_ddl(column_types | dict.fromkeys(partition_by, "string"))
        properties = get_table_properties(self.spark, self.table_format, list(column_types))
        if self._quoted_database:
            statement = self._build_create_statement(table_name, ddl, partition_by, properties)
            create_database_if_missing(self.spark, self._quoted_database)
            self.spark.sql(statement).collect()
        else:
            writer = self.spark.createDataFrame([], ddl).write.format("delta").mode("append")
            writer = writer.options(**properties).partitionBy(*partition_by)
            writer.save(self._get_path(table_name))

    def _ensure_snapshot(self, table_name: str) -> None:
        """Append no rows to an empty table, so that it has a snapshot before any overwrite.

        Sail plans the overwrite of one partition of a table without a snapshot as an overwrite of
        the whole table, which would delete the rows that another job commits meanwhile.
        """
        table = self.load_table(table_name)
        if table.isEmpty():
            no_rows = create_frame(self.spark, to_arrow_schema(table.schema).empty_table())
            table.where("false").unionByName(no_rows).writeTo(
                self._qualify_name(table_name)
            ).append()

    def _build_create_statement(
        self, table_name: str, ddl: str, partition_by: Sequence[str], properties: dict[str, str]
    ) -> str:
        clauses = [
            f"create table if not exists {self._qualify_name(table_name)} ({ddl})",
            f"using {self.table_format}",
        ]
        if partition_by:
            clauses.append(f"partitioned by ({', '.join(partition_by)})")
        if self._root:
            clauses.append(f"location {quote_string(self._get_path(table_name))}")
        if properties:
            assignments = (f"'{name}' = '{value}'" for name, value in properties.items())
            clauses.append(f"tblproperties ({', '.join(assignments)})")
        return " ".join(clauses)

    def _overwrite_partition(
        self, table_name: str, partition: Mapping[str, str], rows: DataFrame | None
    ) -> None:
        target = self.load_table(table_name)
        if rows is None:
            rows = create_frame(self.spark, to_arrow_schema(target.schema).empty_table())
        if partition:
            rows = rows.withColumns({name: F.lit(value) for name, value in partition.items()})
        # The union gives the table's column order and, on Sail, its variant of each Arrow type.
        rows = target.where("false").unionByName(rows, allowMissingColumns=True)
        condition = _build_condition(partition)
        if self._quoted_database:
            rows.writeTo(self._qualify_name(table_name)).overwrite(F.expr(condition))
            return
        writer = rows.write.format("delta").mode("overwrite").option("mergeSchema", "true")
        if partition:
            writer = writer.option("replaceWhere", condition)
        writer.save(self._get_path(table_name))

    def _qualify_name(self, table_name: str) -> str:
        return f"{self._quoted_database}.{table_name}"

    def _get_path(self, table_name: str) -> str:
        return to_writer_path(self.spark, f"{self._root}/{table_name}")


def get_table_properties(
    spark: SparkSession, table_format: str, column_names: Sequence[str]
) -> dict[str, str]:
    """Return the properties of a new table.

    Delta on Spark needs column mapping for a name with a special character, such as a space. It is
    enabled only then, because fewer readers can open such a table.
    """
    has_special_name = any(_NEEDS_COLUMN_MAPPING.search(name) for name in column_names)
    needs_column_mapping = table_format == "delta" and has_special_name
    if needs_column_mapping and get_capabilities(spark).has_delta_column_mapping:
        return {
            "delta.columnMapping.mode": "name",
            "delta.minReaderVersion": "2",
            "delta.minWriterVersion": "5",
        }
    return {}


def _quote_database(database: str) -> str:
    return ".".join(quote_identifier(part) for part in database.split("."))


def _is_commit_conflict(error: Exception) -> bool:
    return bool(_COMMIT_CONFLICT.search(str(error)))


def _build_condition(partition: Mapping[str, str]) -> str:
    conditions = [f"{name} = {quote_string(value)}" for name, value in partition.items()]
    return " and ".join(conditions) or "true"
