"""Rule selection against brute force."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from _kernels.strategies import (
    RANK_COUNT,
    basket_lists,
    draw_ranks,
    few_examples,
    pack_rows,
    top_k_values,
    unpack_rows,
)
from cobought._kernels import rule_matching
from cobought.exceptions import CoboughtError
from support import reference_implementation as reference


def select_candidate_ranks(candidate_ranks, baskets, top_k):
    """Every basket matches two nodes, which have the even and the odd candidates."""
    indices = range(len(candidate_ranks))
    candidates = rule_matching.CandidateIndex(
        candidates_by_node=pack_rows([indices[::2], indices[1::2]]),
        ranks=np.array(candidate_ranks, np.int32),
    )
    matches = pack_rows([[1, 0]] * len(baskets))
    selected = rule_matching.select_top_candidates(
        matches, pack_rows(baskets), candidates, top_k, RANK_COUNT
    )
    return [[(candidate_ranks[index], index) for index in row] for row in unpack_rows(selected)]


@few_examples
@given(st.lists(draw_ranks([0, 1, 2, 40, 41, 48]), max_size=5), basket_lists)
def test_find_first_matches_equals_brute_force_at_any_length(antecedents, baskets):
    expected = [
        [*(set(antecedent) <= set(basket) for antecedent in antecedents), True].index(True)
        for basket in baskets
    ]
    with_unknown_item = pack_rows([[-1, *basket] for basket in baskets])
    actual = rule_matching.find_first_matches(pack_rows(antecedents), with_unknown_item, RANK_COUNT)
    assert actual.tolist() == expected


@few_examples
@given(st.lists(st.integers(0, RANK_COUNT - 1)), basket_lists, top_k_values)
@example(list(range(RANK_COUNT)), [[], []], RANK_COUNT)
@example([5, 6, 7, 5, 6, 7], [[]], 3)  # better candidates replace those of the same item
def test_select_top_candidates_equals_brute_force(candidate_ranks, baskets, top_k):
    rules = [((), (rank,)) for rank in candidate_ranks]
    expected = [reference.recommend_items(rules, basket, top_k) for basket in baskets]
    assert select_candidate_ranks(candidate_ranks, baskets, top_k) == expected


def test_select_top_candidates_raises_when_top_k_is_zero():
    with pytest.raises(CoboughtError, match="top_k must be at least 1, got 0"):
        select_candidate_ranks([0], [[]], 0)
