"""Group existing rules into batches, each with the itemsets that testing its rules needs."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import find_indices, find_rows, hash_rows
from cobought._execution.block_dataset import BlockDataset, KeyedBlock
from cobought._kernels.compilation import Array
from cobought._kernels.limits import MAX_INT32
from cobought._kernels.ragged import (
    RaggedArray,
    build_ragged_array,
    iterate_groups,
    sort_rows_descending,
)
from cobought._kernels.trie import RuleNodes, build_rule_trie, get_itemsets
from cobought._kernels.trie_nodes import ItemsetTrie
from cobought.fpm.rules.encoding import FlattenedSides
from cobought.fpm.search.vocabulary import ItemVocabulary
from cobought.stats.measures import ContingencyCounts

MAX_RULE_RANKS = MAX_INT32 // 2  # `_encode_rule_items` stores 2 * rank + 1 as int32
_NO_ROW = -1
# Rules with the same two highest ranks share many subsets, so they share a batch. By the highest
# rank alone, one batch of dense data could have millions of rules.
_BATCH_KEY_LENGTH = 2


class ContingencyCells(NamedTuple):
    """The rows of `RuleBatch.cells` by name. Each has one index into a count vector per table."""

    total: Array
    antecedent: Array
    consequent: Array
    both: Array

    def to_counts(self, count_vector: Array) -> ContingencyCounts:
        """Look the cells up in a count vector from `StratumIndex`."""
        return ContingencyCounts(
            total=count_vector[self.total],
            antecedent=count_vector[self.antecedent],
            consequent=count_vector[self.consequent],
            both=count_vector[self.both],
        )


class RuleBatch(NamedTuple):
    """R rules, and the itemsets whose counts fill their 2x2 contingency tables.

    Attributes
    ----------
    batch_id : int
    itemsets : RaggedArray
        The distinct non-empty itemsets to count, as rows of descending ranks.
    rules : pyarrow.Table
        The R rules with all their input columns, ordered by segment.
    segment : Array
        int64, shape (R,): each rule's index in the vocabulary's segments.
    cells : Array
        int32, shape (4, R + G), where G is the total number of antecedent items. Each column is one
        table. Column r < R is the table of rule r, X -> Y. Each later column tests one rule against
        its generalization without one item x: x against Y, among the baskets that contain X - x.

        ===  ============  =================  ==================================
        Row  Name          Table of a rule    Table of a generalization
        ===  ============  =================  ==================================
        0    `total`       all baskets        X - x, or all baskets if X = {x}
        1    `antecedent`  X                  X
        2    `consequent`  Y                  (X - x) and Y
        3    `both`        X and Y            X and Y
        ===  ============  =================  ==================================

        Each entry is an index into a *count vector*, which has the count of each row of `itemsets`
        and then the number of baskets of each segment. So "all baskets" is the index
        ``itemsets.row_count + segment``, and every other entry is a row of `itemsets`.
        `all_cells`, `rule_cells` and `generalization_cells` give the rows by name.
    generalization_offsets : Array
        int64, shape (R + 1,). The generalizations of rule r are the entries
        ``generalization_offsets[r]:generalization_offsets[r + 1]`` of `generalization_cells`, in
        descending order of the rank of x.
    """

    batch_id: int
    itemsets: RaggedArray
    rules: pa.Table
    segment: Array
    cells: Array
    generalization_offsets: Array

    @property
    def all_cells(self) -> ContingencyCells:
        """The R tables of the rules, then the G tables of their generalizations."""
        return ContingencyCells._make(self.cells)

    @property
    def rule_cells(self) -> ContingencyCells:
        """The R tables of the rules."""
        return ContingencyCells._make(self.cells[:, : len(self.rules)])

    @property
    def generalization_cells(self) -> ContingencyCells:
        """The G tables that test the rules against their generalizations."""
        return ContingencyCells._make(self.cells[:, len(self.rules) :])


class _BatchPart(NamedTuple):
    batch_id: int
    rules: pa.Table


class _RuleItems(NamedTuple):
    ranks: RaggedArray  # by rule: the descending ranks of both sides
    is_in_consequent: Array  # aligned with `ranks.values`


def build_rule_batches(
    rules: BlockDataset, vocabulary: ItemVocabulary, batch_count: int
) -> BlockDataset:
    """Shuffle rules into batches, and list the itemsets of each.

    Parameters
    ----------
    rules : BlockDataset
        Arrow tables with the segment columns, and non-empty `antecedent` and `consequent` lists.
    vocabulary : ItemVocabulary
        Has a rank for every item of the rules, and at most MAX_RULE_RANKS ranks.
    batch_count : int
        Batch IDs are below this number. An ID without rules gets no batch.

    Returns
    -------
    BlockDataset
        Lazy blocks of `RuleBatch`.
    """
    parts = rules.map(partial(_key_by_batch, vocabulary=vocabulary, batch_count=batch_count))
    return parts.shuffle_by_key(batch_count).map(partial(_build_batch, vocabulary=vocabulary))


def _encode_rule_items(rules: pa.Table, vocabulary: ItemVocabulary) -> _RuleItems:
    sides = FlattenedSides.from_rules(rules)
    segment_by_rule = find_rows(rules, vocabulary.segments, len(rules))
    item_indices = find_indices(sides.items, vocabulary.items)
    ranks = vocabulary.find_ranks(sides.compute_keys(segment_by_rule, item_indices))
    # The lowest bit marks the consequent's items, so that the mark is sorted along with the rank.
    marked_ranks = ranks << 1
    marked_ranks[sides.consequent_start :] |= 1
    rule_order = np.argsort(sides.repeat_per_item(np.arange(len(rules))), kind="stable")
    rule_lengths = sides.antecedent_lengths + sides.consequent_lengths
    marked_rows = sort_rows_descending(build_ragged_array(rule_lengths, marked_ranks[rule_order]))
    return _RuleItems(
        ranks=marked_rows.with_values(marked_rows.values >> 1),
        is_in_consequent=(marked_rows.values & 1).astype(bool),
    )


def _key_by_batch(
    tables: Iterator[pa.Table], vocabulary: ItemVocabulary, batch_count: int
) -> Iterator[KeyedBlock]:
    for rules in tables:
        ranks = _encode_rule_items(rules, vocabulary).ranks
        row_starts = ranks.offsets[:-1]
        highest_ranks = pa.table(
            {str(index): ranks.values[row_starts + index] for index in range(_BATCH_KEY_LENGTH)}
        )
        for batch_id, rows in iterate_groups(hash_rows(highest_ranks) % batch_count):
            yield KeyedBlock(batch_id, _BatchPart(batch_id, rules.take(rows)))


def _build_batch(
    batch_parts: Iterator[_BatchPart], vocabulary: ItemVocabulary
) -> Iterator[RuleBatch]:
    parts = list(batch_parts)
    rules = pa.concat_tables([part.rules for part in parts]).combine_chunks()
    if vocabulary.segments.num_columns:
        unsorted_segments = find_rows(rules, vocabulary.segments, len(rules))
        rules = rules.take(np.argsort(unsorted_segments, kind="stable"))
    rule_items = _encode_rule_items(rules, vocabulary)
    segment_by_rule = vocabulary.segment_by_rank[rule_items.ranks.first_values]
    trie, nodes = build_rule_trie(rule_items.ranks, rule_items.is_in_consequent)
    itemsets, row_by_node = _select_itemsets(trie, nodes)
    total_cells = (itemsets.row_count + segment_by_rule).astype(np.int32)
    yield RuleBatch(
        batch_id=parts[0].batch_id,
        itemsets=itemsets,
        rules=rules,
        segment=segment_by_rule,
        cells=_build_cells(nodes, row_by_node, total_cells),
        generalization_offsets=nodes.generalization_offsets,
    )


def _select_itemsets(trie: ItemsetTrie, nodes: RuleNodes) -> tuple[RaggedArray, Array]:
    """Return the distinct non-empty itemsets among `nodes`, and each node's row or _NO_ROW."""
    is_selected = np.zeros(trie.node_count, bool)
    is_selected[nodes.itemset] = True
    is_selected[nodes.antecedent] = True
    is_selected[nodes.consequent] = True
    is_selected[nodes.generalization_itemsets] = True
    is_selected[nodes.generalization_antecedents] = True
    is_selected[0] = False  # the empty set, whose count is its segment's number of baskets
    selected_nodes = np.flatnonzero(is_selected)
    row_by_node = np.full(trie.node_count, _NO_ROW, np.int32)
    row_by_node[selected_nodes] = np.arange(len(selected_nodes))
    return get_itemsets(trie, selected_nodes), row_by_node


def _build_cells(nodes: RuleNodes, row_by_node: Array, total_cells: Array) -> Array:
    """Build `RuleBatch.cells`. `total_cells` is each rule's index of "all baskets"."""
    rule_cells = ContingencyCells(
        total=total_cells,
        antecedent=row_by_node[nodes.antecedent],
        consequent=row_by_node[nodes.consequent],
        both=row_by_node[nodes.itemset],
    )
    rule_indices = np.arange(len(total_cells)).repeat(np.diff(nodes.generalization_offsets))
    antecedent_rows = row_by_node[nodes.generalization_antecedents]
    generalization_cells = ContingencyCells(
        total=np.where(antecedent_rows == _NO_ROW, total_cells[rule_indices], antecedent_rows),
        antecedent=rule_cells.antecedent[rule_indices],
        consequent=row_by_node[nodes.generalization_itemsets],
        both=rule_cells.both[rule_indices],
    )
    return np.hstack([rule_cells, generalization_cells])
