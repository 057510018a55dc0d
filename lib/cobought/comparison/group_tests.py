"""Test each rule in each group of baskets against the other groups, which are called the *rest*.

The groups are the strata in which `recount_rules` has counted the rules.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import flatten_lists, to_column_dict, to_nullable_floats
from cobought._kernels.compilation import Array
from cobought.fpm.rules.aggregates import ItemsetAggregates
from cobought.fpm.rules.recounting import StratumIndex
from cobought.fpm.rules.rule_batches import RuleBatch
from cobought.fpm.search.item_counts import count_items
from cobought.io.column_names import GROUP_COLUMN
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.stats.basket_size import compute_size_inflation
from cobought.stats.differences import DifferenceTestResult, GroupCounts, run_difference_test
from cobought.stats.measures import COUNT_COLUMNS, MEASURES, ContingencyCounts
from cobought.stats.significance import DesignEffects

COMPARED_MEASURES = ("confidence", "cosine", "lift")
REST_COUNT_COLUMNS = tuple(f"rest_{name}" for name in COUNT_COLUMNS)
_REST_MEASURE_COLUMNS = {name: f"rest_{name}" for name in COMPARED_MEASURES}
_TEST_TYPES = {"ratio": pa.float64(), "p_adjusted": pa.float64(), "differs": pa.bool_()}
# The columns of the table `comparisons`, after those that identify the rule.
COMPARISON_COLUMNS = (
    "group",
    *COUNT_COLUMNS,
    *COMPARED_MEASURES,
    *REST_COUNT_COLUMNS,
    *_REST_MEASURE_COLUMNS.values(),
    *_TEST_TYPES,
)


def build_group_test_schema(rule_schema: pa.Schema) -> pa.Schema:
    """Append COMPARISON_COLUMNS to `rule_schema`, except COMPARED_MEASURES, which scoring adds."""
    added_types = {
        "group": pa.string(),
        **dict.fromkeys(COUNT_COLUMNS, pa.int64()),
        **dict.fromkeys(REST_COUNT_COLUMNS, pa.int64()),
        **dict.fromkeys(_REST_MEASURE_COLUMNS.values(), pa.float64()),
        **_TEST_TYPES,
    }
    return pa.schema([*rule_schema, *added_types.items()])


def compute_inflation_factors(
    baskets: BasketDataset, max_antecedent_length: int, *, has_variable_basket_size: bool
) -> Array:
    """Return the basket-size factor on expected counts, by [basket segment, antecedent length]."""
    max_rule_length = max_antecedent_length + 1
    if not has_variable_basket_size:
        return np.ones((len(baskets.basket_counts), max_rule_length))
    unreachable_min_counts = baskets.basket_counts + 1  # only the histogram is needed
    item_histogram = count_items(baskets, unreachable_min_counts).histogram
    step_factors = compute_size_inflation(baskets.size_histogram, item_histogram, max_rule_length)
    return step_factors.cumprod(axis=1)


def run_group_tests(
    counted_batches: Iterator[tuple[RuleBatch, ItemsetAggregates]],
    strata: StratumIndex,
    inflation_factors: Array,
    test_count: int,
    alpha: float,
) -> Iterator[pa.Table]:
    """Test whether each rule's association differs between each group and the rest.

    Parameters
    ----------
    counted_batches : iterator of (RuleBatch, ItemsetAggregates)
        One partition of `RecountedRules.batches`.
    strata : StratumIndex
        The groups, as strata of GROUP_COLUMN.
    inflation_factors : Array
        The result of `compute_inflation_factors`.
    test_count : int
        The number of tests in all partitions, for the Bonferroni correction.
    alpha : float
        The significance level.

    Yields
    ------
    pyarrow.Table
        One table per batch and group, with the columns of `build_group_test_schema`, and counts as
        floats. A rule has no row if the group has no basket in the rule's segment.
    """
    for batch, aggregates in counted_batches:
        pooled_vector = strata.compute_pooled_counts(batch, aggregates)
        pooled_counts = batch.rule_cells.to_counts(pooled_vector)
        design_effects = _compute_design_effects(batch, aggregates, pooled_vector)
        # The groups are iterated twice, so that only one group's counts are in memory at a time.
        first_pass = _iterate_group_counts(batch, aggregates, strata, inflation_factors)
        pooled_expected = sum(group.expected for _, group in first_pass)
        pooled = GroupCounts(pooled_counts, np.asarray(pooled_expected))

        for stratum, group in _iterate_group_counts(batch, aggregates, strata, inflation_factors):
            rest = _subtract_group(pooled, group)
            result = run_difference_test(group, rest, design_effects, test_count, alpha)
            group_name = strata.values[GROUP_COLUMN][stratum]
            table = _build_table(batch.rules, group_name, group.counts, rest.counts, result)
            yield table.filter(group.counts.total > 0)


def _compute_design_effects(
    batch: RuleBatch, aggregates: ItemsetAggregates, pooled_vector: Array
) -> DesignEffects:
    itemset_effects = aggregates.compute_design_effects(pooled_vector[: batch.itemsets.row_count])
    cells = batch.rule_cells
    return DesignEffects(
        both=itemset_effects[cells.both],
        antecedent=itemset_effects[cells.antecedent],
        consequent=itemset_effects[cells.consequent],
    )


def _iterate_group_counts(
    batch: RuleBatch, aggregates: ItemsetAggregates, strata: StratumIndex, inflation_factors: Array
) -> Iterator[tuple[int, GroupCounts]]:
    """Yield each group's stratum index, and the counts of the batch's rules in that group."""
    length_count = inflation_factors.shape[1]
    antecedent_lengths, _ = flatten_lists(batch.rules["antecedent"])
    antecedent_lengths = np.minimum(antecedent_lengths, length_count - 1)
    for stratum, count_vector in strata.iterate_count_vectors(batch, aggregates):
        counts = batch.rule_cells.to_counts(count_vector)
        is_in_group = strata.stratum == stratum
        basket_segments = strata.basket_segment[is_in_group]
        segment_factors = np.ones((strata.segment_count, length_count))
        segment_factors[strata.segment[is_in_group]] = inflation_factors[basket_segments]
        factors = segment_factors[batch.segment, antecedent_lengths]
        expected = factors * counts.antecedent * counts.consequent / np.maximum(counts.total, 1)
        yield stratum, GroupCounts(counts, expected)


def _subtract_group(pooled: GroupCounts, group: GroupCounts) -> GroupCounts:
    counts = ContingencyCounts(
        total=pooled.counts.total - group.counts.total,
        antecedent=pooled.counts.antecedent - group.counts.antecedent,
        consequent=pooled.counts.consequent - group.counts.consequent,
        both=pooled.counts.both - group.counts.both,
    )
    has_both_sides = counts.antecedent * counts.consequent > 0
    expected = np.maximum(pooled.expected - group.expected, 0) * has_both_sides
    return GroupCounts(counts, expected)


def _build_table(
    rules: pa.Table,
    group_name: pa.Scalar,
    group_counts: ContingencyCounts,
    rest_counts: ContingencyCounts,
    result: DifferenceTestResult,
) -> pa.Table:
    columns = to_column_dict(rules)
    columns["group"] = pa.repeat(group_name, len(rules))
    columns.update(zip(COUNT_COLUMNS, group_counts.columns, strict=True))
    columns.update(zip(REST_COUNT_COLUMNS, rest_counts.columns, strict=True))
    for measure_name, column_name in _REST_MEASURE_COLUMNS.items():
        columns[column_name] = to_nullable_floats(MEASURES[measure_name](rest_counts))
    columns["ratio"] = to_nullable_floats(result.ratio)
    columns["p_adjusted"] = result.p_adjusted
    columns["differs"] = result.differs
    return pa.table(columns)
