"""Tests of the statistics pass, against counts of Python lists."""

from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cobought.exceptions import CoboughtError, NoBasketsError
from cobought.io.column_names import CUSTOMER_COLUMN
from cobought.preprocessing import basket_counts, dataset_statistics
from cobought.preprocessing.counters import CustomerCounts

BASKETS = st.lists(st.lists(st.sampled_from("abcdef"), max_size=5), min_size=1, max_size=12)


@settings(max_examples=25)
@given(baskets=BASKETS, core_count=st.integers(1, 3))
def test_statistics_count_baskets_per_item(build_dataset, baskets, core_count):
    dataset = build_dataset(baskets, core_count=core_count)
    expected = Counter(item for basket in baskets for item in set(basket))
    actual = zip(dataset.items.to_pylist(), dataset.item_counts, strict=True)
    assert list(actual) == sorted(expected.items())


def test_statistics_count_basket_sizes_per_segment(build_dataset):
    stores = ["south", "north", "south", "north", "south"]
    dataset = build_dataset(
        [["a"], ["a", "b"], [], ["b", "c"], ["c"]], {"store": stores}, ["store"]
    )
    histogram = dataset.size_histogram
    segments = dataset.segments["store"].take(histogram.segment).to_pylist()
    actual = zip(segments, histogram.value, histogram.frequency, strict=True)
    assert list(actual) == [("north", 2, 2), ("south", 0, 1), ("south", 1, 2)]


def test_statistics_count_distinct_customers_across_partitions(build_dataset):
    customers = pa.array([*range(100), None, *range(50)])
    dataset = build_dataset([["a"]] * len(customers), {CUSTOMER_COLUMN: customers})
    assert dataset.customer_counts == CustomerCounts(customers=100, identified_baskets=150)


def test_has_customers_is_false_without_a_customer_column(build_dataset):
    assert not build_dataset([["a"]]).has_customers


def test_get_dropped_counts_sums_over_blocks(build_dataset):
    dataset = build_dataset([["a", "a"], None, ["b", None], ["c", "c", "c"]])
    assert dataset.get_dropped_counts() == {"null list": 1, "null item": 1, "repeated item": 3}


def test_pool_segments_sums_basket_counts(build_dataset):
    attributes = {"store": ["north", "south", "north", "north"], "week": [1, 1, 2, 2]}
    dataset = build_dataset([["a"]] * 4, attributes, ["store", "week"])
    assert dataset.pool_segments(["store"]).basket_counts.tolist() == [3, 1]


def test_statistics_raise_when_there_is_no_basket(build_dataset):
    with pytest.raises(NoBasketsError, match="no baskets in the test input"):
        build_dataset([None])


@pytest.mark.parametrize(
    ("module", "limit_name", "message"),
    [
        (basket_counts, "MAX_ITEMS", "distinct items, the limit"),
        (basket_counts, "MAX_SIZE_ROWS", "segments, the limit"),
        (dataset_statistics, "MAX_SEGMENTS", "segments, the limit"),
        (dataset_statistics, "MAX_BASKETS", "baskets, the limit"),
    ],
)
def test_statistics_raise_when_limit_exceeded(
    build_dataset, monkeypatch, module, limit_name, message
):
    monkeypatch.setattr(module, limit_name, 1)
    with pytest.raises(CoboughtError, match=message):
        build_dataset([["a"], ["b"]], {"store": ["north", "south"]}, ["store"])
