"""Hypothesis strategies for the kernel tests, and conversions between lists and ragged arrays."""

from itertools import chain, pairwise

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from cobought._kernels.ragged import build_ragged_array

RANK_COUNT = 48
SHORT_RANK_COUNT = 8
few_examples = settings(max_examples=30)


def pack_rows(lists):
    lengths = np.array([len(values) for values in lists], np.int64)
    return build_ragged_array(lengths, np.array(list(chain.from_iterable(lists)), np.int32))


def unpack_rows(rows):
    return [rows.values[start:stop].tolist() for start, stop in pairwise(rows.offsets)]


def pack_itemsets(itemsets):
    return pack_rows([sorted(itemset, reverse=True) for itemset in itemsets])


def unpack_itemsets(rows):
    """Convert rows of descending ranks to the ascending tuples of the reference implementation."""
    return [tuple(reversed(row)) for row in unpack_rows(rows)]


@st.composite
def draw_ranks(draw, lengths, rank_count=RANK_COUNT):
    """Draw ascending distinct ranks, with a length from `lengths`."""
    random = draw(st.randoms(use_true_random=True))
    length = draw(st.sampled_from(lengths))
    return sorted(random.sample(range(rank_count), length))


# Lengths around MAX_ITEMSET_LENGTH, and around the width of the fixed-width loops.
itemset_lists = st.lists(draw_ranks([1, 2, 3, 39, 40]), min_size=1, max_size=8)
basket_lists = st.lists(draw_ranks([0, 1, 15, 16, 17, 47, 48]), min_size=1, max_size=8)
short_basket_lists = st.lists(draw_ranks(range(8), SHORT_RANK_COUNT), min_size=1, max_size=8)
top_k_values = st.sampled_from([1, 2, RANK_COUNT - 1, RANK_COUNT, 1000])
