"""A run: the tables that one execution of a job produced, and their metadata."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from cobought.registry import get_job_spec
from cobought.storage.metadata import RunMetadata


@dataclass(frozen=True)
class Run:
    """A job's tables by name. They are lazy plans before publishing, and reads afterwards."""

    metadata: RunMetadata
    tables: Mapping[str, DataFrame]

    @property
    def spark(self) -> SparkSession:
        return next(iter(self.tables.values())).sparkSession

    def get_totals(self, table_name: str) -> dict[str, Any]:
        """Return the table's number of "rows", and of true values in each counted column.

        Publishing stores these totals. For an unpublished run they are computed on first use. The
        total of a column that is entirely NULL is None.
        """
        totals = self.metadata.totals
        if table_name not in totals:
            aggregated = self.tables[table_name].agg(*self.build_total_columns(table_name))
            totals[table_name] = aggregated.collect()[0].asDict()
        return totals[table_name]

    def build_total_columns(self, table_name: str) -> list[Column]:
        """Return the aggregate expressions of `get_totals`."""
        table_spec = get_job_spec(self.metadata.job).get_table(table_name)
        columns = [F.count(F.lit(1)).alias("rows")]
        for name in self.tables[table_name].columns:
            if name in table_spec.counted_columns:
                columns.append(F.sum(F.col(name).cast("long")).alias(name))
        return columns


class LazyTables(Mapping[str, DataFrame]):
    """Tables whose names are known without reading them. A subclass defines `__getitem__`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, table_name: object) -> bool:
        return table_name in self._names
