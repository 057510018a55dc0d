"""The summary, report content and export order of `substitutes` runs."""

from collections.abc import Iterator
from importlib.resources import files

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F

from cobought._messages import OPTION
from cobought.reporting.formatting import format_number
from cobought.reporting.report_content import ReportContent, ReportFilter
from cobought.reporting.summary import (
    MAX_SUMMARY_ROWS,
    Row,
    SummaryPart,
    SummaryTable,
    collect_rows,
)
from cobought.reporting.view import ReportableView, collect_labels
from cobought.substitution.metadata import SubstitutesMetadata

_SUMMARY_HEADER = [
    "product",
    "substitute",
    "customers of both (expected)",
    "baskets with both (expected)",
    "significance",
]
_REPORT_COLUMNS = (
    "n_shared_customers",
    "expected_shared_customers",
    "n_both",
    "expected_both",
    "p_adjusted",
    "significant",
)
_REPORT_FILTER = ReportFilter(
    condition_sql="rarely_together",
    label="rarely together",
    description="The two products share far fewer baskets than their customers' habits predict. "
    "Only significant pairs also pass a test that corrects for all pairs tested.",
)
_EMPTY_RESULT = f"No substitute was found. Lower {OPTION.min_customers}, or use {OPTION.levels}."


class SubstitutesView(ReportableView[SubstitutesMetadata]):
    """Presents a `substitutes` run."""

    def summarize(self) -> Iterator[SummaryPart]:
        totals = self.run.get_totals("substitutes")
        yield (
            f"{totals['rows']:,} pairs share more customers and fewer baskets than expected -> "
            f"{totals['significant'] or 0:,} significant."
        )
        best = self.run.tables["substitutes"].where(f"rank <= {MAX_SUMMARY_ROWS}").orderBy("rank")
        if rows := [_format_pair(pair) for pair in collect_rows(best)]:
            yield SummaryTable(
                "The likeliest substitutes", _SUMMARY_HEADER, rows, text_column_count=2
            )

    def build_report_content(self) -> ReportContent:
        rules = self.run.tables["substitutes"].selectExpr(
            "*", "array(item_a) as antecedent", "array(item_b) as consequent", "rank as rule_id"
        )
        return ReportContent(
            title="Substitutes",
            renderer=files("cobought.substitution") / "assets" / "renderer.js",
            row_noun="pair",
            rules=rules,
            segment_columns=(),
            segment_label="",
            value_columns=_REPORT_COLUMNS,
            sort_keys_sql=("-rank",),
            row_filter=_REPORT_FILTER,
            funnel=self.count_funnel({"significant": "significant"}),
            warning=None if self.run.get_totals("substitutes")["rows"] else _EMPTY_RESULT,
        )

    def get_export_order(self) -> list[Column]:
        return [F.col("rank")]

    def load_labels(self) -> pa.Table:
        pairs = self.run.tables["substitutes"]
        first_items = pairs.selectExpr("item_a as item", "label_a as label")
        return collect_labels(first_items.union(pairs.select("item_b", "label_b")))


def _format_pair(pair: Row) -> list[str]:
    expected_customers = format_number(pair["expected_shared_customers"], 1)
    return [
        pair["label_a"],
        pair["label_b"],
        f"{pair['n_shared_customers']:,} ({expected_customers})",
        f"{pair['n_both']:,} ({format_number(pair['expected_both'], 1)})",
        "significant" if pair["significant"] else "not significant",
    ]
