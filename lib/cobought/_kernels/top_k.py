"""Insertion into a short sorted list of the best k entries, for the recommendation kernels.

Entries are ordered by descending score, then by ascending key. A list may have keys only; Numba
then removes the code for scores at compile time.
"""

from typing import NamedTuple

from cobought._kernels.compilation import Array, inline_kernel


class ScoreColumns(NamedTuple):
    """The optional columns of a top-k list, aligned with its keys.

    Attributes
    ----------
    scores : float64[len(keys)]
        The primary sort key, descending.
    payloads : int32[len(keys)]
        A value that moves with each entry and does not affect the order.
    """

    scores: Array
    payloads: Array


@inline_kernel
def insert_entry(
    keys: Array,
    free_index: int,
    key: int,
    columns: ScoreColumns | None = None,
    score: float = 0.0,
    payload: int = 0,
) -> None:
    """Insert an entry among the first `free_index` entries, by one step of insertion sort.

    Worse entries move back by one, so the entry at `free_index` is overwritten.

    keys : int32 or int64[more than free_index], the key of each entry
    """
    index = free_index
    while index:
        previous = index - 1
        if columns is not None and columns.scores[previous] != score:
            if columns.scores[previous] > score:
                break
        elif keys[previous] <= key:
            break
        keys[index] = keys[previous]
        if columns is not None:
            columns.scores[index] = columns.scores[previous]
            columns.payloads[index] = columns.payloads[previous]
        index = previous
    keys[index] = key
    if columns is not None:
        columns.scores[index] = score
        columns.payloads[index] = payload
