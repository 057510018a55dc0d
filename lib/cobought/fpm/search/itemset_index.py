"""Batches of itemsets, and the index that computes their measures and generates their rules.

The index is a trie in which each node points to its (k-1)-subsets, so that a subset's count is a
few pointer look-ups away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array
from cobought._kernels.key_packing import pack_keys
from cobought._kernels.ragged import RaggedArray, concatenate_rows, iterate_groups, split_by_cost
from cobought._kernels.rule_generation import (
    GeneratedRules,
    ItemsetLattice,
    build_item_masks,
    compute_union_counts,
    generate_rules,
)
from cobought._kernels.trie import build_trie, get_itemsets, link_subsets
from cobought._kernels.trie_nodes import ItemsetTrie
from cobought.fpm.search.search_space import SearchSpace
from cobought.stats.measures import MEASURES, OverlapCounts
from cobought.stats.significance import count_rules_per_itemset

CANDIDATE_RULES_PER_CHUNK = 1 << 17
# A measure that equals its threshold exactly must qualify despite floating-point error.
_THRESHOLD_TOLERANCE = 1e-14


class ItemsetCounts(NamedTuple):
    """Itemsets as an engine emits them."""

    itemsets: RaggedArray  # rows of descending ranks, so a row starts with its root
    counts: Array  # by row: the number of baskets that contain the itemset


class ItemsetBatch(NamedTuple):
    """Itemsets of one shard, followed by all their other non-empty subsets.

    An itemset is *owned* by one batch, which outputs it and its rules. It can occur as a subset in
    any number of other batches.
    """

    batch_id: int
    itemsets: RaggedArray  # rows of descending ranks
    counts: Array  # by row: the number of baskets that contain the itemset
    is_in_result: Array  # by row: whether the result has the itemset, whichever batch owns it
    owned_row_count: int  # the owned itemsets are the first rows


@dataclass(frozen=True)
class ItemsetIndex:
    """One `ItemsetBatch` as a trie, with each node's count and subsets in `lattice`."""

    space: SearchSpace
    trie: ItemsetTrie
    lattice: ItemsetLattice
    node_by_row: Array
    owned_row_count: int

    @classmethod
    def from_batch(cls, batch: ItemsetBatch, space: SearchSpace) -> "ItemsetIndex":
        trie, node_by_row = build_trie(batch.itemsets)
        trie, subset_nodes = link_subsets(trie)
        counts = np.zeros(trie.node_count, np.int64)
        counts[node_by_row] = batch.counts
        is_in_result = np.zeros(trie.node_count, bool)
        is_in_result[node_by_row] = batch.is_in_result
        return cls(
            space=space,
            trie=trie,
            lattice=ItemsetLattice(subset_nodes, counts, is_in_result),
            node_by_row=node_by_row,
            owned_row_count=batch.owned_row_count,
        )

    @property
    def result_nodes(self) -> Array:
        """The nodes of the owned itemsets that are in the result."""
        owned_nodes = self.node_by_row[: self.owned_row_count]
        return owned_nodes[self.lattice.is_in_result[owned_nodes]]

    def get_segments(self, itemsets: RaggedArray) -> Array:
        """Return the segment index of each non-empty row of ranks."""
        return self.space.vocabulary.segment_by_rank[itemsets.first_values]

    def compute_measures(
        self, nodes: Array, itemsets: RaggedArray, measure_names: Sequence[str]
    ) -> dict[str, Array]:
        """Compute null-invariant measures of itemsets, in their generalization to k items.

        Parameters
        ----------
        nodes : Array
            The trie nodes of the itemsets.
        itemsets : RaggedArray
            The same itemsets, as rows of ranks.
        measure_names : sequence of str

        Returns
        -------
        dict of str to Array
            For each measure, one float64 per node.
        """
        measures = {name: np.empty(len(nodes)) for name in measure_names}
        union_counts = compute_union_counts(self.lattice, nodes)
        for length, rows in iterate_groups(itemsets.lengths):
            # The shape is (length, len(rows)): one column per itemset.
            ranks = itemsets.values[itemsets.offsets[rows] + np.arange(length)[:, None]]
            counts = OverlapCounts(
                both=self.lattice.counts[nodes[rows]].astype(np.float64),
                # Sorted, so that rounding does not depend on how an engine ranks the items.
                sides=np.sort(self.space.item_counts[ranks], axis=0).astype(np.float64),
                union=union_counts[rows],
            )
            for name in measure_names:
                measures[name][rows] = MEASURES[name](counts)
        return measures

    def iterate_rules(self) -> Iterator[GeneratedRules]:
        """Generate the rules of `result_nodes` that satisfy the criteria.

        Yields
        ------
        GeneratedRules
            Non-empty chunks, each from about CANDIDATE_RULES_PER_CHUNK candidates.
        """
        space = self.space
        nodes = self.result_nodes
        rule_filter = space.criteria.build_rule_filter(int(space.basket_counts.max()))
        lengths = self.trie.length[nodes].astype(np.int64)
        candidate_counts = count_rules_per_itemset(lengths, rule_filter.max_consequent_length)
        candidate_counts = candidate_counts.astype(np.int64)
        for chunk in split_by_cost(candidate_counts, CANDIDATE_RULES_PER_CHUNK):
            masks = self._build_consequent_masks(nodes[chunk])
            capacity = candidate_counts[chunk].sum()
            rules = generate_rules(self.lattice, nodes[chunk], masks, rule_filter, capacity)
            rules = self._filter_by_sides(rules)
            if len(rules.itemset):
                yield rules

    def _build_consequent_masks(self, nodes: Array) -> tuple[Array, Array]:
        """Return bit masks of the items that must be, and that may be, in each consequent."""
        itemsets = get_itemsets(self.trie, nodes)
        is_required = ~self.space.is_antecedent_allowed[itemsets.values]
        is_allowed = self.space.is_consequent_allowed[itemsets.values]
        return build_item_masks(itemsets, is_required), build_item_masks(itemsets, is_allowed)

    def _filter_by_sides(self, rules: GeneratedRules) -> GeneratedRules:
        """Apply the criteria `has_one_rule_per_pair` and `item_groups`."""
        has_one_rule_per_pair = self.space.criteria.has_one_rule_per_pair
        group_by_rank = self.space.group_by_rank
        has_side_criteria = has_one_rule_per_pair or group_by_rank is not None
        if not has_side_criteria or not len(rules.itemset):
            return rules
        antecedents = get_itemsets(self.trie, rules.antecedent)
        consequents = get_itemsets(self.trie, rules.consequent)
        is_kept = np.ones(len(rules.itemset), bool)
        if has_one_rule_per_pair:
            item_by_rank = self.space.vocabulary.item_by_rank
            is_kept &= (
                item_by_rank[antecedents.first_values] < item_by_rank[consequents.first_values]
            )
        if group_by_rank is not None:
            is_kept &= _has_disjoint_groups(antecedents, consequents, group_by_rank)
        return GeneratedRules._make(column[is_kept] for column in rules)


def build_shared_trie(parts: Sequence[RaggedArray]) -> tuple[ItemsetTrie, list[Array]]:
    """Index several arrays of itemsets in one trie. Also return each array's nodes, by row."""
    trie, nodes = build_trie(concatenate_rows(parts))
    part_ends = np.cumsum([part.row_count for part in parts])
    return trie, np.split(nodes, part_ends[:-1])


def apply_itemset_criteria(batch: ItemsetBatch, index: ItemsetIndex) -> ItemsetBatch:
    """Remove from the result the itemsets that fail an item constraint or `mine_by`.

    An engine may prune by these criteria, but need not, so they are applied exactly here.

    Parameters
    ----------
    batch : ItemsetBatch
    index : ItemsetIndex
        The index of `batch`. Its `lattice.is_in_result` is updated in place.

    Returns
    -------
    ItemsetBatch
        The same rows, with `is_in_result` updated.
    """
    space = index.space
    is_in_result = batch.is_in_result & _has_valid_consequent(batch.itemsets, space)
    if space.criteria.mine_by:
        measure, threshold = space.criteria.mine_by
        values = index.compute_measures(index.node_by_row, batch.itemsets, [measure])[measure]
        is_in_result &= values >= threshold * (1 - _THRESHOLD_TOLERANCE)
    is_in_result &= ~_has_forbidden_pair(batch.itemsets, space)
    index.lattice.is_in_result[index.node_by_row] = is_in_result
    return batch._replace(is_in_result=is_in_result)


def _has_valid_consequent(itemsets: RaggedArray, space: SearchSpace) -> Array:
    """By row: whether some item may be in a consequent, and all that must be fit in one."""
    ranks = itemsets.values
    row_starts = itemsets.offsets[:-1]
    has_consequent_item = np.logical_or.reduceat(space.is_consequent_allowed[ranks], row_starts)
    is_consequent_only = ~space.is_antecedent_allowed[ranks]
    consequent_only_counts = np.add.reduceat(is_consequent_only, row_starts, dtype=np.int64)
    return has_consequent_item & (consequent_only_counts <= space.criteria.max_consequent_length)


def _has_forbidden_pair(itemsets: RaggedArray, space: SearchSpace) -> Array:
    has_forbidden_pair = np.zeros(itemsets.row_count, bool)
    forbidden_keys = space.compute_forbidden_pair_keys()
    if not len(forbidden_keys):
        return has_forbidden_pair
    item_by_rank = space.vocabulary.item_by_rank
    lengths = itemsets.lengths
    for left_index, right_index in combinations(range(lengths.max()), 2):
        rows = np.flatnonzero(lengths > right_index)
        row_starts = itemsets.offsets[rows]
        left_items = item_by_rank[itemsets.values[row_starts + left_index]]
        right_items = item_by_rank[itemsets.values[row_starts + right_index]]
        has_forbidden_pair[rows[np.isin(pack_keys(left_items, right_items), forbidden_keys)]] = True
    return has_forbidden_pair


def _has_disjoint_groups(
    antecedents: RaggedArray, consequents: RaggedArray, group_by_rank: Array
) -> Array:
    """By rule: whether every item has a group, and no group occurs on both sides."""
    antecedent_groups = group_by_rank[antecedents.values]
    is_disjoint = np.ones(antecedents.row_count, bool)
    for item_index in range(consequents.lengths.max()):
        # A consequent with fewer items repeats its last one.
        value_indices = consequents.offsets[:-1] + np.minimum(item_index, consequents.lengths - 1)
        consequent_groups = group_by_rank[consequents.values[value_indices]]
        is_other_group = antecedent_groups != consequent_groups.repeat(antecedents.lengths)
        is_other_group &= antecedent_groups >= 0
        is_disjoint &= np.logical_and.reduceat(is_other_group, antecedents.offsets[:-1])
        is_disjoint &= consequent_groups >= 0
    return is_disjoint
