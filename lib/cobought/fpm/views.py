"""The summary, report content, plots and export order of `mine` and `pairs` runs."""

from abc import abstractmethod
from collections.abc import Iterator
from importlib.resources import files
from typing import TYPE_CHECKING, Self, TypeVar

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from cobought._execution.arrow import flatten_lists, to_contiguous_array
from cobought._execution.frames import collect_arrow_table
from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.fpm.changes import describe_changes, detect_rule_changes
from cobought.fpm.metadata import SearchMetadata
from cobought.fpm.rules.pair_conversion import to_rules
from cobought.fpm.rules.ranking import select_top_rules
from cobought.fpm.stored_rules import select_stored_rules
from cobought.fpm.summary_table import summarize_best_rules
from cobought.preprocessing.item_catalog import describe_items
from cobought.reporting.mirror_rules import drop_mirror_pairs, select_summary_rules
from cobought.reporting.report_content import ReportContent, ReportFilter, RuleChanges
from cobought.reporting.summary import MAX_SUMMARY_ROWS, Row, SummaryPart, collect_rows
from cobought.reporting.view import PlottableView, ReportableView, collect_labels
from cobought.stats.measures import COUNT_COLUMNS

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

SearchMetadataT = TypeVar("SearchMetadataT", bound=SearchMetadata)

MAX_PLOTTED_RULES = 1000
MIN_RULES_FOR_PREFILTER = 200_000
_FUNNEL_CRITERIA = {"significant": "significant", "beyond_basket_size": "beyond basket size"}
_REPORT_COLUMNS = (
    *COUNT_COLUMNS,
    "n_customers",
    "extra_value",
    "confidence_low",
    "confidence_high",
    "p_adjusted",
    "significant",
    "beyond_basket_size",
)


class SearchView(ReportableView[SearchMetadataT]):
    """What the views of all jobs that search for itemsets have in common."""

    def describe_input(self) -> Iterator[str]:
        yield from super().describe_input()
        if min_counts := self.metadata.min_counts:
            count_range = " to ".join(f"{count:,}" for count in dict.fromkeys(min_counts))
            yield f"Effective {OPTION.min_count}: {count_range}."

    def describe_empty_result(self) -> str:
        """Return the advice for a run whose main table has no rows."""
        thresholds = [OPTION.min_support, OPTION.min_count]
        if "min_confidence" in self.spec.options_type.model_fields:
            thresholds.append(OPTION.min_confidence)
        advice = f"Lower {', '.join(thresholds[:-1])} or {thresholds[-1]}"
        if self.metadata.settings.get("keep"):
            advice += f", or relax {OPTION.keep}"
        return f"No {self.row_noun} was found. {advice}."

    @property
    def row_noun(self) -> str:
        """What one row of the main table is."""
        return self.main_table_name.removesuffix("s")


class AssociationView(SearchView[SearchMetadata], PlottableView):
    """Presents rules and pairs alike, in the columns of the table `rules`."""

    @abstractmethod
    def select_rules(self) -> DataFrame:
        """Return the run's rules or pairs, in the current columns of the table `rules`."""

    def select_report_rules(self) -> DataFrame:
        return self.select_rules()

    def look_up_summary_labels(self, rules: list[Row]) -> dict[str, str]:
        return self.look_up_rule_labels(rules)

    def describe_funnel(self) -> str:
        steps = self.count_funnel(_FUNNEL_CRITERIA)
        return " -> ".join(f"{step.row_count:,} {step.criterion}" for step in steps) + "."

    def summarize(self) -> Iterator[SummaryPart]:
        metadata = self.metadata
        yield self.describe_funnel()
        if warning := self._get_warning():
            yield warning
        candidates = self._collect_best_rules(2 * MAX_SUMMARY_ROWS)  # half may be mirrors
        rules = select_summary_rules(
            candidates, metadata.segment_by, (metadata.ranking, "confidence")
        )
        if rules:
            labels = self.look_up_summary_labels(rules)
            yield from summarize_best_rules(rules, labels, metadata, self.main_table_name)

    def build_report_content(self) -> ReportContent:
        metadata = self.metadata
        return ReportContent(
            title="Bought together",
            renderer=files("cobought.fpm") / "assets" / "renderer.js",
            row_noun=self.row_noun,
            rules=self.select_report_rules(),
            segment_columns=metadata.segment_by,
            segment_label=" / ".join(metadata.segment_by),
            value_columns=_REPORT_COLUMNS,
            sort_keys_sql=(*metadata.ranking_tests, metadata.ranking, "n_both"),
            row_filter=self._build_report_filter(),
            funnel=self.count_funnel(_FUNNEL_CRITERIA),
            warning=self._get_warning(),
        )

    def detect_changes(self, previous: Self) -> RuleChanges:
        if previous.metadata.segment_by != self.metadata.segment_by:
            return RuleChanges(compared_count=0, changed_count=0, descriptions=[])
        result = detect_rule_changes(
            self.select_rules(), self.metadata, previous.select_rules(), previous.metadata
        )
        descriptions = describe_changes(self, result.changed_rules, lambda _: "now", "then")
        return RuleChanges(result.compared_count, result.changed_count, descriptions)

    def build_figures(self) -> dict[str, "Figure"]:
        from cobought.fpm.plots import plot_rules

        rules = self._collect_best_rules(MAX_PLOTTED_RULES, is_split_among_segments=True)
        has_significance = "significant" in self.metadata.computed_columns
        return plot_rules(rules, self.look_up_rule_labels(rules), has_significance)

    def _get_warning(self) -> str | None:
        totals = self.run.get_totals(self.main_table_name)
        if not totals["rows"]:
            return self.describe_empty_result()
        if totals.get("significant") == 0:
            return f"No {self.row_noun} is significant: chance alone could explain all of them."
        return None

    def _build_report_filter(self) -> ReportFilter:
        """Filter by the strictest test that the run has."""
        condition_sql = "coalesce(beyond_basket_size, significant, true)"
        totals = self.run.get_totals(self.main_table_name)
        if totals.get("beyond_basket_size") is None:
            description = "Neither chance nor one customer's habit is a likely explanation."
            return ReportFilter(condition_sql, "significant", description)
        description = (
            "Neither chance, large baskets nor one customer's habit is a likely explanation."
        )
        return ReportFilter(condition_sql, "beyond basket size", description)

    def _collect_best_rules(
        self, rule_count: int, *, is_split_among_segments: bool = False
    ) -> list[Row]:
        metadata = self.metadata
        rules = self.select_rules()
        sort_columns = metadata.order.to_sort_columns()
        is_stored_as_files = bool(metadata.files)
        if is_split_among_segments and metadata.segment_by:
            count_per_segment = max(rule_count // metadata.n_segments, 1)
            rules = select_top_rules(rules, count_per_segment, metadata.segment_by, sort_columns)
        elif is_stored_as_files and (metadata.n_rules or 0) > MIN_RULES_FOR_PREFILTER:
            # Find the cutoff from the ranking columns alone, to skip reading other rules' items.
            ranking_columns = (*metadata.ranking_tests, metadata.ranking)
            best = rules.orderBy(*map(F.desc_nulls_last, ranking_columns)).limit(rule_count)
            scores = [row[metadata.ranking] for row in best.select(metadata.ranking).collect()]
            if None not in scores:
                rules = rules.where(F.col(metadata.ranking) >= min(scores))
        return collect_rows(select_top_rules(rules, rule_count, (), sort_columns))


class MineView(AssociationView):
    """Presents a `mine` run."""

    def select_rules(self) -> DataFrame:
        return select_stored_rules(self.run)

    def select_report_rules(self) -> DataFrame:
        return drop_mirror_pairs(self.select_rules(), self.metadata.segment_by)

    def describe_funnel(self) -> str:
        itemset_count = self.run.get_totals("itemsets")["rows"]
        return f"{itemset_count:,} itemsets; {super().describe_funnel()}"

    def get_export_order(self) -> list[Column]:
        return [*self.metadata.order.to_sort_columns(), *map(to_column, self.metadata.segment_by)]

    def load_labels(self) -> pa.Table | None:
        if "products" not in self.run.tables:
            return None
        catalog = collect_arrow_table(self.run.tables["products"])
        config = self.metadata.preprocessing
        if config and config.has_levels:
            _, level_items = flatten_lists(to_contiguous_array(catalog["mined_as"]))
            items = level_items.unique()
        else:
            items = to_contiguous_array(catalog["item"])
        labels = pa.array(describe_items(items, catalog)["label"], pa.string())
        return pa.table({"item": items, "label": labels})


class PairsView(AssociationView):
    """Presents a `pairs` run."""

    def select_rules(self) -> DataFrame:
        return to_rules(self.run.tables["pairs"], self.metadata.segment_by)

    def get_export_order(self) -> list[Column]:
        return [to_column(name) for name in ("rank", *self.metadata.segment_by)]

    def load_labels(self) -> pa.Table:
        return collect_labels(self.run.tables["pair_items"])

    def look_up_summary_labels(self, rules: list[Row]) -> dict[str, str]:
        """With `across`, append each item's group to its label."""
        labels = self.look_up_rule_labels(rules)
        if self.metadata.settings["across"]:
            groups = self.run.tables["pair_items"].select(F.col("item").cast("string"), "group")
            for item, group in groups.where(F.col("item").isin(list(labels))).distinct().collect():
                labels[item] += f" ({group})"
        return labels
