"""The threshold algorithm against exhaustive scoring in exact fractions."""

from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _kernels.strategies import RANK_COUNT, basket_lists, few_examples, pack_rows, top_k_values
from cobought._kernels import weighted_top_k
from cobought.exceptions import CoboughtError


def select_exhaustively(edges, weights, basket, top_k):
    """Return (highest-weight edge, score) of the best `top_k` items."""
    edge_ids_by_target = {}
    for edge_id, (source, target) in sorted(
        enumerate(edges), key=lambda pair: pair[1], reverse=True
    ):
        if source in basket and target not in basket:
            edge_ids_by_target.setdefault(target, []).append(edge_id)

    def compute_score(edge_ids):
        return sum(weights[edge_id] for edge_id in edge_ids)

    def compute_sort_key(edge_ids):
        highest_source, _ = edges[edge_ids[0]]
        return -compute_score(edge_ids), -highest_source, edge_ids[0]

    ranked = sorted(edge_ids_by_target.values(), key=compute_sort_key)
    return [
        (max(edge_ids, key=weights.__getitem__), compute_score(edge_ids))
        for edge_ids in ranked[:top_k]
    ]


@pytest.mark.parametrize("weight_count", [2, 30], ids=["many ties", "many rounds"])
@few_examples
@given(st.randoms(use_true_random=True), basket_lists, top_k_values)
def test_select_top_by_weight_equals_brute_force(weight_count, random, baskets, top_k):
    edges = random.sample(list(combinations(range(RANK_COUNT), 2)), 150)
    weights = [Fraction(1, 2 ** random.randrange(weight_count)) for _ in edges]  # exact as floats
    sources, targets = np.array(edges).T
    adjacency = weighted_top_k.build_adjacency(
        sources, targets, np.array(weights, float), RANK_COUNT
    )
    edge_ids, scores = weighted_top_k.select_top_by_weight(pack_rows(baskets), *adjacency, top_k)
    entries = list(zip(edge_ids.values.tolist(), scores.tolist(), strict=True))
    actual = [entries[start:stop] for start, stop in pairwise(edge_ids.offsets)]
    assert actual == [select_exhaustively(edges, weights, basket, top_k) for basket in baskets]


def test_select_top_by_weight_raises_when_top_k_is_zero():
    adjacency = weighted_top_k.build_adjacency(np.array([0]), np.array([1]), np.ones(1), 2)
    with pytest.raises(CoboughtError, match="top_k must be at least 1, got 0"):
        weighted_top_k.select_top_by_weight(pack_rows([[0]]), *adjacency, 0)


@pytest.mark.parametrize("weight", [0.0, -1.0, np.nan, np.inf])
def test_build_adjacency_raises_unless_weights_are_positive_and_finite(weight):
    with pytest.raises(CoboughtError, match=f"positive and finite, got {weight}"):
        weighted_top_k.build_adjacency(np.array([0]), np.array([1]), np.array([weight]), 2)
