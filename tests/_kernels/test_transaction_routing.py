"""Conditional transactions against their definition, at and around the size limits."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _kernels.strategies import RANK_COUNT, basket_lists, few_examples, pack_rows, unpack_rows
from cobought._kernels import ragged, transaction_routing
from cobought._kernels.limits import MAX_UINT32
from cobought.exceptions import CoboughtError
from cobought.preprocessing.cleaning import MAX_BASKET_LENGTH


def route_to_one_shard(baskets, rank_count):
    [(_, transactions)] = transaction_routing.route_transactions(
        baskets, np.zeros(rank_count, np.int32)
    )
    return transactions


@few_examples
@given(basket_lists, st.lists(st.integers(-1, 3), min_size=RANK_COUNT, max_size=RANK_COUNT))
def test_route_transactions_sends_each_shard_its_longest_prefixes(baskets, shard_by_rank):
    baskets = baskets + baskets[:3]
    expected = Counter()
    for basket in baskets:
        stop_by_shard = {shard_by_rank[rank]: index + 1 for index, rank in enumerate(basket)}
        expected.update(
            (shard, tuple(basket[:stop])) for shard, stop in stop_by_shard.items() if shard >= 0
        )
    actual = Counter()
    for shard, transactions in transaction_routing.route_transactions(
        pack_rows(baskets), np.array(shard_by_rank, np.int32)
    ):
        for prefix, weight in zip(
            unpack_rows(transactions.rows), transactions.weights.tolist(), strict=True
        ):
            actual[shard, tuple(prefix)] += weight
    assert actual == expected


def test_route_transactions_merges_equal_prefixes_up_to_the_uint16_weight_limit():
    transactions = route_to_one_shard(pack_rows([[0, 1]] * 65_537), 2)
    assert transactions.weights.tolist() == [65_535, 2]


@pytest.mark.parametrize(
    "length", [255, 256, MAX_BASKET_LENGTH, transaction_routing.MAX_TRANSACTION_LENGTH]
)
def test_route_transactions_preserves_a_long_basket(length):
    transactions = route_to_one_shard(pack_rows([range(length)]), length)
    assert unpack_rows(transactions.rows) == [list(range(length))]


def test_route_transactions_raises_when_a_basket_length_exceeds_uint16():
    with pytest.raises(CoboughtError, match="65,536; the limit is 65,535"):
        route_to_one_shard(pack_rows([range(2**16)]), 2**16)


def test_route_transactions_raises_when_an_offset_exceeds_uint32():
    values = np.broadcast_to(np.int32(0), MAX_UINT32 + 1)  # zero stride, so it uses no memory
    with pytest.raises(CoboughtError, match="block is 4,294,967,296; the limit is 4,294,967,295"):
        route_to_one_shard(ragged.RaggedArray(np.array([0, len(values)]), values), 1)
