"""FP-Growth, with its trees and constraints, against the reference implementation."""

from collections import Counter
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _kernels.strategies import (
    RANK_COUNT,
    SHORT_RANK_COUNT,
    basket_lists,
    draw_ranks,
    few_examples,
    pack_rows,
    short_basket_lists,
    unpack_itemsets,
)
from cobought._kernels import fp_growth, key_packing, pattern_bases, ragged, transaction_routing
from cobought._kernels.limits import MAX_ITEMSET_LENGTH
from cobought._kernels.search_constraints import (
    MEAN_GEOMETRIC,
    MEAN_HARMONIC,
    MEAN_MAXIMUM,
    MEAN_MINIMUM,
    SearchConstraints,
)
from cobought.exceptions import CoboughtError
from support import reference_implementation as reference


def build_constraints(baskets, rank_count, min_count=1, max_length=MAX_ITEMSET_LENGTH):
    return SearchConstraints(
        item_counts=ragged.count_values(pack_rows(baskets).values, rank_count),
        min_count=np.full(rank_count, min_count),
        max_length=np.full(rank_count, max_length),
        mean_type=MEAN_MAXIMUM,
        min_strength=0.0,
        item_by_rank=np.arange(rank_count),
        forbidden_pairs=np.zeros(0, np.int64),
        is_consequent_only=np.zeros(rank_count, bool),
        max_consequent_length=1,
    )


def iterate_batches(baskets, constraints, shard_count=1):
    shard_by_rank = np.arange(len(constraints.item_counts), dtype=np.int32) % shard_count
    for shard, transactions in transaction_routing.route_transactions(
        pack_rows(baskets), shard_by_rank
    ):
        bases = pattern_bases.locate_pattern_bases([transactions], shard_by_rank == shard)
        yield from fp_growth.grow_itemsets(bases, constraints)


def mine_itemsets(baskets, constraints, shard_count=1):
    """Return the count of each itemset, keyed by its ascending ranks."""
    itemset_counts = {}
    for itemsets, counts in iterate_batches(baskets, constraints, shard_count):
        itemset_counts.update(zip(unpack_itemsets(itemsets), counts.tolist(), strict=True))
    return itemset_counts


def rank_by_frequency(baskets):
    counts = Counter(chain.from_iterable(baskets))
    rank_by_item = {item: rank for rank, (item, _) in enumerate(counts.most_common())}
    return [sorted(rank_by_item[item] for item in basket) for basket in baskets]


@few_examples
@given(short_basket_lists, st.integers(1, 3), st.sampled_from([1, 2, 3, 39, 40]), st.integers(1, 3))
def test_grow_itemsets_equals_brute_force_up_to_max_length(
    baskets, min_count, max_length, shard_count
):
    constraints = build_constraints(baskets, SHORT_RANK_COUNT, min_count, max_length)
    expected = reference.find_itemsets(baskets, min_count, max_length)
    assert mine_itemsets(baskets, constraints, shard_count) == expected


@few_examples
@given(basket_lists, st.integers(1, 3))
def test_grow_itemsets_equals_brute_force_around_the_copy_width(baskets, shard_count):
    constraints = build_constraints(baskets, RANK_COUNT, max_length=2)
    assert mine_itemsets(baskets, constraints, shard_count) == reference.find_itemsets(
        baskets, 1, 2
    )


@pytest.mark.parametrize(
    ("measure", "mean_type"),
    [
        ("max_confidence", MEAN_MINIMUM),
        ("kulczynski", MEAN_HARMONIC),
        ("cosine", MEAN_GEOMETRIC),
        ("all_confidence", MEAN_MAXIMUM),
    ],
)
@few_examples
@given(short_basket_lists.map(rank_by_frequency), st.sampled_from([0.3, 0.5, 0.75]))
def test_grow_itemsets_applies_min_strength(measure, mean_type, baskets, min_strength):
    constraints = build_constraints(baskets, SHORT_RANK_COUNT, max_length=4)
    constraints = constraints._replace(mean_type=mean_type, min_strength=min_strength)
    expected = {
        itemset: count
        for itemset, count in reference.find_itemsets(baskets, 1, 4).items()
        if reference.meets_threshold(baskets, itemset, measure, min_strength)
    }
    assert mine_itemsets(baskets, constraints) == expected


@few_examples
@given(short_basket_lists, st.lists(draw_ranks([2], SHORT_RANK_COUNT), min_size=1, max_size=5))
def test_grow_itemsets_excludes_forbidden_pairs(baskets, pairs):
    lower_ranks, higher_ranks = np.array(pairs).T
    forbidden_pairs = np.unique(key_packing.pack_keys(higher_ranks, lower_ranks))
    constraints = build_constraints(baskets, SHORT_RANK_COUNT)._replace(
        forbidden_pairs=forbidden_pairs
    )
    expected = {
        itemset: count
        for itemset, count in reference.find_itemsets(baskets).items()
        if not any(set(pair) <= set(itemset) for pair in pairs)
    }
    assert mine_itemsets(baskets, constraints) == expected


@few_examples
@given(short_basket_lists, draw_ranks([2, 4], SHORT_RANK_COUNT), st.integers(1, 2))
def test_grow_itemsets_limits_consequent_only_items(
    baskets, consequent_ranks, max_consequent_length
):
    constraints = build_constraints(baskets, SHORT_RANK_COUNT)._replace(
        is_consequent_only=np.isin(np.arange(SHORT_RANK_COUNT), consequent_ranks),
        max_consequent_length=max_consequent_length,
    )
    expected = {
        itemset: count
        for itemset, count in reference.find_itemsets(baskets).items()
        if len(set(itemset) & set(consequent_ranks)) <= max_consequent_length
    }
    assert mine_itemsets(baskets, constraints) == expected


def test_grow_itemsets_resumes_after_each_batch(monkeypatch):
    monkeypatch.setattr(fp_growth, "ITEMSETS_PER_BATCH", 3)
    baskets = [[0, 1, 2, 3, 4], [0, 2, 4], [1, 2, 3]]
    assert mine_itemsets(baskets, build_constraints(baskets, 5)) == reference.find_itemsets(baskets)


def test_grow_itemsets_stops_at_the_length_limit(monkeypatch):
    """The search is depth-first, so its first batch reaches the limit."""
    monkeypatch.setattr(fp_growth, "ITEMSETS_PER_BATCH", 100)
    baskets = [range(RANK_COUNT)]
    itemsets, counts = next(iterate_batches(baskets, build_constraints(baskets, RANK_COUNT)))
    assert itemsets.lengths.max() == MAX_ITEMSET_LENGTH
    assert len(set(unpack_itemsets(itemsets))) == 100
    assert counts.tolist() == [1] * 100


def test_grow_itemsets_raises_above_the_length_limit():
    with pytest.raises(CoboughtError, match="max_length is 41; the limit is 40"):
        mine_itemsets([[0]], build_constraints([[0]], 1, max_length=41))


def test_grow_itemsets_raises_when_node_indices_would_overflow(monkeypatch):
    monkeypatch.setattr(fp_growth, "MAX_UINT32", 10)
    with pytest.raises(CoboughtError, match=r"FP-tree nodes .* the limit is 10\."):
        mine_itemsets([[0, 1]], build_constraints([[0, 1]], 2))


@pytest.mark.parametrize("rank_count", [2**16 - 1, 2**16, 2**16 + 1])
def test_grow_itemsets_is_exact_around_the_uint16_rank_limit(rank_count):
    baskets = [[0, rank_count - 2, rank_count - 1], [0, rank_count - 1]]
    constraints = build_constraints(baskets, rank_count, max_length=3)
    assert mine_itemsets(baskets, constraints) == reference.find_itemsets(baskets)


@pytest.mark.parametrize("basket_count", [2**16 - 1, 2**16, 2**16 + 1])
def test_grow_itemsets_is_exact_around_the_uint16_weight_limit(basket_count):
    baskets = [[0, 1]] * basket_count
    expected = dict.fromkeys([(0,), (1,), (0, 1)], basket_count)
    assert mine_itemsets(baskets, build_constraints(baskets, 2, max_length=2)) == expected
