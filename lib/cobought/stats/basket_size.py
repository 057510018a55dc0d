"""The factor by which variation in basket size inflates the co-occurrence of unrelated items."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import comb

from cobought.stats.measures import FloatArray
from cobought.stats.significance import IntArray


class Histogram(NamedTuple):
    """Parallel arrays: in `segment`, `value` occurs `frequency` times."""

    segment: IntArray
    value: IntArray
    frequency: IntArray


@np.errstate(divide="ignore", invalid="ignore")
def compute_size_inflation(
    basket_sizes: Histogram, item_counts: Histogram, max_length: int
) -> FloatArray:
    """Return the factor on a rule's expected count, indexed by [segment, antecedent length].

    Let M(j) be the mean number of j-item subsets of a basket, divided by that mean for independent
    items. The factor for an antecedent of L items is M(L+1) M(L-1) / M(L)^2, and at least 1.
    `max_length` is the number of items in the longest rule.
    """
    segments, sizes, frequencies = basket_sizes
    basket_counts = np.bincount(segments, frequencies).astype(np.float64)
    observed_means = [
        np.bincount(segments, frequencies * comb(sizes, length)) / basket_counts
        for length in range(max_length + 1)
    ]
    expected_means = _compute_symmetric_polynomials(item_counts, basket_counts, max_length)
    moments = np.array(observed_means) / expected_means
    inflation = np.ones((max_length + 1, len(basket_counts)))
    inflation[1:-1] = np.fmax(1, moments[2:] * moments[:-2] / moments[1:-1] ** 2)
    return inflation.T


def _compute_symmetric_polynomials(
    item_counts: Histogram, basket_counts: FloatArray, max_degree: int
) -> FloatArray:
    """Return the elementary symmetric polynomials of the item supports, by [degree, segment]."""
    # Each histogram entry is a group of items with equal support.
    segments, counts, group_sizes = item_counts
    supports = counts / basket_counts[segments]
    group_terms = [comb(group_sizes, degree) * supports**degree for degree in range(max_degree + 1)]
    prefix_sums = [np.ones(len(segments))]
    polynomials = [np.ones(len(basket_counts))]
    for degree in range(1, max_degree + 1):
        # Subsets whose last item is in this group: i items from it, the rest from earlier groups.
        terms = sum(group_terms[i] * prefix_sums[degree - i] for i in range(1, degree + 1))
        cumulative_sums = pd.Series(terms).groupby(segments).cumsum()
        prefix_sums.append(cumulative_sums.groupby(segments).shift(fill_value=0).to_numpy())
        polynomials.append(np.bincount(segments, terms, len(basket_counts)).astype(np.float64))
    return np.array(polynomials)
