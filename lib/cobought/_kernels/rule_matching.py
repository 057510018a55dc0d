"""Select among the rules that a basket matches: the first of a list, or the top-k candidates."""

from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, kernel
from cobought._kernels.limits import check_top_k
from cobought._kernels.ragged import RaggedArray, allocate_rows
from cobought._kernels.top_k import insert_entry


class CandidateIndex(NamedTuple):
    """Candidate recommendations, numbered best first. Each is one consequent item of one rule.

    Attributes
    ----------
    candidates_by_node : RaggedArray
        One row per trie node: the ascending candidates of the rules with that antecedent.
    ranks : int32[candidate_count]
        The item that each candidate recommends.
    """

    candidates_by_node: RaggedArray
    ranks: Array


def find_first_matches(antecedents: RaggedArray, baskets: RaggedArray, rank_count: int) -> Array:
    """Find the first rule of a list whose antecedent each basket contains.

    Parameters
    ----------
    antecedents : RaggedArray
        The ranks of each rule's antecedent, in any order.
    baskets : RaggedArray
        The ranks of each basket, in any order. -1 is an item without a rank.
    rank_count : int
        An exclusive upper bound on the ranks.

    Returns
    -------
    int64[baskets.row_count]
        The index of the rule, or `antecedents.row_count` if no rule matches.
    """
    first_matches = np.empty(baskets.row_count, np.int64)
    last_basket = np.full(rank_count + 1, -1, np.int32)
    _find_first_matches(antecedents, baskets, last_basket, first_matches)
    return first_matches


def select_top_candidates(
    matches: RaggedArray,
    baskets: RaggedArray,
    candidates: CandidateIndex,
    top_k: int,
    rank_count: int,
) -> RaggedArray:
    """Select each basket's best candidates, for distinct items that it does not contain.

    Parameters
    ----------
    matches : RaggedArray
        The trie nodes of the antecedents that each basket contains.
    baskets : RaggedArray
        The ranks of each basket. Rows beyond `matches.row_count` are ignored.
    candidates : CandidateIndex
        The candidates of each node.
    top_k : int
        The maximum number of candidates per basket.
    rank_count : int
        An exclusive upper bound on the ranks.

    Returns
    -------
    RaggedArray
        One row of candidates per row of `matches`, best first.

    Raises
    ------
    CoboughtError
        If `top_k` is below 1.
    """
    check_top_k(top_k)
    matched_candidate_count = int(candidates.candidates_by_node.lengths[matches.values].sum())
    capacity = min(matches.row_count * top_k, matched_candidate_count)
    selected = allocate_rows(matches.row_count, capacity)
    last_basket = np.full(rank_count, -1, np.int32)
    _select_top_candidates(matches, baskets, candidates, top_k, last_basket, selected)
    return selected.truncate(matches.row_count)


@kernel
def _find_first_matches(
    antecedents: RaggedArray, baskets: RaggedArray, last_basket: Array, out: Array
) -> None:
    """Scan the rules in order for each basket.

    last_basket : int32[rank_count + 1], a stamp by rank, initially -1; the last is for rank -1
    out : int64[baskets.row_count], the first matching rule of each basket
    """
    rule_count = len(antecedents.offsets) - 1
    for basket in range(len(out)):
        for rank in baskets.values[baskets.offsets[basket] : baskets.offsets[basket + 1]]:
            last_basket[rank] = basket
        out[basket] = rule_count
        for rule in range(rule_count):
            is_match = True
            for index in range(antecedents.offsets[rule], antecedents.offsets[rule + 1]):
                is_match &= last_basket[np.uint32(antecedents.values[np.uint64(index)])] == basket
            if is_match:
                out[basket] = rule
                break


@kernel
def _select_top_candidates(
    matches: RaggedArray,
    baskets: RaggedArray,
    candidates: CandidateIndex,
    top_k: int,
    last_basket: Array,
    out: RaggedArray,
) -> None:
    """Build each basket's top-k list directly in its row of `out`.

    last_basket : int32[rank_count], a stamp by rank, initially -1
    """
    by_node = candidates.candidates_by_node
    for basket in range(len(matches.offsets) - 1):
        for rank in baskets.values[baskets.offsets[basket] : baskets.offsets[basket + 1]]:
            last_basket[rank] = basket
        selected = out.values[out.offsets[basket] :]
        size = 0
        for node in matches.values[matches.offsets[basket] : matches.offsets[basket + 1]]:
            for candidate in by_node.values[by_node.offsets[node] : by_node.offsets[node + 1]]:
                if size == top_k and candidate > selected[top_k - 1]:
                    break  # the node's remaining candidates are worse still
                rank = candidates.ranks[candidate]
                if last_basket[rank] == basket:
                    continue
                index = 0
                while index < size and candidates.ranks[selected[index]] != rank:
                    index += 1
                if index < size and selected[index] < candidate:
                    continue  # the item already has a better candidate
                # Overwrite the item's worse candidate, or else a new entry, or else the last one.
                if index == size:
                    size += size < top_k
                    index = size - 1
                insert_entry(selected, index, candidate)
        out.offsets[basket + 1] = out.offsets[basket] + size
