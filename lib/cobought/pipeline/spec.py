"""The description of a job that shared code reads instead of testing the job's name."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from cobought.pipeline.options import InputOptions

if TYPE_CHECKING:
    from cobought.pipeline.job import Job
    from cobought.reporting.view import RunView
    from cobought.storage.metadata import RunMetadata


@dataclass(frozen=True)
class TableSpec:
    """An output table. It belongs to one job, so that no job can replace another's rows.

    Attributes
    ----------
    name : str
        The table's name in a store, and its attribute in a `Result`.
    counted_columns : tuple of str
        Boolean columns whose number of true values is stored in the run's metadata.
    row_count_field : str, optional
        The field of the run's metadata that stores the number of rows.
    """

    name: str
    counted_columns: tuple[str, ...] = ()
    row_count_field: str | None = None


@dataclass(frozen=True, kw_only=True)
class JobSpec:
    """What the command line, the runner, storage and reporting need to know about a job.

    Classes that depend on Spark are given as "module:Class" paths. The command can then reject an
    invalid flag at once, and import them while the JVM starts.

    Attributes
    ----------
    name : str
        The job's name in `runs`, and the name of its command and Python function.
    options_type : type
        Its options. The docstring is the command's description.
    example : str
        The flags of the example that ends ``--help``.
    tables : tuple of TableSpec
        Every table that it may write. The first is the main table, which is exported.
    job_path, metadata_path, view_path : str
        Its subclasses of `Job`, `RunMetadata` and `RunView`. The module of the first also defines
        the Python function.
    write_stage : str
        The name of the stage that writes the tables, and so evaluates their lazy plans.
    rule_sources : tuple of str
        The jobs whose runs it accepts as `rules`.
    variant_with_rules : JobSpec, optional
        The job that runs instead if `rules` is given.
    catalog_table : str, optional
        The table that stores the item catalog, which later jobs need to apply the same `levels`.
    has_report : bool
        Whether its view is a `ReportableView`.
    validates_rules : bool
        Whether its view is a `ValidationView`, which adds to the report of the rules' run.
    has_rows_per_basket : bool
        Whether its output identifies each input basket, so that ragged text needs generated ids.
    """

    name: str
    options_type: type[InputOptions]
    example: str = ""
    tables: tuple[TableSpec, ...]
    job_path: str
    metadata_path: str
    view_path: str
    write_stage: str = "write tables"
    rule_sources: tuple[str, ...] = ()
    variant_with_rules: "JobSpec | None" = None
    catalog_table: str | None = None
    has_report: bool = False
    validates_rules: bool = False
    has_rows_per_basket: bool = False

    @property
    def table_names(self) -> tuple[str, ...]:
        return tuple(table.name for table in self.tables)

    def get_table(self, table_name: str) -> TableSpec:
        return self.tables[self.table_names.index(table_name)]

    def select_variant(self, *, has_rules: bool) -> "JobSpec":
        """Return the job that this job's command and function run."""
        return self.variant_with_rules if has_rules and self.variant_with_rules else self

    def load_function(self) -> Callable[..., Any]:
        module_name, _, _ = self.job_path.partition(":")
        return resolve_name(f"{module_name}:{self.name}")

    def load_job_type(self) -> "type[Job[Any]]":
        return resolve_name(self.job_path)

    def load_metadata_type(self) -> "type[RunMetadata]":
        return resolve_name(self.metadata_path)

    def load_view_type(self) -> "type[RunView[Any]]":
        return resolve_name(self.view_path)
