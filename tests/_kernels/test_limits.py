"""The size check, and the code outside this package that keeps kernels within their limits."""

from math import comb

import numpy as np
import pyarrow as pa
import pytest

from cobought._kernels.limits import MAX_ITEMSET_LENGTH, check_size
from cobought.exceptions import CoboughtError
from cobought.preprocessing.basket_block import ITEMS_COLUMN, pack_list_rows
from cobought.preprocessing.cleaning import MAX_BASKET_LENGTH, ItemCleaner
from cobought.stats.significance import count_rules_per_itemset


def test_check_size_accepts_the_limit():
    check_size("the row count", 1000, 1000, "Select fewer rows.")


def test_check_size_raises_with_the_size_the_limit_and_the_hint():
    with pytest.raises(CoboughtError) as raised:
        check_size("the row count", 1001, 1000, "Select fewer rows.")
    assert str(raised.value) == "the row count is 1,001; the limit is 1,000. Select fewer rows."


def test_count_rules_per_itemset_is_exact_up_to_the_length_limit():
    """It gives the capacity of `generate_rules`."""
    lengths = np.arange(MAX_ITEMSET_LENGTH + 1)
    for limit in range(1, MAX_ITEMSET_LENGTH + 1):
        expected = [
            sum(comb(length, size) for size in range(1, min(limit + 1, length)))
            for length in lengths
        ]
        assert count_rules_per_itemset(lengths, limit).astype(np.int64).tolist() == expected


def test_item_cleaner_applies_the_basket_limit_after_expanding_levels():
    products = [f"product {index}" for index in range(MAX_BASKET_LENGTH)]
    levels = pa.table({"item": ["product 0"], "mined_as": [["product 0", "category"]]})
    cleaner = ItemCleaner(levels=levels)
    [block] = cleaner([pack_list_rows(pa.table({ITEMS_COLUMN: [products[:-1]]}))])
    assert block.item_codes.lengths.tolist() == [MAX_BASKET_LENGTH]
    with pytest.raises(CoboughtError, match=r"levels.* 50,001 items"):
        list(cleaner([pack_list_rows(pa.table({ITEMS_COLUMN: [products]}))]))
