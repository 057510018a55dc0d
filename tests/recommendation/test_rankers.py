"""The rankers on local blocks, against brute force."""

from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cobought.exceptions import CoboughtError
from cobought.recommendation.rankers import BestRuleRanker, WeightSumRanker
from support import reference_implementation as reference
from support.baskets import basket_lists, build_local_baskets
from support.rule_strategies import RULE_LISTS
from support.rule_tables import ITEM_NAMES, build_rule, build_rule_table

MAX_TOP_K = 1000
TOP_K_VALUES = st.integers(1, 4)
EDGES = st.permutations("abcdef").map(lambda items: tuple(items[:2]))
EDGE_LISTS = st.lists(EDGES, min_size=1, max_size=20, unique=True)


class RankedItem(NamedTuple):
    item: str
    rule_index: int
    score: float


def apply_ranker(ranker, baskets):
    """Return a list of RankedItem for each basket."""
    ranked_lists = [[] for _ in baskets]
    for block in build_local_baskets(baskets, id=range(len(baskets))).blocks.collect():
        for selected in ranker.select_top_items(block):
            basket_ids = block.attributes["id"].take(selected.basket_indices).to_pylist()
            items = ranker.vocabulary.items.take(selected.item_indices).to_pylist()
            ranked_items = map(RankedItem, items, selected.rule_indices, selected.scores)
            for basket_id, ranked_item in zip(basket_ids, ranked_items, strict=True):
                ranked_lists[basket_id].append(ranked_item)
    return ranked_lists


def assert_best_rule_ranker_equals_brute_force(rules, baskets, top_k):
    ranker = BestRuleRanker.from_rules(build_rule_table(rules), (), top_k)
    for basket, ranked_items in zip(baskets, apply_ranker(ranker, baskets), strict=True):
        actual = [(ranked.item, ranked.rule_index) for ranked in ranked_items]
        assert actual == reference.recommend_items(rules, basket, top_k)


@given(RULE_LISTS, basket_lists, TOP_K_VALUES)
def test_best_rule_ranker_equals_brute_force(rules, baskets, top_k):
    assert_best_rule_ranker_equals_brute_force(rules, baskets, top_k)


@pytest.mark.parametrize("side_lengths", [(39, 1), (40, 1), (40, 40)])
@pytest.mark.parametrize("basket_length", [38, 39, 40, 70])
def test_best_rule_ranker_equals_brute_force_up_to_the_length_limit(side_lengths, basket_length):
    rules = [build_rule(*side_lengths)]
    assert_best_rule_ranker_equals_brute_force(rules, [ITEM_NAMES[:basket_length]], MAX_TOP_K)


@pytest.mark.parametrize("side_lengths", [(41, 1), (80, 1), (40, 41), (1, 80)])
def test_best_rule_ranker_raises_above_the_length_limit(side_lengths):
    rules = build_rule_table([build_rule(1, 1), build_rule(*side_lengths)])
    message = f"has {sum(side_lengths)} items, {max(side_lengths)} of them .* the limit is 40"
    with pytest.raises(CoboughtError, match=message):
        BestRuleRanker.from_rules(rules, (), MAX_TOP_K)


def test_best_rule_ranker_suggests_a_keep_condition_in_python_syntax():
    with pytest.raises(CoboughtError, match=r'with keep="size\(antecedent\) <= 40"'):
        BestRuleRanker.from_rules(build_rule_table([build_rule(41, 1)]), (), MAX_TOP_K)


def rank_by_total_weight(edges, weights, basket):
    """Brute force. `weights` must be descending, so that an item's first edge explains it."""
    ranked_by_item = {}
    for rule_index, (source, target) in enumerate(edges):
        if source in basket and target not in basket:
            ranked = ranked_by_item.get(target, RankedItem(target, rule_index, score=0))
            ranked_by_item[target] = ranked._replace(score=ranked.score + weights[rule_index])
    return sorted(ranked_by_item.values(), key=lambda ranked: -ranked.score)


# With a decay of 0.9, the sum of several low weights can exceed a high one.
@given(EDGE_LISTS, basket_lists, TOP_K_VALUES, st.sampled_from([0.5, 0.9]))
def test_weight_sum_ranker_equals_brute_force(edges, baskets, top_k, decay):
    # Multiples of 2^-36 have exact sums in any order.
    weights = [round(decay**index * 2**30) / 2**36 for index in range(len(edges))]
    rules = build_rule_table([([source], [target]) for source, target in edges])
    ranker = WeightSumRanker.from_rules(rules.append_column("score", [weights]), (), top_k)

    expected = [rank_by_total_weight(edges, weights, basket)[:top_k] for basket in baskets]
    assert apply_ranker(ranker, baskets) == expected
