"""Tests of reconciling the attributes of a basket's parts."""

import pyarrow as pa
import pytest

from cobought.exceptions import CoboughtError
from cobought.io.column_names import CUSTOMER_COLUMN
from cobought.preprocessing.basket_block import ITEMS_COLUMN
from cobought.preprocessing.long_layout import pack_long_rows
from cobought.preprocessing.part_merging import merge_parts


def merge_attribute(column_name, values):
    """Merge three lines of basket 7 that have `values` in an attribute column."""
    lines = pa.table({"id": [7, 7, 7], column_name: values, ITEMS_COLUMN: ["a", "b", "c"]})
    return merge_parts(pack_long_rows(lines, ["id"]), ["id"]).attributes[column_name].to_pylist()


def test_merge_parts_ignores_null_attributes():
    assert merge_attribute("store", [None, "north", None]) == ["north"]


@pytest.mark.parametrize("customers", [[5, 9, None], [None, 9, 5], [9, 5, 5]])
def test_merge_parts_selects_largest_customer_in_any_order(customers):
    assert merge_attribute(CUSTOMER_COLUMN, customers) == [9]


def test_merge_parts_raises_when_attribute_conflicts():
    with pytest.raises(
        CoboughtError, match=r'"store" differs between the lines of one basket \(7\)'
    ):
        merge_attribute("store", ["north", "south", None])
