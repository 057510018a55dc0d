"""Select the rules of an HTML report: the best of each item in each segment.

A rule here is any row of `ReportContent.rules`, so it may also be a pair or a comparison.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from cobought._execution.caching import CacheScope, persist_frame
from cobought._execution.frames import collect_arrow_table
from cobought._execution.windows import with_row_number
from cobought.reporting.report_content import ReportContent, build_rule_key, build_segment_label

MAX_RULES = 70_000
MAX_HIDDEN_RULES = 25_000  # the rules that fail the report's filter
MAX_RULES_PER_ITEM = 40
SAMPLING_INTERVAL = 32  # one rule in this many is used to bound each item's cutoff
_NULL_SORT_VALUE = "-1e300"  # sorts after every other value
_ITEM_KEY = ("_segment", "_item")


@dataclass(frozen=True)
class RuleSelection:
    """The rules of a report, and the totals from which it says how many it omits.

    Attributes
    ----------
    rules : Table
        Columns `antecedent`, `consequent`, the value and validation columns, `_segment`,
        `_rule_key`, `_passes_filter`, `_item_rank` and `sort_columns`. Rules that pass the filter
        are first, and then every item's best rule precedes any item's second best.
    item_totals : Table
        Columns `_segment`, `_item`, `rule_count` and `passing_count`, over all the run's rules.
        The items with the most rules that pass the filter are first.
    sort_columns : sequence of str
        The columns whose descending order puts the best rule first.
    """

    rules: pa.Table
    item_totals: pa.Table
    sort_columns: Sequence[str]

    def truncate(self, fraction: float) -> "RuleSelection":
        """Keep this fraction of the rules and of the totals, from the start."""
        rule_count = int(len(self.rules) * fraction)
        item_count = int(len(self.item_totals) * fraction)
        return replace(
            self, rules=self.rules[:rule_count], item_totals=self.item_totals[:item_count]
        )

    def sort_rules(self) -> pa.Table:
        """Return the rules in the order in which the report lists them."""
        return self.rules.sort_by(_list_arrow_sort_keys(self.sort_columns))


def select_report_rules(content: ReportContent, validations: DataFrame | None) -> RuleSelection:
    """Collect up to MAX_RULES_PER_ITEM rules for each item and segment, and MAX_RULES in total.

    Parameters
    ----------
    content : ReportContent
        The run's rules, their order and the filter.
    validations : DataFrame or None
        Further columns of the rules, to join by `_rule_key`.

    Returns
    -------
    RuleSelection
        The selected rules, of which at most MAX_HIDDEN_RULES fail the filter.
    """
    sort_sql_by_column = {f"_sort_{index}": sql for index, sql in enumerate(content.sort_keys_sql)}
    sort_columns = list(sort_sql_by_column)
    with CacheScope() as caches:
        rules = persist_frame(_project_rules(content, sort_sql_by_column), caches).frame
        item_rules = _explode_items(rules, sort_columns)
        item_totals = _collect_item_totals(item_rules)

        ranked = _select_top_rules_per_item(item_rules, sort_columns)
        best_ranks = ranked.groupBy("_rule_key").agg(F.min("_item_rank").alias("_item_rank"))
        candidates = rules.join(best_ranks, "_rule_key", "inner")
        if validations is not None:
            candidates = candidates.join(validations, "_rule_key", "left")
        selected_rules = _collect_by_priority(candidates, sort_columns)
    return RuleSelection(selected_rules, item_totals, sort_columns)


def _project_rules(content: ReportContent, sort_sql_by_column: dict[str, str]) -> DataFrame:
    sort_values = [
        F.expr(f"coalesce(cast({sql} as double), {_NULL_SORT_VALUE})").alias(name)
        for name, sql in sort_sql_by_column.items()
    ]
    return content.rules.select(
        "antecedent",
        "consequent",
        *content.value_columns,
        build_segment_label(content.segment_columns),
        build_rule_key(content.segment_columns),
        F.expr(content.row_filter.condition_sql).alias("_passes_filter"),
        *sort_values,
    )


def _explode_items(rules: DataFrame, sort_columns: Sequence[str]) -> DataFrame:
    """Return one row for each item of each rule."""
    items = F.concat("antecedent", "consequent").cast("array<string>")
    return rules.select(
        "_rule_key", "_segment", "_passes_filter", *sort_columns, F.explode(items).alias("_item")
    )


def _collect_item_totals(item_rules: DataFrame) -> pa.Table:
    totals = item_rules.groupBy(*_ITEM_KEY).agg(
        F.count("_rule_key").alias("rule_count"),
        F.sum(F.col("_passes_filter").cast("int")).alias("passing_count"),
    )
    ordered = totals.orderBy(F.desc("passing_count"), F.desc("rule_count"), *_ITEM_KEY)
    return collect_arrow_table(ordered.limit(MAX_RULES))


def _select_top_rules_per_item(item_rules: DataFrame, sort_columns: Sequence[str]) -> DataFrame:
    """Return each item's best MAX_RULES_PER_ITEM rules, numbered in the column `_item_rank`."""
    order = [*_list_descending(sort_columns), F.asc("_rule_key")]
    sort_values = F.array(*sort_columns)  # arrays compare lexicographically

    # Sorting all rules is slow. An item's k-th best rule in a sample is no better than its k-th
    # best overall, so it is a cutoff below which rules can be dropped without changing the result.
    sample = item_rules.where(F.col("_rule_key") % SAMPLING_INTERVAL == 0)
    ranked_sample = with_row_number(sample, "_item_rank", _ITEM_KEY, order)
    cutoff_rules = ranked_sample.where(F.col("_item_rank") == MAX_RULES_PER_ITEM)
    cutoffs = cutoff_rules.select(*_ITEM_KEY, sort_values.alias("_cutoff"))
    reaches_cutoff = F.col("_cutoff").isNull() | (sort_values >= F.col("_cutoff"))
    candidates = item_rules.join(F.broadcast(cutoffs), list(_ITEM_KEY), "left")
    candidates = candidates.where(reaches_cutoff)

    ranked = with_row_number(candidates, "_item_rank", _ITEM_KEY, order)
    return ranked.where(F.col("_item_rank") <= MAX_RULES_PER_ITEM)


def _collect_by_priority(candidates: DataFrame, sort_columns: Sequence[str]) -> pa.Table:
    """Collect the rules within the limits, in the order of `RuleSelection.rules`."""
    priority = [F.desc("_passes_filter"), F.asc("_item_rank"), *_list_descending(sort_columns)]
    rules = collect_arrow_table(candidates.orderBy(priority).limit(MAX_RULES))
    # Sort again with `_rule_key`, so that ties are truncated reproducibly.
    priority_keys = [("_passes_filter", "descending"), ("_item_rank", "ascending")]
    rules = rules.sort_by([*priority_keys, *_list_arrow_sort_keys(sort_columns)])
    passing_count = pc.sum(rules["_passes_filter"]).as_py() or 0
    return rules[: passing_count + MAX_HIDDEN_RULES]


def _list_descending(column_names: Sequence[str]) -> list[Column]:
    return [F.desc(name) for name in column_names]


def _list_arrow_sort_keys(sort_columns: Sequence[str]) -> list[tuple[str, str]]:
    sort_keys = [(name, "descending") for name in sort_columns]
    return [*sort_keys, ("_rule_key", "ascending")]
