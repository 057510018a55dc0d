"""Conditional pattern bases against their definition, at and around the size limits."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from _kernels.strategies import RANK_COUNT, basket_lists, few_examples, pack_rows
from cobought._kernels import pattern_bases, ragged, transaction_routing
from cobought._kernels.transaction_routing import ConditionalTransactions
from cobought.exceptions import CoboughtError
from cobought.preprocessing.cleaning import MAX_BASKET_LENGTH

# The documented layout of a span, from its lowest bit.
SPAN_DTYPE = np.dtype([("length", "<u2"), ("weight", "<u2"), ("start", "<u4")])


def build_transactions(rows, weights):
    packed = pack_rows(rows)
    return ConditionalTransactions(
        lengths=ragged.downcast_unsigned(packed.lengths),
        ranks=packed.values.astype(np.uint16),
        weights=np.array(weights, np.uint16),
    )


def decode_bases(bases):
    """Return each suffix rank's list of (prefix path, weight)."""
    paths = [
        (bases.ranks[start : start + length].tolist(), weight)
        for length, weight, start in bases.spans.view(SPAN_DTYPE).tolist()
    ]
    ranges = zip(bases.suffix_ranks.tolist(), pairwise(bases.offsets), strict=True)
    return {rank: paths[start:stop] for rank, (start, stop) in ranges}


@few_examples
@given(basket_lists, basket_lists, st.sets(st.integers(0, RANK_COUNT - 1)))
@example([list(range(RANK_COUNT))] * 100, [[0]], set(range(RANK_COUNT)))  # flushes twice
def test_locate_pattern_bases_lists_the_prefix_paths_of_each_rank(
    first_rows, second_rows, suffix_ranks
):
    rows = first_rows + second_rows
    weights = [65_535 - index for index in range(len(rows))]
    expected = {
        rank: [
            (row[: row.index(rank)], weight)
            for row, weight in zip(rows, weights, strict=True)
            if rank in row
        ]
        for rank in suffix_ranks
    }
    parts = [
        build_transactions(first_rows, weights[: len(first_rows)]),
        build_transactions(second_rows, weights[len(first_rows) :]),
    ]
    is_suffix_rank = np.isin(np.arange(RANK_COUNT), list(suffix_ranks))
    assert decode_bases(pattern_bases.locate_pattern_bases(parts, is_suffix_rank)) == expected


@pytest.mark.parametrize(
    "length", [255, 256, MAX_BASKET_LENGTH, transaction_routing.MAX_TRANSACTION_LENGTH]
)
def test_locate_pattern_bases_preserves_a_long_transaction(length):
    parts = [build_transactions([range(length)], [1])]
    spans = pattern_bases.locate_pattern_bases(parts, np.ones(length, bool)).spans
    assert spans.view(SPAN_DTYPE).tolist() == [
        (prefix_length, 1, 0) for prefix_length in range(length)
    ]


def test_locate_pattern_bases_raises_when_an_offset_exceeds_uint32():
    ranks = np.broadcast_to(np.uint16(0), 2**31)  # zero stride, so it uses no memory
    transactions = build_transactions([[0]], [1])._replace(ranks=ranks)
    with pytest.raises(CoboughtError, match="shard is 4,294,967,296; the limit is 4,294,967,295"):
        pattern_bases.locate_pattern_bases([transactions, transactions], np.ones(1, bool))
