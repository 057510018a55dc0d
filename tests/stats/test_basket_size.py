from collections import Counter
from itertools import combinations
from math import prod

import numpy as np

from cobought.stats.basket_size import Histogram, compute_size_inflation


def count_items(baskets):
    return Counter("".join(baskets)).values()


def build_histogram(values_by_segment):
    entries = [
        (segment, value, frequency)
        for segment, values in enumerate(values_by_segment)
        for value, frequency in Counter(values).items()
    ]
    return Histogram(*np.array(entries).T)


def compute_inflation_naively(baskets, antecedent_length):
    supports = [count / len(baskets) for count in count_items(baskets)]

    def compute_moment(length):
        observed = np.mean([len(list(combinations(basket, length))) for basket in baskets])
        return observed / sum(map(prod, combinations(supports, length)))

    shorter, middle, longer = (compute_moment(antecedent_length + step) for step in (-1, 0, 1))
    return max(1, longer * shorter / middle**2)


def test_compute_size_inflation_matches_subset_enumeration_in_each_segment():
    segments = [["abcde", "abcd", "a", "b", "", "e", "", "a"], ["ab", "abc", "c", "", ""]]
    basket_sizes = build_histogram(map(len, baskets) for baskets in segments)
    item_counts = build_histogram(map(count_items, segments))
    inflation = compute_size_inflation(basket_sizes, item_counts, max_length=3)
    expected = [
        [compute_inflation_naively(baskets, length) for length in (1, 2)] for baskets in segments
    ]
    np.testing.assert_allclose(inflation[:, 1:3], expected)
    assert inflation[0, 1] > 1
