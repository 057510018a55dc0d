"""The object that the Python API returns."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame

from cobought._execution.caching import CacheScope
from cobought._messages import Interface, format_list
from cobought.exceptions import CoboughtError
from cobought.reporting.summary import SummaryPart
from cobought.reporting.view import PlottableView, RunView, create_view
from cobought.storage.metadata import RunMetadata
from cobought.storage.run import LazyTables, Run

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Result:
    """The runs of one or more jobs. Each of their tables is an attribute, such as `rules`.

    The tables are lazy Spark DataFrames. Call `unpersist` to free the cache that they read.

    Attributes
    ----------
    runs : dict
        Each job's run, by job name.
    rules_run : Run or None
        The run whose rules these runs applied.
    """

    def __init__(
        self, runs: Sequence[Run], caches: CacheScope | None = None, rules_run: Run | None = None
    ) -> None:
        self.runs = {run.metadata.job: run for run in runs}
        self.rules_run = rules_run
        self._caches = caches

    @property
    def record(self) -> RunMetadata:
        """The metadata of the first run: its row of the table `runs`."""
        return self._first_run.metadata

    def summary(self) -> str:
        """Return the summary that the command prints, with options spelled as keywords."""
        from cobought.reporting.terminal import render_text

        return render_text(self.iterate_summary_parts(), Interface.PYTHON)

    def export(self, file: str | os.PathLike[str]) -> str:
        """Write the main table of the first run as a spreadsheet.

        Parameters
        ----------
        file : str or path
            A file or URI that ends in .csv or .xlsx.

        Returns
        -------
        str
            A line that names the file and its number of rows.
        """
        from cobought.reporting.export import export_run

        return export_run(self._create_view(self._first_run), os.fspath(file))

    def plots(self) -> dict[str, "Figure"]:
        """Plot the best rules of the latest `mine` or `pairs` run.

        Returns
        -------
        dict
            Plotly figures named "balance", "contrast" and "network".
        """
        views = {job_name: self._create_view(run) for job_name, run in self.runs.items()}
        plottable = {name: view for name, view in views.items() if isinstance(view, PlottableView)}
        if not plottable:
            raise CoboughtError(f"a result of {format_list(self.runs)} has no plots.")
        latest_run = self.get_latest_run(list(plottable))
        return plottable[latest_run.metadata.job].build_figures()

    def unpersist(self) -> None:
        """Free the cache that the tables are computed from. Using them then raises CoboughtError.

        A result of `read` or `publish` has no cache, and stays usable.
        """
        if self._caches is None:
            return
        self._caches.close()
        self.runs = {
            job_name: Run(run.metadata, _UnpersistedTables(run.tables))
            for job_name, run in self.runs.items()
        }

    def get_latest_run(self, job_names: Sequence[str]) -> Run:
        """Return the run of one of these jobs that finished last."""
        runs = [self.runs[job_name] for job_name in job_names if job_name in self.runs]
        if not runs:
            raise CoboughtError(
                f"expected a result of {' or '.join(job_names)}, "
                f"got one of {format_list(self.runs)}."
            )
        return max(runs, key=lambda run: str(run.metadata.finished_at))

    def iterate_summary_parts(self) -> Iterator[SummaryPart]:
        """Yield the sentences and tables of each run's summary."""
        for run in self.runs.values():
            view = self._create_view(run)
            yield from view.describe_input()
            yield from run.metadata.remarks
            yield from view.summarize()

    def __getattr__(self, table_name: str) -> DataFrame:
        if "runs" not in self.__dict__:  # `copy` probes an instance that is not yet initialized
            raise AttributeError(table_name)
        for run in self.runs.values():
            if table_name in run.tables:
                return run.tables[table_name]
        raise AttributeError(
            f"this result has no table {table_name}, only {format_list(self._table_names)}"
        )

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._table_names]

    def __repr__(self) -> str:
        table_names = format_list(self._table_names)
        return f"<cobought.Result of {self.record.n_baskets:,} baskets: {table_names}>"

    def _repr_html_(self) -> str:
        from cobought.reporting.html import render_notebook_summary

        return render_notebook_summary(self.iterate_summary_parts())

    @property
    def _first_run(self) -> Run:
        return next(iter(self.runs.values()))

    @property
    def _table_names(self) -> list[str]:
        return [table_name for run in self.runs.values() for table_name in run.tables]

    def _create_view(self, run: Run) -> RunView[Any]:
        """Create the view of `run`, with the run of its rules if this result has that."""
        for candidate in (*self.runs.values(), self.rules_run):
            if candidate and candidate.metadata.id == run.metadata.rules_id:
                return create_view(run, candidate)
        return create_view(run)


class _UnpersistedTables(LazyTables):
    """The names of tables whose cache has been freed."""

    def __getitem__(self, table_name: str) -> DataFrame:
        raise CoboughtError(
            f"the table {table_name} is unavailable after unpersist(). Run the job again, or keep "
            "its tables with cobought.publish before unpersist()."
        )
