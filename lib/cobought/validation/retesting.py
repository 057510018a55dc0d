"""Recount rules on other baskets, and test them again.

Each batch of rules gets the productivity test on the pooled counts and, if there are strata, the
Cochran-Mantel-Haenszel (CMH) test within them. One task then applies Holm's correction to all the
p-values of each segment, and a shuffle returns the adjusted p-values to their batches.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import to_column_dict, to_nullable_floats
from cobought._execution.block_dataset import BlockDataset, KeyedBlock
from cobought._execution.caching import CacheScope
from cobought._execution.cogroup import CoGroup, Tag, TaggedBlock
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import compute_offsets, downcast_unsigned, iterate_groups
from cobought.fpm.rules.aggregates import ItemsetAggregates
from cobought.fpm.rules.recounting import StratumIndex, recount_rules
from cobought.fpm.rules.rule_batches import ContingencyCells, RuleBatch
from cobought.fpm.rules.scoring import DESIGN_EFFECT_COLUMNS
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.stats.mantel_haenszel import (
    TERM_COUNT,
    compute_common_odds_ratio,
    compute_log_cmh_p,
    compute_stratum_terms,
)
from cobought.stats.measures import COUNT_COLUMNS, ContingencyCounts
from cobought.stats.significance import (
    DesignEffects,
    adjust_log_p_holm,
    compute_log_productivity_p,
    compute_max_per_rule,
    is_significant,
)

_RULE_TABLES = Tag[pa.Table]("rule tables")
_ADJUSTED_P_VALUES = Tag[Array]("adjusted p-values")


class RetestedRules(NamedTuple):
    """The result of `retest_rules`."""

    tables: BlockDataset  # lazy Arrow tables with the columns of `build_retested_schema`
    rule_count: int


class _StratifiedTests(NamedTuple):
    """By rule, the Mantel-Haenszel statistics. They are NaN without strata."""

    odds_ratio: Array
    log_p: Array


class _BatchPValues(NamedTuple):
    """All that Holm's correction needs of one batch."""

    batch_id: int
    segment: Array  # by rule
    log_p: Array  # by rule: the larger of the pooled and the stratified ln p


class _TestedBatch(NamedTuple):
    p_values: _BatchPValues
    table: pa.Table  # lacks `p_adjusted` and `confirmed`


def retest_rules(
    rules: BlockDataset,
    baskets: BasketDataset,
    segment_by: Sequence[str],
    control_for: Sequence[str],
    alpha: float,
    caches: CacheScope,
) -> RetestedRules:
    """Recount `rules` in `baskets`, and decide which of them are confirmed.

    Parameters
    ----------
    rules : BlockDataset
        Arrow tables with the columns `antecedent`, `consequent` and `segment_by`. Other columns
        are carried along.
    baskets : BasketDataset
        Segmented by the `segment_by` and `control_for` columns together. The result does not read
        them again, unless a cached partition is lost or nothing can be cached.
    segment_by : sequence of str
        A rule is counted only in its segment, and each segment is one family of tests.
    control_for : sequence of str
        The columns that define the strata. If there are any, a rule must also pass the CMH test.
    alpha : float
        The family-wise significance level.
    caches : CacheScope
        Owns the cached test results, which the lazy result reads.

    Returns
    -------
    RetestedRules

    Raises
    ------
    CoboughtError
        If `recount_rules` rejects a rule.
    """
    with CacheScope() as rule_caches:
        recounted = recount_rules(rules, baskets, segment_by, control_for, rule_caches)
        run_tests = partial(_test_batches, strata=recounted.strata, is_stratified=bool(control_for))
        tested = recounted.batches.map(run_tests).persist(caches)
        tested.materialize()
    # A task adjusts the p-values. If the driver did, it would send all of them to every task.
    p_values = tested.blocks.map(_route_p_values).shuffle_by_key(1)
    adjusted_p_values = p_values.map(_adjust_p_values)
    tables = tested.blocks.map(_route_tables)
    cogrouped = tables.union(adjusted_p_values).shuffle_by_key(recounted.batch_count)
    return RetestedRules(cogrouped.map(partial(_confirm_rules, alpha=alpha)), recounted.rule_count)


def _test_batches(
    batches: Iterator[tuple[RuleBatch, ItemsetAggregates]],
    strata: StratumIndex,
    is_stratified: bool,
) -> Iterator[_TestedBatch]:
    for batch, aggregates in batches:
        count_vector = strata.compute_pooled_counts(batch, aggregates)
        itemset_counts = count_vector[: batch.itemsets.row_count]
        effect_by_itemset = aggregates.compute_design_effects(itemset_counts)
        effect_by_generalization = effect_by_itemset[batch.generalization_cells.both]
        pooled_log_p = compute_log_productivity_p(
            batch.generalization_cells.to_counts(count_vector),
            effect_by_generalization,
            batch.generalization_offsets,
        )
        if is_stratified:
            stratified = _test_within_strata(batch, aggregates, strata, effect_by_generalization)
        else:
            unknown = np.full(len(batch.rules), np.nan)
            stratified = _StratifiedTests(odds_ratio=unknown, log_p=unknown)

        columns = {
            **to_column_dict(batch.rules),
            **_build_count_columns(batch.rule_cells, count_vector, aggregates),
            **_build_design_effect_columns(batch.rule_cells, effect_by_itemset),
            "log_p": to_nullable_floats(pooled_log_p),
            "mh_odds_ratio": to_nullable_floats(stratified.odds_ratio),
            "mh_log_p": to_nullable_floats(stratified.log_p),
        }
        p_values = _BatchPValues(
            batch_id=batch.batch_id,
            segment=downcast_unsigned(batch.segment),
            log_p=np.fmax(pooled_log_p, stratified.log_p),  # fmax ignores NaN
        )
        yield _TestedBatch(p_values, pa.table(columns))


def _test_within_strata(
    batch: RuleBatch,
    aggregates: ItemsetAggregates,
    strata: StratumIndex,
    effect_by_generalization: Array,
) -> _StratifiedTests:
    """Compute each rule's common odds ratio, and its largest CMH ln p against a generalization."""
    cells = batch.all_cells
    terms = np.zeros((TERM_COUNT, len(cells.total)))
    for _, count_vector in strata.iterate_count_vectors(batch, aggregates):
        # A table adds nothing to the terms unless both of its sides occur in the stratum.
        indices = np.flatnonzero(count_vector[cells.antecedent] * count_vector[cells.consequent])
        counts = ContingencyCells._make(batch.cells[:, indices]).to_counts(count_vector)
        terms[:, indices] += compute_stratum_terms(counts)

    rule_terms, generalization_terms = np.hsplit(terms, [len(batch.rules)])
    log_p = compute_log_cmh_p(generalization_terms / effect_by_generalization)
    return _StratifiedTests(
        odds_ratio=compute_common_odds_ratio(rule_terms),
        log_p=compute_max_per_rule(log_p, batch.generalization_offsets),
    )


def _build_count_columns(
    cells: ContingencyCells, count_vector: Array, aggregates: ItemsetAggregates
) -> dict[str, Any]:
    """Return COUNT_COLUMNS, and `n_customers`, which is null if the baskets have no customers."""
    columns: dict[str, Any] = {
        name: count_vector[indices].astype(np.int64)
        for name, indices in zip(COUNT_COLUMNS, cells, strict=True)
    }
    if aggregates.repeats is None:
        columns["n_customers"] = pa.nulls(len(cells.both))
    else:
        columns["n_customers"] = columns["n_both"] - aggregates.repeat_basket_counts[cells.both]
    return columns


def _build_design_effect_columns(
    cells: ContingencyCells, effect_by_itemset: Array
) -> dict[str, Array]:
    effects = DesignEffects(
        both=effect_by_itemset[cells.both],
        antecedent=effect_by_itemset[cells.antecedent],
        consequent=effect_by_itemset[cells.consequent],
    )
    return dict(zip(DESIGN_EFFECT_COLUMNS, effects, strict=True))


def _route_p_values(batches: Iterator[_TestedBatch]) -> Iterator[KeyedBlock]:
    """Give all p-values the same shuffle key, so that one task receives them."""
    for batch in batches:
        yield KeyedBlock(0, batch.p_values)


def _route_tables(batches: Iterator[_TestedBatch]) -> Iterator[KeyedBlock]:
    for batch in batches:
        yield KeyedBlock(batch.p_values.batch_id, _RULE_TABLES.wrap(batch.table))


def _adjust_p_values(received: Iterator[_BatchPValues]) -> Iterator[KeyedBlock]:
    """Apply Holm's correction within each segment, and key the results by batch."""
    batches = sorted(received, key=lambda batch: batch.batch_id)
    batch_ids = [batch.batch_id for batch in batches]
    offsets = compute_offsets(np.array([len(batch.log_p) for batch in batches]))
    segments = np.concatenate([batch.segment for batch in batches])
    log_p = np.concatenate([batch.log_p for batch in batches])
    del batches  # frees the second copy of the p-values

    for _, family in iterate_groups(segments):
        log_p[family] = adjust_log_p_holm(log_p[family])
    p_adjusted = np.exp(log_p, out=log_p)
    for batch_id, p_values in zip(batch_ids, np.split(p_adjusted, offsets[1:-1]), strict=True):
        yield KeyedBlock(batch_id, _ADJUSTED_P_VALUES.wrap(p_values))


def _confirm_rules(received: Iterator[TaggedBlock], alpha: float) -> Iterator[pa.Table]:
    """Add `p_adjusted` and `confirmed` to the table of one batch."""
    cogroup = CoGroup(received)
    [table] = cogroup.get_blocks(_RULE_TABLES)
    [p_adjusted] = cogroup.get_blocks(_ADJUSTED_P_VALUES)
    count_columns = (table[name].to_numpy().astype(np.float64) for name in COUNT_COLUMNS)
    counts = ContingencyCounts(*count_columns)
    customer_counts = table["n_customers"].cast(pa.float64()).to_numpy()  # a null becomes NaN
    is_confirmed = is_significant(counts, p_adjusted, customer_counts, alpha)
    yield pa.table({**to_column_dict(table), "p_adjusted": p_adjusted, "confirmed": is_confirmed})
