"""The availability overlap of two items, on local blocks."""

import numpy as np
import pytest

from cobought.substitution.availability import build_availability_profiles, compute_overlaps
from support.baskets import build_local_baskets, parse_baskets


def compute_pair_overlap(text, **stratum_columns):
    """Return the overlap of the items a and b."""
    column_names = list(stratum_columns)
    baskets = build_local_baskets(parse_baskets(text), segment_by=column_names, **stratum_columns)
    profiles = build_availability_profiles(baskets, column_names, np.arange(2))
    [overlap] = compute_overlaps(profiles, slice(0, 1), slice(1, 2), np.array([[True]]))
    return overlap


@pytest.mark.parametrize(
    ("text", "expected_overlap"),
    [
        ("a, a, b, b", 0),
        ("a, b, a, z", 1),
        ("a, b, z, z", 1),  # capped, from 1 * 1 / (1 / 2) = 2
        ("a, ab, b, b", 2 / 3),  # 1 * (1 / 3) / (1 / 2)
    ],
    ids=["disjoint", "one item is uniform", "concentrated together", "partial"],
)
def test_compute_overlaps_of_two_equal_strata(text, expected_overlap):
    assert compute_pair_overlap(text, week=[1, 1, None, None]) == pytest.approx(expected_overlap)


def test_compute_overlaps_multiplies_the_columns():
    # In each column, a third of the purchases of b are in the one stratum that has a.
    overlap = compute_pair_overlap("a, b, b, b", week=[1, 1, 2, 2], store=[1, 2, 1, 2])
    assert overlap == pytest.approx((2 / 3) ** 2)


def test_compute_overlaps_is_one_without_stratum_columns():
    assert compute_pair_overlap("a, b") == 1
