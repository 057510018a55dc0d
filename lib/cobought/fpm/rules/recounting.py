"""Count existing rules and their generalizations in each stratum of a set of baskets."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import (
    coalesce_tables,
    find_rows,
    get_distinct_rows,
    sum_last_column,
    to_contiguous_array,
)
from cobought._execution.block_dataset import BlockDataset, SideOutput
from cobought._execution.caching import CacheScope
from cobought._kernels.compilation import Array
from cobought._kernels.key_packing import pack_keys, unpack_low
from cobought._kernels.limits import check_size
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.fpm.rules.aggregates import ItemsetAggregates
from cobought.fpm.rules.counting import aggregate_itemsets
from cobought.fpm.rules.encoding import (
    INVALID_RULE_HINT,
    EncodedRules,
    encode_rules,
    rank_items_by_use,
)
from cobought.fpm.rules.rule_batches import MAX_RULE_RANKS, RuleBatch, build_rule_batches
from cobought.fpm.search.vocabulary import ItemVocabulary
from cobought.preprocessing.dataset_statistics import BasketDataset

MAX_RULE_LENGTH = 24  # the longest rule that `mine` can produce under the default max_itemsets
# There is one batch per core, unless the mean number of rules per batch would leave this range.
_MIN_RULES_PER_BATCH = 10_000
_MAX_RULES_PER_BATCH = 250_000
_ESTIMATED_ITEMSETS_PER_RULE = 3
_RULE_TABLE_BYTES = 1 << 25
_ITEM_COLUMN = "_item"
_USE_COUNT_COLUMN = "_use_count"


class StratumIndex(NamedTuple):
    """The strata, and their sizes in each segment of the rules.

    The four arrays have one entry per (segment, stratum) combination that occurs in the baskets,
    for the segments that have rules.

    Attributes
    ----------
    values : pyarrow.Table
        One row of attribute values per stratum. Without columns, it stands for a single stratum.
    segment_count : int
        The number of segments that have rules.
    basket_segment : Array
        The combination's index in `BasketDataset.segments`.
    stratum : Array
        Its index in `values`.
    segment : Array
        Its index among the segments that have rules, as in `RuleBatch.segment`.
    basket_counts : Array
        Its number of baskets.
    """

    values: pa.Table
    segment_count: int
    basket_segment: Array
    stratum: Array
    segment: Array
    basket_counts: Array

    def iterate_count_vectors(
        self, batch: RuleBatch, aggregates: ItemsetAggregates
    ) -> Iterator[tuple[int, Array]]:
        """Yield each stratum's index, and its float64 count vector for `batch.cells`."""
        stratum_count = max(len(self.values), 1)
        for stratum, counts in aggregates.iterate_strata(stratum_count, batch.itemsets.row_count):
            yield stratum, self._build_count_vector(counts, entries=self.stratum == stratum)

    def compute_pooled_counts(self, batch: RuleBatch, aggregates: ItemsetAggregates) -> Array:
        """Return the float64 count vector for `batch.cells`, summed over all strata."""
        assert aggregates.counts is not None
        rows = unpack_low(aggregates.counts.keys)
        counts = np.bincount(rows, aggregates.counts.counts, batch.itemsets.row_count)
        return self._build_count_vector(counts, entries=slice(None))

    def _build_count_vector(self, itemset_counts: Array, entries: Array | slice) -> Array:
        """Append each segment's number of baskets, summed over the selected `entries`."""
        segment_sizes = np.bincount(
            self.segment[entries], self.basket_counts[entries], self.segment_count
        )
        return np.append(itemset_counts, segment_sizes).astype(float)


class RecountedRules(NamedTuple):
    """The result of `recount_rules`."""

    batches: BlockDataset  # lazy (RuleBatch, ItemsetAggregates) tuples
    strata: StratumIndex
    rule_count: int
    batch_count: int  # exceeds every batch ID


class _ItemUsage(NamedTuple):
    """The summary of one table of rules."""

    rule_count: int
    use_counts: pa.Table  # the segment columns, _ITEM_COLUMN and _USE_COUNT_COLUMN


def recount_rules(
    rules: BlockDataset,
    baskets: BasketDataset,
    segment_by: Sequence[str],
    stratify_by: Sequence[str],
    caches: CacheScope,
) -> RecountedRules:
    """Count the itemsets that fill the contingency tables of `rules`, in each stratum.

    Parameters
    ----------
    rules : BlockDataset
        Arrow tables with the columns `antecedent`, `consequent` and `segment_by`. Other columns
        are carried along.
    baskets : BasketDataset
        Segmented by the `segment_by` and `stratify_by` columns together.
    segment_by : sequence of str
        A rule is counted only in the baskets that have its values of these columns.
    stratify_by : sequence of str
        The columns that define the strata. If it is empty, there is one stratum.
    caches : CacheScope
        Owns the cached rules, which the lazy result reads.

    Returns
    -------
    RecountedRules

    Raises
    ------
    CoboughtError
        If a rule has an empty side, a null or repeated item, or more than MAX_RULE_LENGTH items,
        or if the rules have more than MAX_RULE_RANKS distinct items.
    """
    persisted = rules.map(partial(_with_item_usage, segment_by=segment_by)).persist(caches)
    usages: list[_ItemUsage] = persisted.side_outputs.collect()
    rule_count = sum(usage.rule_count for usage in usages)
    stratum_values = get_distinct_rows(baskets.segments.select(stratify_by))
    if not rule_count:
        no_strata = _build_empty_stratum_index(stratum_values)
        return RecountedRules(persisted.blocks, no_strata, rule_count=0, batch_count=1)

    use_counts = sum_last_column([usage.use_counts for usage in usages])
    vocabulary = _build_vocabulary(use_counts, segment_by)
    batches_for_cores = min(rule_count // _MIN_RULES_PER_BATCH + 1, rules.core_count)
    batches_for_memory = rule_count // _MAX_RULES_PER_BATCH + 1
    batch_count = max(batches_for_cores, batches_for_memory)
    batches = build_rule_batches(persisted.blocks, vocabulary, batch_count)
    itemset_count = _ESTIMATED_ITEMSETS_PER_RULE * rule_count
    return RecountedRules(
        batches=aggregate_itemsets(batches, itemset_count, baskets, vocabulary, stratum_values),
        strata=_build_stratum_index(baskets, stratum_values, vocabulary.segments),
        rule_count=rule_count,
        batch_count=batch_count,
    )


def _with_item_usage(
    tables: Iterator[pa.Table], segment_by: Sequence[str]
) -> Iterator[pa.Table | SideOutput]:
    """Validate the rules and pass them through, with each table's `_ItemUsage` as a side output."""
    for table in coalesce_tables(tables, _RULE_TABLE_BYTES):
        if not len(table):
            continue
        rules = encode_rules(table, segment_by)
        _check_rule_lengths(rules)
        vocabulary = rules.vocabulary
        ranks = np.append(rules.antecedents.values, rules.consequents.values)
        use_counts = {
            **vocabulary.get_segment_columns(vocabulary.segment_by_rank),
            _ITEM_COLUMN: vocabulary.items.take(vocabulary.item_by_rank),
            _USE_COUNT_COLUMN: np.bincount(ranks),
        }
        yield table
        yield SideOutput(_ItemUsage(len(table), pa.table(use_counts)))


def _check_rule_lengths(rules: EncodedRules) -> None:
    """Raise if a rule has an empty side, or more than MAX_RULE_LENGTH items."""
    antecedent_lengths = rules.antecedents.lengths
    consequent_lengths = rules.consequents.lengths
    if not (antecedent_lengths.all() and consequent_lengths.all()):
        raise CoboughtError(f"a rule has an empty side. {INVALID_RULE_HINT}")
    max_length = (antecedent_lengths + consequent_lengths).max()
    if max_length > MAX_RULE_LENGTH:
        condition = f"size(antecedent) + size(consequent) <= {MAX_RULE_LENGTH}"
        raise CoboughtError(
            f"a rule has {max_length:,} items; the limit is {MAX_RULE_LENGTH} for recounting. "
            f"Exclude such rules with {OPTION.keep(condition)}, "
            f"or mine with a lower {OPTION.max_length}."
        )


def _build_vocabulary(use_counts: pa.Table, segment_by: Sequence[str]) -> ItemVocabulary:
    """Rank the items of all the rules by use, and break ties by segment and then by item."""
    row_count = len(use_counts)
    check_size(
        "the number of distinct items in the rules, counted per segment",
        row_count,
        MAX_RULE_RANKS,
        f"Select fewer rules with {OPTION.keep}.",
    )
    segments = get_distinct_rows(use_counts.select(segment_by))
    items = get_distinct_rows(use_counts.select([_ITEM_COLUMN]))
    keys = pack_keys(
        find_rows(use_counts, segments, row_count), find_rows(use_counts, items, row_count)
    )
    key_order = np.argsort(keys)  # the order of the rows depends on how the rules are partitioned
    return rank_items_by_use(
        items=to_contiguous_array(items[_ITEM_COLUMN]),
        segments=segments,
        keys=keys[key_order],
        use_counts=use_counts[_USE_COUNT_COLUMN].to_numpy()[key_order],
    )


def _build_stratum_index(
    baskets: BasketDataset, stratum_values: pa.Table, rule_segments: pa.Table
) -> StratumIndex:
    combination_count = len(baskets.basket_counts)
    strata = find_rows(baskets.segments, stratum_values, combination_count)
    segments = find_rows(baskets.segments, rule_segments, combination_count)
    combinations_with_rules = np.flatnonzero(segments >= 0)
    return StratumIndex(
        values=stratum_values,
        segment_count=max(len(rule_segments), 1),
        basket_segment=combinations_with_rules,
        stratum=strata[combinations_with_rules],
        segment=segments[combinations_with_rules],
        basket_counts=baskets.basket_counts[combinations_with_rules],
    )


def _build_empty_stratum_index(stratum_values: pa.Table) -> StratumIndex:
    empty = np.zeros(0, np.int64)
    return StratumIndex(
        values=stratum_values,
        segment_count=0,
        basket_segment=empty,
        stratum=empty,
        segment=empty,
        basket_counts=empty,
    )
