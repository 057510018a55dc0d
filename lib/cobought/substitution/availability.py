"""Measure how far two items were on sale in the same strata, such as weeks or stores.

A product and its successor share customers but no baskets, without being substitutes. Sales stand
in for availability. Let a(s) and b(s) be the fractions of two items' purchases that are in stratum
s, and w(s) the fraction of all baskets. The items' *overlap* is the sum of a(s) b(s) / w(s). It is
1 if either item sells at the same rate in every stratum, and 0 if they share no stratum.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix

from cobought._execution.arrow import dictionary_encode
from cobought._kernels.compilation import Array
from cobought.fpm.search.item_counts import count_items
from cobought.preprocessing.dataset_statistics import BasketDataset


def build_availability_profiles(
    baskets: BasketDataset, stratum_columns: Sequence[str], item_indices: Array
) -> list[csr_matrix]:
    """Describe how each item's purchases are distributed over the strata of each column.

    Parameters
    ----------
    baskets : BasketDataset
        Segmented by `stratum_columns`. It is read once, unless there is no such column.
    stratum_columns : sequence of str
        Each distinct value of a column, including null, is one of its strata.
    item_indices : Array
        The items to describe, as indices in `baskets.items`.

    Returns
    -------
    list of csr_matrix
        For each column, a float64 matrix with a row for each of `item_indices` and a column for
        each stratum. An entry is a(s) / sqrt(w(s)), so the dot product of two rows is the overlap.
    """
    if not stratum_columns:
        return []
    segment_sizes = baskets.basket_counts
    segment_items = count_items(baskets, min_counts=np.ones(len(segment_sizes), np.int64))
    purchase_fractions = segment_items.counts / baskets.item_counts[segment_items.item]

    profiles = []
    for column_name in stratum_columns:
        stratum_by_segment, _ = dictionary_encode(baskets.segments[column_name], "encode")
        stratum_sizes = np.bincount(stratum_by_segment, segment_sizes)
        stratum_weights = np.sqrt(segment_sizes.sum() / stratum_sizes)
        strata = stratum_by_segment[segment_items.segment]
        entries = purchase_fractions * stratum_weights[strata]
        shape = (len(baskets.items), len(stratum_sizes))
        # The constructor sums the entries of the segments that are in the same stratum.
        profile = csr_matrix((entries, (segment_items.item, strata)), shape)
        profiles.append(profile[item_indices])
    return profiles


def compute_overlaps(
    profiles: Sequence[csr_matrix], rows: slice, columns: slice, is_selected: Array
) -> Array:
    """Compute the availability overlap of some pairs in a rectangle of the item-by-item matrix.

    Parameters
    ----------
    profiles : sequence of csr_matrix
        The result of `build_availability_profiles`.
    rows, columns : slice
        The items that span the rectangle, as rows of each profile.
    is_selected : Array
        bool, with the shape of the rectangle: the pairs to return.

    Returns
    -------
    Array
        float64, for each selected pair in row-major order: the product over `profiles` of its
        overlaps, each capped at 1.
    """
    overlaps = np.ones(np.count_nonzero(is_selected))
    for profile in profiles:
        dot_products = (profile[rows] @ profile[columns].T).toarray()
        overlaps *= np.minimum(dot_products[is_selected], 1)
    return overlaps
