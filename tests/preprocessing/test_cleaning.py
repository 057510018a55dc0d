"""Tests of `ItemCleaner`."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import build_list_array
from cobought.preprocessing.basket_block import ITEMS_COLUMN, pack_list_rows
from cobought.preprocessing.cleaning import ItemCleaner
from cobought.preprocessing.counters import DroppedCounts

CATALOG = pa.table(
    {"item": ["milk", "cream"], "mined_as": [["milk", "aisle=dairy"], ["aisle=dairy"]]}
)


def clean_baskets(baskets, line_values=None, **settings):
    block = pack_list_rows(pa.table({ITEMS_COLUMN: baskets}))
    if line_values is not None:
        block = replace(block, line_values=np.array(line_values))
    [cleaned] = ItemCleaner(**settings)([block])
    return cleaned


def list_baskets(block):
    return build_list_array(block.item_codes, block.items).to_pylist()


def get_values_by_item(block):
    """The line values of a block with one basket."""
    [items] = list_baskets(block)
    return dict(zip(items, block.line_values.tolist(), strict=True))


def test_cleaner_drops_null_and_repeated_items():
    assert list_baskets(clean_baskets([["a", None, "b", "a"], [None]])) == [["a", "b"], []]


def test_cleaner_merges_items_that_normalize_equally():
    block = clean_baskets([[" Tea", "TEA ", "jam"]], trim=True, fold_case=True)
    assert list_baskets(block) == [["tea", "jam"]]


def test_cleaner_excludes_items_after_normalization():
    block = clean_baskets([["bag", "tea"], ["Bag"]], fold_case=True, excluded_items=("BAG",))
    assert list_baskets(block) == [["tea"], []]


def test_cleaner_records_which_exclusions_matched():
    block = clean_baskets([["bag", "tea"]], excluded_items=("box", "bag"))
    assert block.input_counts.matched_exclusions == ("bag",)


def test_cleaner_matches_exclusions_that_normalize_to_same_item():
    block = clean_baskets([["milk"]], fold_case=True, excluded_items=("Milk", "milk"))
    assert set(block.input_counts.matched_exclusions) == {"Milk", "milk"}


def test_cleaner_measures_basket_size_after_deduplication():
    block = clean_baskets([["a", "b", "a"], ["a", "b", "c"]], max_basket_size=2)
    assert list_baskets(block) == [["a", "b"]]


def test_cleaner_counts_dropped_items_by_reason():
    baskets = [["a", "a", "a", "a", "a", None, None], ["x", "x", "x"], ["a", "b", "c"]]
    block = clean_baskets(baskets, excluded_items=("x",), max_basket_size=2)
    assert block.dropped_counts == DroppedCounts(
        oversized_baskets=1, null_items=2, excluded_items=3, repeated_items=4
    )


def test_cleaner_sums_values_of_repeated_lines():
    block = clean_baskets([["a", "b", None, "a"]], line_values=[1, 2, 4, 8])
    assert get_values_by_item(block) == {"a": 9, "b": 2}


def test_cleaner_expands_cataloged_items_to_levels():
    block = clean_baskets([["milk", "cream"], ["cream", "tea"]], levels=CATALOG)
    assert list_baskets(block) == [["milk", "aisle=dairy"], ["aisle=dairy", "tea"]]


def test_cleaner_sums_values_within_a_level():
    block = clean_baskets([["milk", "cream", "tea"]], line_values=[1, 2, 4], levels=CATALOG)
    assert get_values_by_item(block) == {"milk": 1, "aisle=dairy": 3, "tea": 4}
