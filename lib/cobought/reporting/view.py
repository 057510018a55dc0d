"""The interfaces through which a job presents its runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from cobought._execution.frames import collect_arrow_table
from cobought.registry import get_job_spec
from cobought.reporting.report_content import FunnelStep, ReportContent, RuleChanges
from cobought.reporting.summary import Row, SummaryPart
from cobought.storage.metadata import RunMetadata
from cobought.storage.run import Run

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MetadataT = TypeVar("MetadataT", bound=RunMetadata)


class RunView(ABC, Generic[MetadataT]):
    """Supplies the summary and the spreadsheet layout of one run.

    Parameters
    ----------
    run : Run
        The run to present, published or not.
    rules_view : RunView, optional
        The view of the run whose rules it applied, which supplies the item labels.
    """

    def __init__(self, run: Run, rules_view: "RunView[Any] | None" = None) -> None:
        self.run = run
        self.metadata = cast(MetadataT, run.metadata)
        self.spec = get_job_spec(run.metadata.job)
        self.main_table_name = self.spec.table_names[0]
        self._rules_view = rules_view

    @property
    def id_columns(self) -> tuple[str, ...]:
        """The input columns that lead each row of the main table, and so of its export."""
        return ()

    @abstractmethod
    def summarize(self) -> Iterator[SummaryPart]:
        """Yield the sentences and tables about the run's results."""

    @abstractmethod
    def get_export_order(self) -> list[Column]:
        """Return the sort order of the main table in a spreadsheet."""

    def describe_input(self) -> Iterator[str]:
        """Yield the sentences about what the run read and dropped."""
        metadata = self.metadata
        segments = f" in {metadata.n_segments:,} segments" if metadata.n_segments > 1 else ""
        yield (
            f"Read {metadata.n_baskets:,} baskets{segments} and {metadata.n_items:,} distinct "
            f"items from {metadata.input} ({metadata.format}, {metadata.layout} layout)."
        )
        if metadata.dropped:
            counts = ", ".join(f"{reason} {count:,}" for reason, count in metadata.dropped.items())
            yield f"Dropped: {counts}."
        if metadata.sampling_unit:
            yield metadata.sampling_unit
        if metadata.rules_run:
            yield f"Used the rules of run {metadata.rules_run}."

    def load_labels(self) -> pa.Table | None:
        """Return the text columns `item` and `label`, if known. No two items share a label."""
        return self._rules_view.load_labels() if self._rules_view else None

    def look_up_labels(self, items: Iterable[object]) -> dict[str, str]:
        """Return the labels of `items`, keyed by the item as text."""
        item_texts = {str(item) for item in items}
        labels = self.load_labels() if item_texts else None
        if labels is None:
            return {}
        selected = labels.filter(pc.is_in(labels["item"], pa.array(item_texts)))
        return dict(zip(selected["item"].to_pylist(), selected["label"].to_pylist(), strict=True))

    def look_up_rule_labels(self, rules: Iterable[Row]) -> dict[str, str]:
        """Return the labels of the items on both sides of `rules`."""
        return self.look_up_labels(
            item for rule in rules for item in (*rule["antecedent"], *rule["consequent"])
        )


class ReportableView(RunView[MetadataT]):
    """The view of a job that has an HTML report."""

    @abstractmethod
    def build_report_content(self) -> ReportContent:
        """Return the report's rows and text."""

    def detect_changes(self, previous: Self) -> RuleChanges | None:
        """Test each rule for a change since an earlier run. None means that the job has no test."""
        return None

    def count_funnel(self, criteria_by_column: dict[str, str]) -> list[FunnelStep]:
        """Count the main table's rows, and those that are true in each column that is computed."""
        totals = self.run.get_totals(self.main_table_name)
        steps = [FunnelStep(totals["rows"], f"{self.main_table_name} found")]
        for column_name, criterion in criteria_by_column.items():
            if totals.get(column_name) is not None:
                steps.append(FunnelStep(totals[column_name], criterion))
        return steps


class ValidationView(ABC):
    """Implemented by the view of a job whose results appear in the report of its rules."""

    @abstractmethod
    def select_validation_columns(self) -> DataFrame:
        """Return `_rule_key`, `confirmed`, and the four new counts with the prefix `later_`."""

    @abstractmethod
    def count_confirmed_rules(self) -> int: ...


class PlottableView(ABC):
    """Implemented by the view of a job that has plots for notebooks."""

    @abstractmethod
    def build_figures(self) -> dict[str, "Figure"]: ...


def create_view(run: Run, rules_run: Run | None = None) -> RunView[Any]:
    """Create the view that the run's job has registered."""
    rules_view = create_view(rules_run) if rules_run else None
    return get_job_spec(run.metadata.job).load_view_type()(run, rules_view)


def collect_labels(items: DataFrame) -> pa.Table:
    """Collect the distinct `item` and `label` of a table, as `RunView.load_labels` returns them."""
    return collect_arrow_table(items.select(F.col("item").cast("string"), "label").distinct())
