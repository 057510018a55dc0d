"""The summary, report content and export order of `compare` runs."""

from collections.abc import Iterator
from importlib.resources import files

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from cobought._execution.sql import to_column
from cobought.comparison.group_tests import REST_COUNT_COLUMNS
from cobought.comparison.metadata import CompareMetadata
from cobought.fpm.changes import describe_changes
from cobought.fpm.views import SearchView
from cobought.reporting.formatting import format_segment
from cobought.reporting.mirror_rules import drop_mirror_pairs
from cobought.reporting.report_content import ReportContent, ReportFilter
from cobought.reporting.summary import MAX_SUMMARY_ROWS, Row, SummaryPart, collect_rows
from cobought.reporting.view import collect_labels
from cobought.stats.measures import COUNT_COLUMNS

# An itemset has a row for each of its rules in each group, and the summary shows only one.
MAX_CANDIDATE_ROWS = 20 * MAX_SUMMARY_ROWS
_NO_DIFFERENCE = "No association differs by more than chance could explain."
_REPORT_FILTER = ReportFilter(
    condition_sql="differs",
    label="differences",
    description="The difference passed a test that corrects for all rules and groups tested.",
)


class CompareView(SearchView[CompareMetadata]):
    """Presents a `compare` run."""

    def summarize(self) -> Iterator[SummaryPart]:
        metadata = self.metadata
        group_sql = metadata.settings["by"]
        introduction = (
            f"{metadata.n_rules:,} rules were compared between {metadata.n_groups:,} groups of "
            f"{group_sql}."
        )
        if not self.run.get_totals("comparisons")["differs"]:
            yield f"{introduction} {_NO_DIFFERENCE}"
            return

        differing = self.run.tables["comparisons"].where("differs")
        itemset = F.array_sort(F.concat("antecedent", "consequent"))
        itemsets = differing.select(*map(to_column, metadata.segment_by), itemset).distinct()
        yield f"{introduction} Itemsets that differ: {itemsets.count():,}. The most significant:"

        def describe_group(row: Row) -> str:
            return f"where {group_sql} is {format_segment(row, ['group'])}"

        rows = self._collect_most_significant(differing)
        for sentence in describe_changes(self, rows, describe_group, "elsewhere"):
            yield f"- {sentence}"

    def build_report_content(self) -> ReportContent:
        segment_by = self.metadata.segment_by
        segment_columns = (*segment_by, "group")
        return ReportContent(
            title="Differences between groups",
            renderer=files("cobought.comparison") / "assets" / "renderer.js",
            row_noun=self.row_noun,
            rules=drop_mirror_pairs(self.run.tables["comparisons"], segment_columns),
            segment_columns=segment_columns,
            segment_label=" / ".join([*segment_by, self.metadata.settings["by"]]),
            value_columns=(*COUNT_COLUMNS, *REST_COUNT_COLUMNS, "ratio", "p_adjusted"),
            sort_keys_sql=("differs", "-p_adjusted", "n_both"),
            row_filter=_REPORT_FILTER,
            funnel=self.count_funnel({"differs": "show a difference"}),
            warning=self._get_warning(),
        )

    def get_export_order(self) -> list[Column]:
        return [F.asc("p_adjusted"), F.desc("n_both"), F.asc("rule_id")]

    def load_labels(self) -> pa.Table:
        return collect_labels(self.run.tables["compared_items"])

    def _collect_most_significant(self, comparisons: DataFrame) -> list[Row]:
        rows = collect_rows(comparisons.orderBy(self.get_export_order()).limit(MAX_CANDIDATE_ROWS))
        # Two groups have the same p-value but for rounding. The later group's row goes first.
        rows.sort(key=lambda row: (str(row["group"]), row["confidence"]), reverse=True)
        rows.sort(key=lambda row: float(f"{row['p_adjusted']:.6g}"))
        return rows

    def _get_warning(self) -> str | None:
        totals = self.run.get_totals("comparisons")
        if not totals["rows"]:
            return self.describe_empty_result()
        return None if totals["differs"] else _NO_DIFFERENCE
