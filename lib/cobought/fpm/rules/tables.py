"""Generate the rules of itemset batches, as Arrow tables of the counts that scoring needs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from cobought._kernels.compilation import Array
from cobought._kernels.ragged import RaggedArray, take_rows
from cobought._kernels.rule_generation import (
    GeneratedRules,
    compute_indices_within_rows,
    find_generalizations,
)
from cobought._kernels.trie import get_itemsets
from cobought.fpm.rules.aggregates import ItemsetAggregates
from cobought.fpm.rules.schema import RULE_SIDES
from cobought.fpm.rules.scoring import (
    DESIGN_EFFECT_COLUMNS,
    GENERALIZATIONS_COLUMN,
    LOG_SEARCH_SPACE_COLUMN,
    SIZE_INFLATION_COLUMN,
    pack_generalizations,
)
from cobought.fpm.search.itemset_index import ItemsetBatch, ItemsetIndex
from cobought.fpm.search.search_space import SearchSpace
from cobought.preprocessing.basket_block import VALUE_UNITS
from cobought.stats.measures import COUNT_COLUMNS
from cobought.stats.significance import DesignEffects, compute_log_search_space


def build_counted_rule_schema(
    segment_schema: pa.Schema,
    item_type: pa.DataType,
    *,
    include_test_evidence: bool,
    has_customers: bool,
    has_values: bool,
) -> pa.Schema:
    """Return the columns of `build_rule_tables` that scoring needs.

    Parameters
    ----------
    segment_schema : pyarrow.Schema
    item_type : pyarrow.DataType
    include_test_evidence : bool
        Whether to include the evidence for the significance tests.
    has_customers, has_values : bool
        Whether the baskets have customers, and values.

    Returns
    -------
    pyarrow.Schema
        A column whose name starts with an underscore is only an input of the scoring UDF.
    """
    types = dict.fromkeys(RULE_SIDES, pa.list_(item_type))
    types |= dict.fromkeys(COUNT_COLUMNS, pa.int64())
    if include_test_evidence:
        types[GENERALIZATIONS_COLUMN] = pa.binary()
        types[LOG_SEARCH_SPACE_COLUMN] = pa.float64()
    if include_test_evidence or has_values:
        types[SIZE_INFLATION_COLUMN] = pa.float64()
    if has_customers:
        types["n_customers"] = pa.int64()
        types |= dict.fromkeys(DESIGN_EFFECT_COLUMNS, pa.float64())
    if has_values:
        types["value_antecedent"] = pa.float64()
        types["value_consequent"] = pa.float64()
    return pa.schema([*segment_schema, *types.items()])


def build_rule_tables(
    aggregated_batches: Iterator[tuple[ItemsetBatch, ItemsetAggregates]],
    space: SearchSpace,
    include_test_evidence: bool,
) -> Iterator[pa.Table]:
    """Generate the rules that satisfy `space.criteria`, with their counts and evidence.

    Parameters
    ----------
    aggregated_batches : iterator of (ItemsetBatch, ItemsetAggregates)
        From `aggregate_itemsets` or `with_empty_aggregates`.
    space : SearchSpace
    include_test_evidence : bool
        Whether to include the evidence for the significance tests.

    Yields
    ------
    pyarrow.Table
        Non-empty tables of bounded size, with at least the columns of `build_counted_rule_schema`.
    """
    for batch, aggregates in aggregated_batches:
        index = ItemsetIndex.from_batch(batch, space)
        # Each node has one row, except node 0, the empty set, which no rule refers to.
        row_by_node = np.append(0, np.argsort(index.node_by_row))
        design_effects = aggregates.compute_design_effects(batch.counts)
        for rules in index.iterate_rules():
            columns = _build_rule_columns(index, rules, include_test_evidence)
            itemset_rows = row_by_node[rules.itemset]
            if aggregates.repeats is not None:
                repeat_counts = aggregates.repeat_basket_counts[itemset_rows]
                columns["n_customers"] = columns["n_both"] - repeat_counts
                rule_effects = DesignEffects(
                    both=design_effects[itemset_rows],
                    antecedent=design_effects[row_by_node[rules.antecedent]],
                    consequent=design_effects[row_by_node[rules.consequent]],
                )
                columns.update(zip(DESIGN_EFFECT_COLUMNS, rule_effects, strict=True))
            if aggregates.values is not None:
                columns |= _sum_side_values(
                    batch.itemsets, aggregates.values, itemset_rows, rules.consequent_mask
                )
            yield pa.table(columns)


def with_empty_aggregates(
    batches: Iterator[ItemsetBatch],
) -> Iterator[tuple[ItemsetBatch, ItemsetAggregates]]:
    """Prepare batches for `build_rule_tables` when customers and values are not needed."""
    return ((batch, ItemsetAggregates()) for batch in batches)


def _build_rule_columns(
    index: ItemsetIndex, rules: GeneratedRules, include_test_evidence: bool
) -> dict[str, Any]:
    """Build the columns that do not depend on the aggregates."""
    space = index.space
    counts = index.lattice.counts
    antecedents = get_itemsets(index.trie, rules.antecedent)
    consequents = get_itemsets(index.trie, rules.consequent)
    segments = index.get_segments(antecedents)
    basket_counts = space.basket_counts[segments]
    size_inflation = space.compute_size_inflation_table(int(antecedents.lengths.max()))
    columns = {
        **space.vocabulary.get_segment_columns(segments),
        "antecedent": space.vocabulary.decode_itemsets(antecedents),
        "consequent": space.vocabulary.decode_itemsets(consequents),
        "n": basket_counts,
        "n_antecedent": counts[rules.antecedent],
        "n_consequent": counts[rules.consequent],
        "n_both": counts[rules.itemset],
        SIZE_INFLATION_COLUMN: size_inflation[segments, antecedents.lengths],
    }
    if include_test_evidence:
        rule_lengths = index.trie.length[rules.itemset].astype(np.int64)
        columns[GENERALIZATIONS_COLUMN] = _count_generalizations(index, rules, basket_counts)
        columns[LOG_SEARCH_SPACE_COLUMN] = _compute_log_search_space(space, segments, rule_lengths)
    return columns


def _count_generalizations(
    index: ItemsetIndex, rules: GeneratedRules, basket_counts: Array
) -> pa.Array:
    counts = index.lattice.counts
    antecedent_nodes, itemset_nodes = find_generalizations(index.lattice.subset_nodes, rules)
    antecedent_counts = np.where(
        antecedent_nodes.values == 0,  # the empty set, which every basket of the segment contains
        basket_counts.repeat(antecedent_nodes.lengths),
        counts[antecedent_nodes.values],
    )
    return pack_generalizations(antecedent_nodes.offsets, antecedent_counts, counts[itemset_nodes])


def _compute_log_search_space(space: SearchSpace, segments: Array, rule_lengths: Array) -> Array:
    consequent_item_counts = None
    if space.criteria.consequent_items is not None:
        counts_by_segment = np.bincount(
            space.vocabulary.segment_by_rank, space.is_consequent_allowed, len(space.basket_counts)
        )
        consequent_item_counts = counts_by_segment[segments]
    return compute_log_search_space(
        space.frequent_item_counts[segments],
        rule_lengths,
        space.criteria.max_consequent_length,
        consequent_item_counts,
    )


def _sum_side_values(
    itemsets: RaggedArray, item_values: Array, itemset_rows: Array, consequent_masks: Array
) -> dict[str, Array]:
    """Sum `item_values`, which is aligned with `itemsets.values`, over each side of each rule."""
    value_indices = take_rows(itemsets.with_values(np.arange(len(item_values))), itemset_rows)
    bit_indices = compute_indices_within_rows(value_indices)
    shifted_masks = consequent_masks.repeat(value_indices.lengths) >> bit_indices
    is_in_consequent = (shifted_masks & 1).astype(bool)
    values = item_values[value_indices.values]
    rule_starts = value_indices.offsets[:-1]
    return {
        "value_antecedent": np.add.reduceat(values * ~is_in_consequent, rule_starts) / VALUE_UNITS,
        "value_consequent": np.add.reduceat(values * is_in_consequent, rule_starts) / VALUE_UNITS,
    }
