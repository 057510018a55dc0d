"""Test the rules of two runs for changes, and describe a difference in a sentence."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy.special import ndtri

from cobought._execution.arrow import flatten_lists, to_column_dict
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._execution.sql import to_column
from cobought.fpm.metadata import SearchMetadata
from cobought.reporting.formatting import format_items, format_number, format_segment
from cobought.reporting.mirror_rules import select_summary_itemsets
from cobought.reporting.report_content import build_rule_key
from cobought.reporting.summary import MAX_SUMMARY_ROWS, Row
from cobought.reporting.view import RunView
from cobought.stats.differences import GroupCounts, run_difference_test
from cobought.stats.measures import COUNT_COLUMNS, MEASURES, ContingencyCounts, FloatArray
from cobought.stats.significance import DesignEffects

DEFAULT_ALPHA = 0.05
_REST_PREFIX = "rest_"  # marks the previous run's columns, as the other groups' in `comparisons`
_COMPARED_COLUMNS = (*COUNT_COLUMNS, "confidence_low", "confidence_high")


class ChangeTestResult(NamedTuple):
    compared_count: int
    changed_count: int
    changed_rules: list[Row]  # the most significant, in the columns of `comparisons`


def detect_rule_changes(
    rules: DataFrame,
    metadata: SearchMetadata,
    previous_rules: DataFrame,
    previous_metadata: SearchMetadata,
) -> ChangeTestResult:
    """Apply the difference test of `compare` to each rule that both runs contain."""
    rule_key = build_rule_key(metadata.segment_by)
    current = rules.select(
        rule_key,
        *map(to_column, metadata.segment_by),
        "antecedent",
        "consequent",
        *_COMPARED_COLUMNS,
    )
    previous = previous_rules.select(
        rule_key, *(F.col(name).alias(_REST_PREFIX + name) for name in _COMPARED_COLUMNS)
    )
    common = current.join(previous, "_rule_key", "inner")
    compared_count = common.count()

    test_tables = partial(
        _test_tables,
        metadata=metadata,
        previous_metadata=previous_metadata,
        test_count=compared_count,
    )
    results = SparkBlockDataset(common).map(test_tables).collect()
    changed_rules = [rule for result in results for rule in result.changed_rules]
    changed_rules.sort(
        key=lambda rule: (rule["p_adjusted"], -rule["n_both"] / rule["n_antecedent"])
    )
    changed_count = sum(result.changed_count for result in results)
    return ChangeTestResult(compared_count, changed_count, changed_rules)


def describe_changes(
    view: RunView[Any], rows: Sequence[Row], describe_group: Callable[[Row], str], rest_name: str
) -> list[str]:
    """Describe the first few `rows` of comparisons, one sentence per itemset.

    `describe_group` names the row's own baskets, such as "now", and `rest_name` the others.
    """
    segment_by = view.metadata.segment_by
    rows = select_summary_itemsets(rows, segment_by)
    labels = view.look_up_rule_labels(rows)
    sentences = []
    for row in rows:
        sentence = _describe_change(row, labels, describe_group(row), rest_name)
        sentences.append(
            f"{format_segment(row, segment_by)}: {sentence}" if segment_by else sentence
        )
    return sentences


def _describe_change(row: Row, labels: Mapping[str, str], group_name: str, rest_name: str) -> str:
    def format_counts(prefix: str) -> str:
        lift = format_number(row[prefix + "lift"], 1)
        return f"{row[prefix + 'n_both']:,} of {row[prefix + 'n_antecedent']:,} (lift {lift})"

    antecedent = format_items(row["antecedent"], labels)
    consequent = format_items(row["consequent"], labels)
    direction = "stronger" if row["ratio"] > 1 else "weaker"
    return (
        f"{antecedent} with {consequent} is {direction} {group_name}. Baskets with the first that "
        f"contain both: {format_counts('')}, against {format_counts(_REST_PREFIX)} {rest_name}."
    )


def _test_tables(
    tables: Iterator[pa.Table],
    metadata: SearchMetadata,
    previous_metadata: SearchMetadata,
    test_count: int,
) -> Iterator[ChangeTestResult]:
    inflation = previous_inflation = 1.0
    if metadata.size_inflation and previous_metadata.size_inflation:
        inflation = metadata.size_inflation
        previous_inflation = previous_metadata.size_inflation
    alpha = metadata.settings.get("alpha", DEFAULT_ALPHA)
    previous_alpha = previous_metadata.settings.get("alpha", DEFAULT_ALPHA)

    for table in tables:
        current = _read_group_counts(table, "", inflation)
        previous = _read_group_counts(table, _REST_PREFIX, previous_inflation)
        design_effect = np.fmax(
            _recover_design_effect(table, "", current.counts, alpha),
            _recover_design_effect(table, _REST_PREFIX, previous.counts, previous_alpha),
        )
        design_effects = DesignEffects(design_effect, design_effect, design_effect)
        result = run_difference_test(current, previous, design_effects, test_count, alpha)
        lifts = {
            "lift": MEASURES["lift"](current.counts),
            _REST_PREFIX + "lift": MEASURES["lift"](previous.counts),
        }
        changed = pa.table(to_column_dict(table) | lifts | result._asdict()).filter(result.differs)
        most_significant = changed.sort_by("p_adjusted")[: 2 * MAX_SUMMARY_ROWS]
        yield ChangeTestResult(len(table), len(changed), most_significant.to_pylist())


def _read_group_counts(table: pa.Table, prefix: str, size_inflation: float) -> GroupCounts:
    counts = ContingencyCounts(*(_read_floats(table, prefix + name) for name in COUNT_COLUMNS))
    antecedent_lengths, _ = flatten_lists(table["antecedent"])
    inflation = size_inflation**antecedent_lengths
    return GroupCounts(counts, inflation * counts.antecedent * counts.consequent / counts.total)


def _recover_design_effect(
    table: pa.Table, prefix: str, counts: ContingencyCounts, alpha: float
) -> FloatArray:
    """Invert Wilson's interval for confidence, whose width depends on the effective count."""
    lower_bound = _read_floats(table, prefix + "confidence_low")
    upper_bound = _read_floats(table, prefix + "confidence_high")
    confidence = counts.both / counts.antecedent
    z_score = ndtri(alpha / 2)
    effect = counts.antecedent * (confidence**2 / (lower_bound * upper_bound) - 1) / z_score**2
    return np.fmax(effect, 1)


def _read_floats(table: pa.Table, column_name: str) -> FloatArray:
    return table[column_name].to_numpy().astype(float)
