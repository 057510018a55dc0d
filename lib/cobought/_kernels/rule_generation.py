"""Derive rules, union counts and superset counts from a lattice of counted itemsets.

Each node points to its (k-1)-subsets, so the count of any subset takes one lookup per removed item.
A mask selects items of an itemset: bit i is item i, in the order of descending ranks.
"""

from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, inline_kernel, kernel
from cobought._kernels.limits import MAX_ITEMSET_LENGTH, check_size
from cobought._kernels.ragged import RaggedArray, take_rows
from cobought._messages import OPTION

MAX_UNION_LENGTH = 6  # the union count of k items takes 2^k lookups


class ItemsetLattice(NamedTuple):
    """Counted itemsets, indexed by trie node.

    Attributes
    ----------
    subset_nodes : RaggedArray
        One row per node. Its value j is the node of the same itemset without item j.
    counts : int64[node_count]
        The number of baskets that contain each itemset.
    is_in_result : bool[node_count]
        Whether the itemset is in the search result. Other nodes only provide subset counts.
    """

    subset_nodes: RaggedArray
    counts: Array
    is_in_result: Array


class RuleFilter(NamedTuple):
    """The conditions that a rule must satisfy. Confidence is compared in exact integers.

    Attributes
    ----------
    numerator, denominator : int
        The minimum confidence, as a fraction.
    strict : int
        1 if the confidence must exceed that fraction, and 0 if it may equal it.
    max_consequent_length : int
        The maximum number of items in a consequent.
    drop_redundant : bool
        Whether to drop a rule if a more general rule has at least its confidence.
    """

    numerator: int
    denominator: int
    strict: int
    max_consequent_length: int
    drop_redundant: bool


class GeneratedRules(NamedTuple):
    """Rules, as lattice nodes.

    Attributes
    ----------
    itemset, antecedent, consequent : int64[rule_count]
        The nodes of both sides together, and of each side.
    consequent_mask : int64[rule_count]
        The items of `itemset` that are in the consequent.
    """

    itemset: Array
    antecedent: Array
    consequent: Array
    consequent_mask: Array


def generate_rules(
    lattice: ItemsetLattice,
    nodes: Array,
    consequent_masks: tuple[Array, Array],
    rule_filter: RuleFilter,
    capacity: int,
) -> GeneratedRules:
    """Split itemsets into antecedent and consequent in every way that passes `rule_filter`.

    Parameters
    ----------
    lattice : ItemsetLattice
        The itemsets and all their subsets.
    nodes : integer[itemset_count]
        The itemsets to split.
    consequent_masks : tuple of two int64[itemset_count]
        The items that are required in the consequent, and the items that are allowed in it.
    rule_filter : RuleFilter
        The conditions that a rule must satisfy.
    capacity : int
        An upper bound on the number of rules. It is not checked.

    Returns
    -------
    GeneratedRules
        In the order of `nodes`, then by consequent length, then by mask.

    Raises
    ------
    CoboughtError
        If `rule_filter.max_consequent_length` exceeds MAX_ITEMSET_LENGTH.
    """
    check_size(  # it is a shift count for 64-bit masks
        OPTION.max_consequent_length,
        rule_filter.max_consequent_length,
        MAX_ITEMSET_LENGTH,
        f"Lower {OPTION.max_consequent_length}.",
    )
    required_masks, allowed_masks = consequent_masks
    rules = GeneratedRules(*np.empty((len(GeneratedRules._fields), capacity), np.int64))
    rule_count = _split_itemsets(
        lattice, nodes.astype(np.int64), required_masks, allowed_masks, rule_filter, rules
    )
    return GeneratedRules(*(column[:rule_count] for column in rules))


def build_item_masks(itemsets: RaggedArray, is_selected: Array) -> Array:
    """Pack `is_selected` (bool[len(itemsets.values)]) into one int64 mask per non-empty row."""
    bits = is_selected.astype(np.int64) << compute_indices_within_rows(itemsets)
    return np.add.reduceat(bits, itemsets.offsets[:-1])


def find_generalizations(
    subset_nodes: RaggedArray, rules: GeneratedRules
) -> tuple[RaggedArray, Array]:
    """Find the rules that result from removing one antecedent item.

    Parameters
    ----------
    subset_nodes : RaggedArray
        `ItemsetLattice.subset_nodes`.
    rules : GeneratedRules
        The rules to generalize.

    Returns
    -------
    antecedents : RaggedArray
        One row per rule: for each antecedent item, the node of the antecedent without it.
    itemsets : int32[len(antecedents.values)]
        The node of the rule's itemset without the same item.
    """
    subsets = take_rows(subset_nodes, rules.itemset)
    masks = rules.consequent_mask.repeat(subsets.lengths)
    is_in_antecedent = ((masks >> compute_indices_within_rows(subsets)) & 1) == 0
    return take_rows(subset_nodes, rules.antecedent), subsets.values[is_in_antecedent]


def compute_union_counts(lattice: ItemsetLattice, nodes: Array) -> Array:
    """Count the baskets with any item of each node, as float64; NaN above MAX_UNION_LENGTH."""
    union_counts = np.full(len(nodes), np.nan)
    _apply_inclusion_exclusion(lattice, nodes.astype(np.int64), union_counts)
    return union_counts


def compute_max_superset_counts(lattice: ItemsetLattice) -> Array:
    """Return, by node, the largest count among its proper supersets in the result, or 0."""
    max_counts = np.zeros_like(lattice.counts)
    nodes_longest_first = np.argsort(-lattice.subset_nodes.lengths, kind="stable")
    _propagate_max_counts(lattice, nodes_longest_first, max_counts)
    return max_counts


def compute_indices_within_rows(rows: RaggedArray) -> Array:
    """Return the index of each value within its row, as int64[len(rows.values)]."""
    return np.arange(len(rows.values)) - rows.offsets[:-1].repeat(rows.lengths)


@inline_kernel
def _get_itemset_length(subset_nodes: RaggedArray, node: int) -> int:
    return subset_nodes.offsets[node + 1] - subset_nodes.offsets[node]


@inline_kernel
def _remove_items(subset_nodes: RaggedArray, node: int, mask: int) -> int:
    """Return the node of the subset of `node` without the items in `mask`."""
    index = 0  # within the current subset, so a removal does not advance it
    while mask:
        if mask & 1:
            node = subset_nodes.values[subset_nodes.offsets[node] + index]
        else:
            index += 1
        mask >>= 1
    return node


@inline_kernel
def _is_redundant(lattice: ItemsetLattice, itemset: int, consequent_mask: int) -> bool:
    """Return whether a result rule with a smaller, non-empty antecedent is no less confident."""
    subset_nodes = lattice.subset_nodes
    counts = lattice.counts
    antecedent_mask = ((1 << _get_itemset_length(subset_nodes, itemset)) - 1) ^ consequent_mask
    antecedent_count = counts[_remove_items(subset_nodes, itemset, consequent_mask)]
    # Enumerate the non-empty proper submasks of `antecedent_mask`, starting at its lowest bit.
    removed_mask = antecedent_mask & -antecedent_mask
    while removed_mask != antecedent_mask:
        general_itemset = _remove_items(subset_nodes, itemset, removed_mask)
        general_antecedent = _remove_items(subset_nodes, itemset, removed_mask | consequent_mask)
        # Preprocessing limits the basket count, so that a product of two counts fits int64.
        if lattice.is_in_result[general_itemset] and (
            counts[general_itemset] * antecedent_count
            >= counts[itemset] * counts[general_antecedent]
        ):
            return True
        # Subtracting the mask carries through its gaps, which increments the submask by one.
        removed_mask = (removed_mask - antecedent_mask) & antecedent_mask
    return False


@inline_kernel
def _compute_next_mask(mask: int) -> int:
    """Return the next larger integer with the same number of set bits (Gosper's hack)."""
    lowest_bit = mask & -mask
    carried = mask + lowest_bit
    return carried | (((mask ^ carried) >> 2) // lowest_bit)


@kernel
def _split_itemsets(
    lattice: ItemsetLattice,
    nodes: Array,
    required_masks: Array,
    allowed_masks: Array,
    rule_filter: RuleFilter,
    out: GeneratedRules,
) -> int:
    """Write the rules that pass `rule_filter` to `out`, and return their number.

    nodes : int64[itemset_count], the itemsets to split
    required_masks, allowed_masks : int64[itemset_count], the bounds on each one's consequent
    """
    subset_nodes = lattice.subset_nodes
    counts = lattice.counts
    size = 0
    for row in range(len(nodes)):
        itemset = nodes[row]
        full_mask = (1 << _get_itemset_length(subset_nodes, itemset)) - 1
        for consequent_length in range(1, rule_filter.max_consequent_length + 1):
            mask = (1 << consequent_length) - 1
            while mask < full_mask:
                antecedent = _remove_items(subset_nodes, itemset, mask)
                threshold = counts[antecedent] * rule_filter.numerator + rule_filter.strict
                if (
                    counts[itemset] * rule_filter.denominator >= threshold
                    and (mask & required_masks[row]) == required_masks[row]
                    and (mask & allowed_masks[row]) == mask
                    and not (rule_filter.drop_redundant and _is_redundant(lattice, itemset, mask))
                ):
                    out.itemset[size] = itemset
                    out.consequent_mask[size] = mask
                    out.antecedent[size] = antecedent
                    out.consequent[size] = _remove_items(subset_nodes, itemset, full_mask ^ mask)
                    size += 1
                mask = _compute_next_mask(mask)
    return size


@kernel
def _apply_inclusion_exclusion(lattice: ItemsetLattice, nodes: Array, out: Array) -> None:
    """Sum the counts of each itemset's non-empty subsets, with signs that alternate by length.

    nodes : int64[itemset_count], the itemsets
    out : float64[itemset_count], their union counts; unchanged above MAX_UNION_LENGTH items
    """
    for row in range(len(nodes)):
        length = _get_itemset_length(lattice.subset_nodes, nodes[row])
        if length <= MAX_UNION_LENGTH:
            total = 0
            for removed_mask in range((1 << length) - 1):
                subset = _remove_items(lattice.subset_nodes, nodes[row], removed_mask)
                sign = 1 if _get_itemset_length(lattice.subset_nodes, subset) & 1 else -1
                total += sign * lattice.counts[subset]
            out[row] = total


@kernel
def _propagate_max_counts(lattice: ItemsetLattice, nodes_longest_first: Array, out: Array) -> None:
    """Propagate the counts of the result's itemsets to their subsets, keeping the maximum.

    nodes_longest_first : int64[node_count], all nodes, by descending length
    out : int64[node_count], the largest superset count of each node, initially 0
    """
    subset_nodes = lattice.subset_nodes
    for node in nodes_longest_first:
        # An itemset's own count is at least that of any of its supersets.
        count = lattice.counts[node] if lattice.is_in_result[node] else out[node]
        start = subset_nodes.offsets[node]
        stop = subset_nodes.offsets[node + 1]
        for subset in subset_nodes.values[start:stop]:
            if count > out[subset]:
                out[subset] = count
