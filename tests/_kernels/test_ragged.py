"""Ragged array operations against list comprehensions."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _kernels.strategies import RANK_COUNT, draw_ranks, few_examples, pack_rows, unpack_rows
from cobought._kernels import ragged
from cobought._kernels.limits import MAX_INT32
from cobought.exceptions import CoboughtError

# Row lengths on both sides of VECTOR_WIDTH.
value_lists = st.lists(draw_ranks([0, 1, 15, 16, 17, 31, 32, 33]), max_size=6)
nullable_value_lists = st.lists(st.lists(st.integers(-1, 5), max_size=8), max_size=6)
key_lists = st.lists(st.integers(0, 5), max_size=20)


@st.composite
def draw_shuffled_rows(draw):
    """Draw rows of distinct values, at the bottom or the top of the int32 range."""
    offset = draw(st.sampled_from([0, MAX_INT32 - RANK_COUNT + 1]))
    random = draw(st.randoms())
    return [[value + offset for value in random.sample(row, len(row))] for row in draw(value_lists)]


@st.composite
def draw_rows_and_indices(draw):
    lists = draw(value_lists.filter(len))
    return lists, draw(st.lists(st.integers(0, len(lists) - 1), max_size=6))


@few_examples
@given(draw_shuffled_rows())
def test_sort_rows_sorts_and_drops_negative_values(lists):
    with_nulls = pack_rows([[-1, *row, -1] for row in lists])
    assert unpack_rows(ragged.sort_rows(with_nulls)) == [sorted(row) for row in lists]


@few_examples
@given(draw_shuffled_rows())
def test_sort_rows_descending_equals_sorted(lists):
    expected = [sorted(row, reverse=True) for row in lists]
    assert unpack_rows(ragged.sort_rows_descending(pack_rows(lists))) == expected


@few_examples
@given(draw_ranks([1, 2, 15, 16, 17, 48]), st.integers(0, RANK_COUNT))
def test_sort_rows_raises_on_a_repeated_value(row, index):
    with pytest.raises(CoboughtError, match="two items that compare equal"):
        ragged.sort_rows(pack_rows([row, [*row, row[index % len(row)]]]))


@few_examples
@given(nullable_value_lists)
def test_drop_duplicate_values_keeps_first_occurrences(lists):
    expected = [[value for value in dict.fromkeys(row) if value >= 0] for row in lists]
    assert unpack_rows(ragged.drop_duplicate_values(pack_rows(lists))) == expected


@few_examples
@given(nullable_value_lists)
def test_recode_values_maps_all_but_negative_values(lists):
    expected = [[value * 2 if value >= 0 else -1 for value in row] for row in lists]
    assert unpack_rows(ragged.recode_values(pack_rows(lists), np.arange(6) * 2)) == expected


@few_examples
@given(draw_rows_and_indices())
def test_take_rows_equals_list_indexing(rows_and_indices):
    lists, indices = rows_and_indices
    actual = ragged.take_rows(pack_rows(lists), np.array(indices, np.int64))
    assert unpack_rows(actual) == [lists[index] for index in indices]


@few_examples
@given(draw_rows_and_indices())
def test_expand_values_concatenates_the_replacements(rows_and_indices):
    lists, indices = rows_and_indices
    actual = ragged.expand_values(pack_rows([indices, []]), pack_rows(lists))
    assert unpack_rows(actual) == [[value for index in indices for value in lists[index]], []]


@given(st.lists(st.tuples(*[st.lists(st.integers(0, 9), max_size=3)] * 2), max_size=4))
def test_find_repeated_value_returns_the_first_repeat_within_a_row(row_pairs):
    joined = [left + right for left, right in row_pairs]
    repeats = (value for row in joined for index, value in enumerate(row) if value in row[:index])
    left_rows = pack_rows([left for left, _ in row_pairs])
    right_rows = pack_rows([right for _, right in row_pairs])
    assert ragged.find_repeated_value(left_rows, right_rows, 10) == next(repeats, None)


@few_examples
@given(key_lists)
def test_count_values_equals_list_count(keys):
    expected = [keys.count(key) for key in range(6)]
    assert ragged.count_values(np.array(keys, np.int32), 6).tolist() == expected


@few_examples
@given(key_lists)
def test_group_indices_by_key_equals_a_scan(keys):
    expected = [[index for index, key in enumerate(keys) if key == group] for group in range(6)]
    assert unpack_rows(ragged.group_indices_by_key(np.array(keys, np.int32), 6)) == expected


@pytest.mark.parametrize(
    "keys", [np.broadcast_to(np.int8(0), MAX_INT32 + 1), np.array([MAX_INT32 + 1])]
)
def test_group_indices_by_key_raises_when_an_index_exceeds_int32(keys):
    with pytest.raises(CoboughtError, match="2,147,483,648; the limit is 2,147,483,647"):
        ragged.group_indices_by_key(keys, 0)


def test_iterate_groups_skips_absent_keys():
    groups = ragged.iterate_groups(np.array([3, 0, 3]))
    assert [(key, indices.tolist()) for key, indices in groups] == [(0, [1]), (3, [0, 2])]


@pytest.mark.parametrize(
    ("costs", "expected"), [([], []), ([4, 4, 4, 4, 30], [slice(0, 2), slice(2, 4), slice(4, 5)])]
)
def test_split_by_cost_splits_at_multiples_of_the_budget(costs, expected):
    assert list(ragged.split_by_cost(np.array(costs), 10)) == expected


def test_truncate_drops_the_values_of_later_rows():
    rows = pack_rows([[1, 2], [], [3]]).truncate(2)
    assert (rows.offsets.tolist(), rows.values.tolist()) == ([0, 2, 2], [1, 2])


@pytest.mark.parametrize("lists", [[], [[255], []], [[256, 70_000]], [[-1, 3]]])
def test_ragged_array_round_trips_through_pickle(lists):
    assert unpack_rows(pickle.loads(pickle.dumps(pack_rows(lists)))) == lists
