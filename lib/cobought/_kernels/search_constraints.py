"""The thresholds and item constraints of a search, and the tests by which FP-Growth prunes.

In both tests, `itemset` is int64[length]: descending ranks, in the order that they were added.
"""

from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, inline_kernel
from cobought._kernels.key_packing import pack_key

# Each null-invariant measure is an itemset's count divided by some mean of its items' counts.
MEAN_MINIMUM, MEAN_HARMONIC, MEAN_GEOMETRIC, MEAN_MAXIMUM = range(4)
# Lowers a floating-point bound, so that rounding error cannot prune a qualifying itemset.
_ROUNDING_FACTOR = 1 - 1e-12


class SearchConstraints(NamedTuple):
    """The conditions that an itemset must satisfy.

    Attributes
    ----------
    item_counts : int64[rank_count]
        The number of baskets that contain each rank.
    min_count : int64[rank_count]
        The minimum count in each rank's segment.
    max_length : int64[rank_count]
        The maximum length of the itemsets whose highest rank this is.
    mean_type : int
        The MEAN_* constant of the measure that `min_strength` bounds.
    min_strength : float
        The minimum value of that measure, or 0 to search by count alone.
    item_by_rank : int64[rank_count]
        The item index of each rank.
    forbidden_pairs : int64[pair_count]
        Sorted ``pack_keys(item, item)`` of the items that must not occur in the same itemset.
    is_consequent_only : bool[rank_count]
        Whether each rank is excluded from antecedents.
    max_consequent_length : int
        The maximum number of consequent-only ranks in an itemset.
    """

    item_counts: Array
    min_count: Array
    max_length: Array
    mean_type: int
    min_strength: float
    item_by_rank: Array
    forbidden_pairs: Array
    is_consequent_only: Array
    max_consequent_length: int


@inline_kernel
def compute_min_count(constraints: SearchConstraints, itemset: Array) -> int:
    """Return the count below which neither `itemset` nor any extension of it qualifies.

    An extension adds only more frequent items, which cannot lower the mean (Wu et al. 2012).
    """
    min_count = constraints.min_count[itemset[0]]
    if constraints.min_strength == 0:
        return min_count
    is_harmonic = constraints.mean_type == MEAN_HARMONIC
    total = 0.0
    for rank in itemset:
        count = constraints.item_counts[rank]
        total += 1 / count if is_harmonic else np.log(count)
    if is_harmonic:
        mean = len(itemset) / total
    elif constraints.mean_type == MEAN_GEOMETRIC:
        mean = np.exp(total / len(itemset))
    elif constraints.mean_type == MEAN_MINIMUM:
        mean = constraints.item_counts[itemset[0]]
    else:
        mean = constraints.item_counts[itemset[len(itemset) - 1]]
    strength_count = int(np.ceil(constraints.min_strength * mean * _ROUNDING_FACTOR))
    return strength_count if strength_count > min_count else min_count


@inline_kernel
def can_extend_itemset(constraints: SearchConstraints, itemset: Array, rank: int) -> bool:
    """Return whether the item constraints allow adding `rank` to `itemset`."""
    if constraints.is_consequent_only[rank]:
        consequent_length = 0
        for member in itemset:
            consequent_length += constraints.is_consequent_only[member]
        if consequent_length >= constraints.max_consequent_length:
            return False
    # Earlier projections tested `rank` against all but the last item. Binary search for that pair.
    last_item = constraints.item_by_rank[itemset[len(itemset) - 1]]
    pair = pack_key(last_item, constraints.item_by_rank[rank])
    low = 0
    high = len(constraints.forbidden_pairs)
    while low < high:
        middle = (low + high) >> 1
        if constraints.forbidden_pairs[middle] == pair:
            return False
        if constraints.forbidden_pairs[middle] < pair:
            low = middle + 1
        else:
            high = middle
    return True
