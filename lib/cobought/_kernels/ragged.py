"""Ragged arrays: rows of unequal length in two flat arrays, such as baskets or itemsets."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, kernel
from cobought._kernels.limits import MAX_INT32, MAX_UINT32, check_size
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError

VECTOR_WIDTH = 16  # values per fixed-width comparison


class RaggedArray(NamedTuple):
    """Row i is ``values[offsets[i]:offsets[i + 1]]``.

    Attributes
    ----------
    offsets : int64[row_count + 1]
        The start of each row in `values`, and the end of the last.
    values : int32[offsets[-1]]
        The concatenated rows.
    """

    offsets: Array
    values: Array

    @property
    def row_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def first_values(self) -> Array:
        """The first value of each row. No row may be empty."""
        return self.values[self.offsets[:-1]]

    def with_values(self, values: Array) -> "RaggedArray":
        """Return rows of the same lengths that contain `values`."""
        return RaggedArray(self.offsets, _to_kernel_array(values, np.int32))

    def truncate(self, row_count: int) -> "RaggedArray":
        """Return a view of the first `row_count` rows, without any unused capacity."""
        return RaggedArray(self.offsets[: row_count + 1], self.values[: self.offsets[row_count]])

    def __reduce__(self) -> tuple[object, tuple[Array, Array]]:
        # Most ranks fit in two bytes and most lengths in one, which more than halves the shuffle.
        return build_ragged_array, (downcast_unsigned(self.lengths), downcast_unsigned(self.values))


def downcast_unsigned(numbers: Array) -> Array:
    """Convert integers to the smallest unsigned dtype that fits, unless any is negative."""
    if numbers.min(initial=0) < 0:
        return numbers
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def compute_offsets(lengths: Array) -> Array:
    """Return the prefix sums of `lengths`, starting at 0, as int64[len(lengths) + 1]."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def build_ragged_array(lengths: Array, values: Array) -> RaggedArray:
    """Split `values` into consecutive rows of the given `lengths`."""
    return RaggedArray(compute_offsets(lengths), _to_kernel_array(values, np.int32))


def allocate_rows(row_count: int, capacity: int) -> RaggedArray:
    """Allocate a kernel's output: `row_count` empty rows, and space for `capacity` values."""
    return RaggedArray(np.zeros(row_count + 1, np.int64), np.empty(capacity, np.int32))


def concatenate_rows(parts: Sequence[RaggedArray]) -> RaggedArray:
    """Return the rows of all `parts`, in order. `parts` may be empty."""
    empty = np.zeros(0, np.int32)
    lengths = np.concatenate([empty, *(part.lengths for part in parts)])
    values = np.concatenate([empty, *(part.values for part in parts)])
    return build_ragged_array(lengths, values)


def gather_slices(values: Array, starts: Array, lengths: Array) -> RaggedArray:
    """Copy ``values[starts[i]:starts[i] + lengths[i]]`` to row i of a new array."""
    offsets = compute_offsets(lengths)
    slices = RaggedArray(offsets, np.empty(offsets[-1], np.int32))
    _copy_slices(values, _to_kernel_array(starts, np.int64), slices)
    return slices


def take_rows(rows: RaggedArray, indices: Array) -> RaggedArray:
    """Copy the rows at `indices`, like `np.take`."""
    starts = rows.offsets[indices]
    return gather_slices(rows.values, starts, rows.offsets[indices + 1] - starts)


def expand_values(rows: RaggedArray, replacements: RaggedArray) -> RaggedArray:
    """Replace each value v of `rows` by all values in row v of `replacements`."""
    expanded = take_rows(replacements, rows.values)
    return RaggedArray(expanded.offsets[rows.offsets], expanded.values)


def recode_values(rows: RaggedArray, codes: Array) -> RaggedArray:
    """Replace each value v by ``codes[v]``. The value -1 is unchanged."""
    recoded = RaggedArray(rows.offsets, np.empty_like(rows.values))
    _look_up_codes(rows.values, np.append(-1, codes).astype(np.int32), recoded.values)
    return recoded


def count_values(values: Array, value_count: int) -> Array:
    """Count each value in [0, value_count). Unlike `np.bincount`, it makes no int64 copy."""
    counts = np.zeros(value_count, np.int64)
    _count_values(values, counts)
    return counts


def drop_duplicate_values(rows: RaggedArray) -> RaggedArray:
    """Keep the first occurrence of each value in a row, and drop negative values."""
    distinct = allocate_rows(rows.row_count, len(rows.values))
    last_row = np.full(rows.values.max(initial=0) + 1, -1, np.int32)
    _copy_distinct_values(rows, last_row, distinct)
    return distinct.truncate(rows.row_count)


def find_repeated_value(left: RaggedArray, right: RaggedArray, value_count: int) -> int | None:
    """Return the first value that occurs twice in row i of `left` and `right` together, or None.

    Both have the same number of rows, and values in [0, value_count).
    """
    value = _find_repeated_value(left, right, np.full(value_count, -1, np.int64))
    return None if value < 0 else value


def sort_rows(rows: RaggedArray) -> RaggedArray:
    """Sort each row, and drop negative values. Raise CoboughtError if a row repeats a value."""
    sorted_rows = allocate_rows(rows.row_count, len(rows.values))
    padded_row = np.empty(rows.lengths.max(initial=0) + VECTOR_WIDTH, np.uint32)
    if not _copy_sorted_values(rows, padded_row, sorted_rows):
        raise CoboughtError(
            "a basket or itemset has two items that compare equal. "
            "Give the items of the baskets and of the rules the same data type."
        )
    return sorted_rows.truncate(rows.row_count)


def sort_rows_descending(rows: RaggedArray) -> RaggedArray:
    """Sort each row in descending order. A row's values must be distinct and non-negative."""
    complements = sort_rows(rows.with_values(MAX_INT32 - rows.values))
    return complements.with_values(MAX_INT32 - complements.values)


def group_indices_by_key(keys: Array, key_count: int) -> RaggedArray:
    """Return at least `key_count` rows. Row k lists the indices where `keys` is k, ascending."""
    hint = (
        f"Repartition the input into smaller partitions, or select fewer rows with {OPTION.where}."
    )
    check_size("the number of rows to group in one task", len(keys), MAX_INT32, hint)
    check_size("the largest group index", int(keys.max(initial=0)), MAX_INT32, hint)
    offsets = compute_offsets(np.bincount(keys, minlength=key_count))
    indices = np.empty(len(keys), np.int32)
    _scatter_indices(_to_kernel_array(keys, np.int32), offsets.copy(), indices)
    return RaggedArray(offsets, indices)


def iterate_groups(keys: Array) -> Iterator[tuple[int, Array]]:
    """Yield each distinct key, in ascending order, with the indices where it occurs."""
    groups = group_indices_by_key(keys, 0)
    for key in np.flatnonzero(groups.lengths):
        yield int(key), groups.values[groups.offsets[key] : groups.offsets[key + 1]]


def split_by_cost(costs: Array, budget: int) -> Iterator[slice]:
    """Yield consecutive slices of `costs` that each sum to about `budget`."""
    if not len(costs):
        return
    boundaries = np.flatnonzero(np.diff(np.cumsum(costs) // budget)) + 1
    for start, stop in pairwise([0, *boundaries, len(costs)]):
        yield slice(start, stop)


def _to_kernel_array(array: Array, dtype: type) -> Array:
    """Numba would compile a kernel again for a strided or read-only array."""
    return np.require(array, dtype, ["C_CONTIGUOUS", "WRITEABLE"])


@kernel
def _copy_slices(values: Array, starts: Array, out: RaggedArray) -> None:
    """Fill `out.values`, given `out.offsets`.

    values : int32[any size], the source
    starts : int64[out.row_count], the start of each row in `values`
    """
    for row in range(len(starts)):
        shift = starts[row] - out.offsets[row]
        for index in range(out.offsets[row], out.offsets[row + 1]):
            out.values[np.uint64(index)] = values[np.uint64(index + shift)]


@kernel
def _look_up_codes(values: Array, shifted_codes: Array, out: Array) -> None:
    """Write the code of each value to `out`.

    values, out : int32[size], the values, which are at least -1, and their codes
    shifted_codes : int32[value_count + 1], the code of value v at index v + 1
    """
    for index in range(len(values)):
        out[index] = shifted_codes[np.uint32(values[index] + 1)]


@kernel
def _count_values(values: Array, out: Array) -> None:
    """Add the histogram of `values` (any integer dtype) to `out` (int64[value_count])."""
    for value in values:
        out[value] += 1


@kernel
def _copy_distinct_values(rows: RaggedArray, last_row: Array, out: RaggedArray) -> None:
    """Copy each row's distinct non-negative values to `out`, which has the size of `rows`.

    last_row : int32[value_count], a stamp by value, initially -1
    """
    size = 0
    for row in range(len(rows.offsets) - 1):
        for value in rows.values[rows.offsets[row] : rows.offsets[row + 1]]:
            if value >= 0 and last_row[value] != row:
                last_row[value] = row
                out.values[size] = value
                size += 1
        out.offsets[row + 1] = size


@kernel
def _find_repeated_value(left: RaggedArray, right: RaggedArray, last_row: Array) -> int:
    """Return the first repeated value, or -1.

    last_row : int64[value_count], a stamp by value, initially -1
    """
    for row in range(len(left.offsets) - 1):
        for side in (left, right):
            for value in side.values[side.offsets[row] : side.offsets[row + 1]]:
                if last_row[value] == row:
                    return value
                last_row[value] = row
    return -1


@kernel
def _copy_sorted_values(rows: RaggedArray, padded_row: Array, out: RaggedArray) -> bool:
    """Sort each row into `out`, which has the size of `rows`. Return False at a repeated value.

    This is an enumeration sort: a value's index is the number of smaller values. It vectorizes,
    and on short rows it is faster than any sort that branches.

    padded_row : uint32[max_row_length + VECTOR_WIDTH], scratch
    """
    for row in range(len(rows.offsets) - 1):
        length = np.uint64(0)
        for value in rows.values[rows.offsets[row] : rows.offsets[row + 1]]:
            padded_row[length] = value
            length += np.uint64(value >= 0)
        for lane in range(VECTOR_WIDTH):
            padded_row[length + np.uint64(lane)] = MAX_UINT32
        index_sum = np.uint64(0)
        for value in padded_row[:length]:
            index = np.uint32(0)
            for start in range(0, length, VECTOR_WIDTH):
                for lane in range(VECTOR_WIDTH):
                    index = np.uint32(index + (padded_row[np.uint64(start + lane)] < value))
            out.values[np.uint64(out.offsets[row] + index)] = value
            index_sum += np.uint64(index)
        # Equal values share the lowest index, so the sum falls below 0 + 1 + ... + (length - 1).
        if index_sum + index_sum + length != length * length:
            return False
        out.offsets[row + 1] = out.offsets[row] + np.int64(length)
    return True


@kernel
def _scatter_indices(keys: Array, next_index: Array, out: Array) -> None:
    """Counting-sort the indices of `keys` by key.

    keys, out : int32[size], the keys and their sorted indices
    next_index : int64[key_count + 1], each key's write index in `out`
    """
    for index in range(len(keys)):
        out[next_index[keys[index]]] = index
        next_index[keys[index]] += 1
