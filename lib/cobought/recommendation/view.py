"""The summary and export order of `recommend` runs."""

from collections.abc import Iterator

from pyspark.sql import Column

from cobought._execution.sql import to_column
from cobought.recommendation.metadata import RecommendMetadata
from cobought.reporting.formatting import format_items, format_number, format_segment
from cobought.reporting.summary import MAX_SUMMARY_ROWS, SummaryPart, SummaryTable, collect_rows
from cobought.reporting.view import RunView


class RecommendView(RunView[RecommendMetadata]):
    """Presents a `recommend` run."""

    @property
    def id_columns(self) -> tuple[str, ...]:
        return self.metadata.id_columns

    def summarize(self) -> Iterator[SummaryPart]:
        metadata = self.metadata
        totals = self.run.get_totals("recommendations")
        sentence = (
            f"{totals['rows']:,} recommendations from {metadata.n_rules:,} rules, "
            f"ranked by {metadata.ranking}."
        )
        if best_seller_count := totals.get("best_seller"):
            sentence += f" {best_seller_count:,} are best sellers that complete a basket's list."
        yield sentence
        if totals["rows"]:
            yield self._build_sample_table()
        if metadata.evaluation:
            yield self._build_evaluation_table(metadata.evaluation)

    def get_export_order(self) -> list[Column]:
        columns = self.run.tables["recommendations"].columns
        id_columns = self.id_columns or columns[:1]  # format 1 did not record them
        return [to_column(name) for name in (*id_columns, "rank")]

    def _build_sample_table(self) -> SummaryTable:
        sample = collect_rows(self.run.tables["recommendations"].limit(MAX_SUMMARY_ROWS))
        labels = self.look_up_labels(
            item for row in sample for item in (row["item"], *row["antecedent"])
        )
        shown_ids = [name for name in self.id_columns if name != "file"]  # a path is too long
        rows = [
            [
                format_segment(row, shown_ids),
                format_items([row["item"]], labels),
                format_items(row["antecedent"], labels) or "(a best seller)",
                str(row["rank"]),
                format_number(row["score"]),
            ]
            for row in sample
        ]
        header = [" / ".join(shown_ids), "item", "because of", "rank", "score"]
        return SummaryTable("The first recommendations", header, rows, text_column_count=3)

    def _build_evaluation_table(self, evaluation: dict[str, dict[str, float]]) -> SummaryTable:
        rows = []
        for recommender_name, metrics in evaluation.items():
            cells = [recommender_name.replace("_", " ")]
            cells.append(f"{metrics['hit_rate']:.1%} +- {metrics['hit_rate_se']:.1%}")
            for name in ("coverage", "range_offered"):  # format 1 lacks the second
                cells.append(f"{metrics[name]:.1%}" if name in metrics else "-")
            rows.append(cells)
        top_k = self.metadata.settings["top_k"]
        return SummaryTable(
            title=f"One item hidden in each of {evaluation['rules']['n_baskets']:,.0f} baskets",
            header=["recommender", f"hit rate at {top_k}", "basket coverage", "item coverage"],
            rows=rows,
        )
