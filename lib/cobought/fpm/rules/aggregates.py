"""Totals over the baskets that contain each itemset of a batch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cobought._execution.aggregation import KeyedCounts
from cobought._kernels.compilation import Array
from cobought._kernels.key_packing import unpack_high, unpack_low
from cobought._kernels.ragged import group_indices_by_key

# The columns of `ItemsetAggregates.repeats`, as `count_customer_repeats` fills them.
REPEAT_BASKET_COLUMN = 0
REPEAT_PAIR_COLUMN = 1
REPEAT_COLUMN_COUNT = 2


class ItemsetAggregates(NamedTuple):
    """Totals for the itemsets of one batch. A *row* is an index into the batch's `itemsets`.

    Attributes
    ----------
    counts : KeyedCounts or None
        A sparse matrix of basket counts, as two int64 arrays of equal length. `counts.keys[i]` is
        ``pack_keys(stratum, row)``, and `counts.counts[i]` is the number of that stratum's baskets
        that contain that itemset. Keys are distinct and unordered, and zero counts are omitted.
        None if no strata were requested.
    repeats : Array or None
        int64, shape (row count, 2). Let c be the number of one customer's baskets that contain the
        itemset. Summed over the customers with c > 0, ``[row, REPEAT_BASKET_COLUMN]`` is c - 1 and
        ``[row, REPEAT_PAIR_COLUMN]`` is c(c - 1). An anonymous basket adds nothing, like the only
        basket of a customer. None if the baskets have no customers.
    values : Array or None
        int64, shape (len(itemsets.values),), aligned with `itemsets.values`. Entry
        ``itemsets.offsets[row] + i`` is the value of the itemset's i-th item, summed over the
        baskets that contain the whole itemset, in units of 1 / VALUE_UNITS. None if the baskets
        have no values.
    """

    counts: KeyedCounts | None = None
    repeats: Array | None = None
    values: Array | None = None

    @property
    def repeat_basket_counts(self) -> Array:
        """By row, the baskets after each customer's first: the count less the customer count."""
        assert self.repeats is not None
        return self.repeats[:, REPEAT_BASKET_COLUMN]

    @property
    def repeat_pair_counts(self) -> Array:
        """By row, the ordered pairs of different baskets that have the same customer."""
        assert self.repeats is not None
        return self.repeats[:, REPEAT_PAIR_COLUMN]

    def iterate_strata(self, stratum_count: int, row_count: int) -> Iterator[tuple[int, Array]]:
        """Yield each stratum's index, and its counts as a dense int64 array by row."""
        assert self.counts is not None
        offsets, entry_indices = group_indices_by_key(unpack_high(self.counts.keys), stratum_count)
        for stratum in range(stratum_count):
            entries = entry_indices[offsets[stratum] : offsets[stratum + 1]]
            counts = np.zeros(row_count, np.int64)
            counts[unpack_low(self.counts.keys[entries])] = self.counts.counts[entries]
            yield stratum, counts

    def compute_design_effects(self, counts: Array) -> Array:
        """Compute Kish's design effect of each itemset, with customers as the clusters.

        Parameters
        ----------
        counts : Array
            By row, the number of baskets that contain the itemset, in all strata together.

        Returns
        -------
        Array
            float64, by row: how many of these baskets are as informative as one basket of a new
            customer. It is 1 if the baskets have no customers.
        """
        if self.repeats is None:
            return np.ones(len(counts))
        return 1 + self.repeat_pair_counts / np.maximum(counts, 1)
