"""The summaries and export orders of runs that fit or apply a rule list."""

from collections.abc import Iterator

from pyspark.sql import Column

from cobought._execution.sql import to_column
from cobought.classification.baselines import METRICS
from cobought.classification.metadata import PredictMetadata
from cobought.reporting.formatting import format_number
from cobought.reporting.summary import MAX_SUMMARY_ROWS, SummaryPart, SummaryTable, collect_rows
from cobought.reporting.view import RunView


class FitView(RunView[PredictMetadata]):
    """Presents a run that fitted a rule list."""

    def summarize(self) -> Iterator[SummaryPart]:
        yield self._build_rule_list_table()
        yield self._build_validation_curve_table()
        yield self._build_evaluation_table()

    def get_export_order(self) -> list[Column]:
        return [to_column("position")]

    def _build_rule_list_table(self) -> SummaryTable:
        *rules, default_rule = collect_rows(self.run.tables["rule_list"].orderBy("position"))
        rows = [
            [
                str(rule["position"]),
                " and ".join(rule["antecedent"]) or "otherwise",
                format_number(rule["probability"], 3),
                f"{rule['n_rows']:,}",
            ]
            for rule in (*rules[:MAX_SUMMARY_ROWS], default_rule)
        ]
        title = (
            f"Rule list for {self.metadata.target} ({len(rules)} rules; the first match decides)"
        )
        header = ["#", "if", "probability", "training rows"]
        return SummaryTable(title, header, rows, text_column_count=2)

    def _build_validation_curve_table(self) -> SummaryTable:
        rows = []
        for point in collect_rows(self.run.tables["validation_curve"]):
            length = f"{point['length']} (chosen)" if point["chosen"] else str(point["length"])
            rows.append([length, str(point["n_rules"]), format_number(point["log_loss"], 4)])
        header = ["conditions per rule", "rules", "log loss"]
        return SummaryTable("On the validation rows", header, rows)

    def _build_evaluation_table(self) -> SummaryTable:
        evaluations = collect_rows(self.run.tables["evaluations"])
        rows = []
        for evaluation in evaluations:
            cells = [
                f"{evaluation[name]:.3f} +- {evaluation[f'{name}_se']:.3f}" for name in METRICS
            ]
            rows.append([evaluation["model"], *cells])
        title = f"On {evaluations[0]['n_test']:,} test rows, with standard errors"
        return SummaryTable(title, ["model", *METRICS], rows)


class ApplyView(RunView[PredictMetadata]):
    """Presents a run that applied a rule list."""

    def summarize(self) -> Iterator[SummaryPart]:
        totals = self.run.get_totals("predictions")
        positive_count = totals["prediction"] or 0
        yield f"Predicted {self.metadata.target} for {positive_count:,} of {totals['rows']:,} rows."

    def get_export_order(self) -> list[Column]:
        first_id_column = self.run.tables["predictions"].columns[0]
        return [to_column(first_id_column)]
