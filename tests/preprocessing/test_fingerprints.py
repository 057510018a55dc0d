"""Tests of detecting that recomputed baskets have changed."""

import pyarrow as pa
import pytest

from cobought.exceptions import RetryableError
from cobought.preprocessing.basket_block import ITEMS_COLUMN, pack_list_rows
from cobought.preprocessing.fingerprints import Fingerprint, compute_fingerprint, verify_fingerprint


def pack_baskets(baskets):
    return pack_list_rows(pa.table({ITEMS_COLUMN: [list(basket) for basket in baskets]}))


def verify_recomputed_blocks(blocks):
    original = pack_baskets(["ab", "bc", "a"])
    expected = Fingerprint().combine(compute_fingerprint(original, original.count_items(), []))
    return list(verify_fingerprint(iter(blocks), [], {expected}))


def test_verify_fingerprint_accepts_another_order_and_division():
    assert len(verify_recomputed_blocks([pack_baskets(["cb"]), pack_baskets(["a", "ba"])])) == 2


@pytest.mark.parametrize("baskets", [["ab", "bc"], ["ab", "bd", "a"], ["abc", "b", "a"]])
def test_verify_fingerprint_raises_when_baskets_changed(baskets):
    with pytest.raises(RetryableError, match="the input changed"):
        verify_recomputed_blocks([pack_baskets(baskets)])
