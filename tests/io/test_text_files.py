"""Selection of the columns of a text file that a job needs."""

import pytest

from cobought.io.file_options import FileOptions
from cobought.io.text_files import find_needed_columns


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (FileOptions(), []),
        (FileOptions(where="store = 'price'"), ["store"]),
        (FileOptions(sql_expressions=("PRICE * 2", "store")), ["store", "price"]),
        (FileOptions(item_column_pattern="item *"), ["Item 1", "Item 2"]),
        (FileOptions(detects_customer_column=True), ["Customer ID"]),
    ],
)
def test_find_needed_columns_follows_sql_pattern_and_role(options, expected):
    names = ["store", "price", "Item 1", "Item 2", "Customer ID"]
    assert find_needed_columns(names, options) == expected
