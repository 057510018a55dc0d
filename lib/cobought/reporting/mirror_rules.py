"""Show only one of the rules that describe the same association.

The mirror of the rule X -> Y is Y -> X. Both have the same counts and symmetric measures.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cobought._execution.windows import with_row_number
from cobought.reporting.formatting import format_segment
from cobought.reporting.summary import MAX_SUMMARY_ROWS, Row


def select_summary_rules(
    rules: Iterable[Row], segment_by: Sequence[str], preference_columns: Sequence[str]
) -> list[Row]:
    """Return the first few rules. Of a rule and its mirror, the greater in these columns stays."""

    def get_sides(rule: Row) -> Hashable:
        return frozenset([repr(rule["antecedent"]), repr(rule["consequent"])])

    def get_preference(rule: Row) -> list[Any]:
        return [rule[name] or 0 for name in preference_columns]

    groups = _group_first_rules(rules, segment_by, get_sides)
    return [max(group, key=get_preference) for group in groups]


def select_summary_itemsets(rules: Iterable[Row], segment_by: Sequence[str]) -> list[Row]:
    """Return the first few rules, with only the first of those that have the same items."""

    def get_items(rule: Row) -> Hashable:
        return frozenset([*rule["antecedent"], *rule["consequent"]])

    return [group[0] for group in _group_first_rules(rules, segment_by, get_items)]


def drop_mirror_pairs(rules: DataFrame, segment_by: Sequence[str]) -> DataFrame:
    """Of the two rules of each pair of items, keep the one with the higher confidence."""
    is_pair = F.expr("size(antecedent) + size(consequent) = 2")
    pair_id = F.expr("xxhash64(array_sort(concat(antecedent, consequent)))")
    numbered = with_row_number(
        rules.where(is_pair).withColumn("_pair", pair_id),
        "_direction",
        [*segment_by, "_pair"],
        [F.asc("n_antecedent"), F.asc("rule_id")],
    )
    pairs = numbered.where("_direction = 1").drop("_pair", "_direction")
    return pairs.union(rules.where(~is_pair))


def _group_first_rules(
    rules: Iterable[Row], segment_by: Sequence[str], get_key: Callable[[Row], Hashable]
) -> list[list[Row]]:
    groups: dict[Hashable, list[Row]] = {}
    for rule in rules:
        groups.setdefault((format_segment(rule, segment_by), get_key(rule)), []).append(rule)
    return list(groups.values())[:MAX_SUMMARY_ROWS]
