"""Tests of quantile sketches and bin edges."""

import numpy as np

from cobought.preprocessing.quantiles import build_sketch, compute_bin_edges


def sketch_values(values, missing_count=0):
    return build_sketch(np.array(values, float), np.ones(len(values)), missing_count)


def test_compute_bin_edges_gives_equal_frequency_bins():
    assert compute_bin_edges(sketch_values(range(100)), 4) == [25, 50, 75]


def test_compute_bin_edges_gives_each_of_few_values_a_bin():
    assert compute_bin_edges(sketch_values([1, 1, 2, 3]), 5) == [2, 3]


def test_compute_bin_edges_isolates_a_frequent_value():
    # Zero gets one bin, and the other 40 values get four bins of 10.
    values = [0] * 960 + list(range(100, 4100, 100))
    assert compute_bin_edges(sketch_values(values), 5) == [100, 1100, 2100, 3100]


def test_compute_bin_edges_returns_no_edge_for_a_constant_column():
    assert compute_bin_edges(sketch_values([7, 7, 7]), 5) == []


def test_compute_bin_edges_rounds_to_four_digits():
    assert compute_bin_edges(sketch_values([1, 2.71828]), 2) == [2.718]


def test_compute_bin_edges_adds_digits_to_separate_close_values():
    assert compute_bin_edges(sketch_values([1.00001, 1.000023]), 2) == [1.00002]


def test_build_sketch_keeps_quantiles_when_compressed():
    sketch = sketch_values(range(100_000))
    assert len(sketch.values) < 10_000
    # The error is at most one of 4,096 quantiles (25 values), plus 10 from rounding the edge.
    np.testing.assert_allclose(compute_bin_edges(sketch, 4), [25_000, 50_000, 75_000], atol=35)


def test_build_sketch_keeps_a_frequent_value_exact_when_compressed():
    sketch = sketch_values([*range(100_000), *[500.5] * 1000])
    assert sketch.frequencies[sketch.values == 500.5].tolist() == [1000]


def test_sparsity_counts_zero_and_missing_values():
    assert sketch_values([0, 0, 1, 2, 3], missing_count=3).sparsity == 5 / 8
