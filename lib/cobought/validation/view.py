"""The summary, report columns and export order of `validate` runs."""

from collections.abc import Iterator

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from cobought.reporting.formatting import format_number, format_rule_sides, list_side_headers
from cobought.reporting.mirror_rules import select_summary_rules
from cobought.reporting.report_content import build_rule_key
from cobought.reporting.summary import MAX_SUMMARY_ROWS, SummaryPart, SummaryTable, collect_rows
from cobought.reporting.view import RunView, ValidationView
from cobought.stats.measures import COUNT_COLUMNS
from cobought.validation.metadata import ValidateMetadata

_SUMMARY_ORDER = ("mined_significant", "mined_cosine", "mined_confidence", "rule_id")
_SUMMARY_MEASURES = ("confidence", "lift")


class ValidateView(RunView[ValidateMetadata], ValidationView):
    """Presents a `validate` run."""

    def summarize(self) -> Iterator[SummaryPart]:
        rule_count = self.run.get_totals("validations")["rows"]
        sentence = f"{rule_count:,} rules recounted -> {self.count_confirmed_rules():,} confirmed"
        if strata := self.metadata.settings["control_for"]:
            sentence += f", also within each {' and '.join(strata)}"
        yield f"{sentence}."
        if rule_count:
            yield self._build_summary_table()

    def get_export_order(self) -> list[Column]:
        return [F.asc("p_adjusted"), F.desc("n_both"), F.asc("rule_id")]

    def select_validation_columns(self) -> DataFrame:
        counts = (F.col(name).alias(f"later_{name}") for name in COUNT_COLUMNS)
        rule_key = build_rule_key(self.metadata.segment_by)
        return self.run.tables["validations"].select(rule_key, "confirmed", *counts)

    def count_confirmed_rules(self) -> int:
        return self.run.get_totals("validations")["confirmed"] or 0

    def _build_summary_table(self) -> SummaryTable:
        segment_by = self.metadata.segment_by
        ordered = self.run.tables["validations"].orderBy(*map(F.desc_nulls_last, _SUMMARY_ORDER))
        candidates = collect_rows(ordered.limit(2 * MAX_SUMMARY_ROWS))  # half may be mirrors
        rules = select_summary_rules(candidates, segment_by, ["mined_confidence"])
        labels = self.look_up_rule_labels(rules)

        rows = []
        for rule in rules:
            cells = format_rule_sides(rule, segment_by, labels)
            for name in _SUMMARY_MEASURES:
                cells.append(
                    f"{format_number(rule[f'mined_{name}'])} -> {format_number(rule[name])}"
                )
            cells.append("yes" if rule["confirmed"] else "no")
            rows.append(cells)
        side_headers = list_side_headers(segment_by)
        return SummaryTable(
            title="The strongest rules, as mined -> as recounted",
            header=[*side_headers, *_SUMMARY_MEASURES, "confirmed"],
            rows=rows,
            text_column_count=len(side_headers),
        )
