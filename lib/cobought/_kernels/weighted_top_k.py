"""Top-k items per basket, where an item's score is the total weight of its edges from the basket.

A best seller has an edge to nearly every item, but most have negligible weight. This module avoids
reading them with a variant of the threshold algorithm (Fagin, Lotem and Naor 2003):

1. Sorted access. Each basket item's outgoing edges are a list sorted by descending weight. The
   lists are read in rounds, down to a weight cutoff that halves each round. The partial scores are
   lower bounds on the scores.
2. Threshold. The sum of each list's next unread weight bounds what any item can still gain.
   Reading stops when that threshold is a small fraction of the k-th best partial score.
3. Random access. Each item whose partial score plus the threshold reaches the k-th best is scored
   exactly, from its incoming edges. No other item can be in the top k.
"""

from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, inline_kernel, kernel
from cobought._kernels.key_packing import pack_key
from cobought._kernels.limits import check_top_k
from cobought._kernels.ragged import RaggedArray, allocate_rows, compute_offsets
from cobought._kernels.top_k import ScoreColumns, insert_entry
from cobought.exceptions import CoboughtError

INITIAL_WEIGHT_CUTOFF = 2.0**-7
MAX_THRESHOLD_FRACTION = 0.25  # of the k-th best partial score
# Lowers a floating-point bound, so that rounding error cannot exclude a top-k item.
_ROUNDING_FACTOR = 1 - 1e-9


class WeightedAdjacency(NamedTuple):
    """Adjacency lists in compressed sparse row format.

    Attributes
    ----------
    offsets : int64[rank_count + 1]
        The start of each rank's edges in the other arrays.
    neighbor : uint32[edge_count]
        The rank at the other end of each edge.
    weight : float64[edge_count]
        Its positive weight.
    edge_id : int32[edge_count]
        Its index in the input of `build_adjacency`.
    """

    offsets: Array
    neighbor: Array
    weight: Array
    edge_id: Array


class ScanState(NamedTuple):
    """The state of the sorted access for one basket.

    Attributes
    ----------
    last_basket : int32[rank_count]
        A stamp by rank, initially -1.
    next_edge : int64[rank_count]
        By rank in the basket, its first unread outgoing edge.
    partial_score : float64[rank_count]
        By rank, the total weight of the edges read so far. Zero between baskets.
    seen_ranks : uint32[rank_count]
        The list of ranks that have a partial score.
    """

    last_basket: Array
    next_edge: Array
    partial_score: Array
    seen_ranks: Array


def build_adjacency(
    sources: Array, targets: Array, weights: Array, rank_count: int
) -> tuple[WeightedAdjacency, WeightedAdjacency]:
    """Index a weighted directed graph of items in both directions.

    Parameters
    ----------
    sources, targets : signed integer[edge_count]
        The ranks at the two ends of each edge.
    weights : float64[edge_count]
        The weight of each edge.
    rank_count : int
        An exclusive upper bound on the ranks.

    Returns
    -------
    outgoing : WeightedAdjacency
        The edges from each rank, by descending weight.
    incoming : WeightedAdjacency
        The edges to each rank, by descending source rank.

    Raises
    ------
    CoboughtError
        If a weight is not positive and finite.
    """
    # `_scan_sorted_edges` treats a partial score of 0 as unseen, and does not terminate on NaN.
    invalid_weights = weights[~(np.isfinite(weights) & (weights > 0))]
    if len(invalid_weights):
        raise CoboughtError(
            f"a pair's weight must be positive and finite, got {invalid_weights[0]}. "
            "Run the pairs job again."
        )

    def group_edges(ranks: Array, neighbors: Array, sort_keys: Array) -> WeightedAdjacency:
        order = np.lexsort((sort_keys, ranks))
        return WeightedAdjacency(
            offsets=compute_offsets(np.bincount(ranks, minlength=rank_count)),
            neighbor=neighbors[order].astype(np.uint32),
            weight=weights[order],
            edge_id=order.astype(np.int32),
        )

    outgoing = group_edges(sources, targets, sort_keys=-weights)
    incoming = group_edges(targets, sources, sort_keys=-sources)
    return outgoing, incoming


def select_top_by_weight(
    baskets: RaggedArray, outgoing: WeightedAdjacency, incoming: WeightedAdjacency, top_k: int
) -> tuple[RaggedArray, Array]:
    """Select the items with the highest scores that each basket does not contain.

    Parameters
    ----------
    baskets : RaggedArray
        The distinct ranks of each basket.
    outgoing, incoming : WeightedAdjacency
        The result of `build_adjacency`.
    top_k : int
        The maximum number of items per basket.

    Returns
    -------
    edge_ids : RaggedArray
        One row per basket, best item first: the item's highest-weight edge from the basket. Among
        equal scores, the item with an edge from the highest rank is first, then the lower edge id.
    scores : float64[len(edge_ids.values)]
        The score of each item.

    Raises
    ------
    CoboughtError
        If `top_k` is below 1.
    """
    check_top_k(top_k)
    rank_count = len(outgoing.offsets) - 1
    state = ScanState(
        last_basket=np.full(rank_count, -1, np.int32),
        next_edge=outgoing.offsets.copy(),
        partial_score=np.zeros(rank_count),
        seen_ranks=np.empty(rank_count, np.uint32),
    )
    # The extra entry receives whatever is evicted from a full list.
    top_keys = np.empty(top_k + 1, np.int64)
    top = ScoreColumns(scores=np.empty(top_k + 1), payloads=np.empty(top_k + 1, np.int32))
    edge_ids = allocate_rows(baskets.row_count, baskets.row_count * top_k)
    scores = np.empty(len(edge_ids.values))
    _select_top_by_weight(baskets, outgoing, incoming, state, top_keys, top, edge_ids, scores)
    edge_ids = edge_ids.truncate(baskets.row_count)
    return edge_ids, scores[: len(edge_ids.values)]


@inline_kernel
def _scan_sorted_edges(
    basket_ranks: Array,
    basket: int,
    outgoing: WeightedAdjacency,
    state: ScanState,
    top_keys: Array,
    top: ScoreColumns,
) -> tuple[int, float]:
    """Run steps 1 and 2 for `basket_ranks` (int32[basket_length]).

    Returns the number of seen ranks, and the partial score that a rank needs for step 3.
    """
    top_k = len(top_keys) - 1
    seen_count = 0
    cutoff = INITIAL_WEIGHT_CUTOFF
    while True:
        threshold = 0.0
        for rank in basket_ranks:
            edge = state.next_edge[rank]
            stop = outgoing.offsets[rank + 1]
            while edge < stop and outgoing.weight[edge] >= cutoff:
                target = outgoing.neighbor[edge]
                if state.partial_score[target] == 0:
                    state.seen_ranks[seen_count] = target
                    seen_count += 1
                state.partial_score[target] += outgoing.weight[edge]
                edge += 1
            state.next_edge[rank] = edge
            threshold += outgoing.weight[edge] if edge < stop else 0.0
        size = 0
        for target in state.seen_ranks[:seen_count]:
            if state.last_basket[target] != basket:
                # Only the scores are read, so the key and the payload are arbitrary.
                score = state.partial_score[target]
                insert_entry(top_keys, size, np.int64(0), top, score, np.int32(0))
                size += size < top_k
        kth_score = top.scores[size - 1] if size == top_k else 0.0
        if threshold <= MAX_THRESHOLD_FRACTION * kth_score:
            return seen_count, (kth_score - threshold) * _ROUNDING_FACTOR
        cutoff /= 2


@inline_kernel
def _compute_exact_score(
    target: int, basket: int, incoming: WeightedAdjacency, state: ScanState
) -> tuple[float, int, int]:
    """Return the score of `target`, its tie-breaking key, and the id of its highest-weight edge."""
    score = 0.0
    tie_breaker = 0
    best_edge = -1
    for edge in range(incoming.offsets[target], incoming.offsets[target + 1]):
        source = incoming.neighbor[edge]
        if state.last_basket[source] == basket:
            score += incoming.weight[edge]
            if best_edge < 0:
                tie_breaker = pack_key(-np.int64(source), incoming.edge_id[edge])
                best_edge = edge
            elif incoming.weight[edge] > incoming.weight[best_edge]:
                best_edge = edge
    return score, tie_breaker, incoming.edge_id[best_edge]


@kernel
def _select_top_by_weight(
    baskets: RaggedArray,
    outgoing: WeightedAdjacency,
    incoming: WeightedAdjacency,
    state: ScanState,
    top_keys: Array,
    top: ScoreColumns,
    out: RaggedArray,
    out_scores: Array,
) -> None:
    """Write each basket's top-k edge ids to `out`, which has space for top_k per basket.

    top_keys : int64[top_k + 1], scratch: with `top`, the top-k list of the current basket
    out_scores : float64[len(out.values)], the score of each entry of `out`
    """
    top_k = len(top_keys) - 1
    for basket in range(len(baskets.offsets) - 1):
        basket_ranks = baskets.values[baskets.offsets[basket] : baskets.offsets[basket + 1]]
        for rank in basket_ranks:
            state.last_basket[rank] = basket
            state.next_edge[rank] = outgoing.offsets[rank]
        seen_count, min_partial_score = _scan_sorted_edges(
            basket_ranks, basket, outgoing, state, top_keys, top
        )
        size = 0
        for target in state.seen_ranks[:seen_count]:
            partial_score = state.partial_score[target]
            state.partial_score[target] = 0
            if partial_score < min_partial_score or state.last_basket[target] == basket:
                continue
            score, tie_breaker, edge_id = _compute_exact_score(target, basket, incoming, state)
            insert_entry(top_keys, size, tie_breaker, top, score, edge_id)
            size += size < top_k
        start = out.offsets[basket]
        for index in range(size):
            out.values[start + index] = top.payloads[index]
            out_scores[start + index] = top.scores[index]
        out.offsets[basket + 1] = start + size
