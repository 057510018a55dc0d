"""The order of run keys, and keys that Parquet readers cannot tell apart."""

import pytest

from cobought import CoboughtError
from cobought.storage.keys import check_key_distinct, sort_keys

EQUIVALENT_KEYS = [("1.1", "1.10"), ("7", "7.0"), ("1e3", "1000"), ("2027-1-2", "2027-01-02")]


def test_sort_keys_compares_digits_as_numbers():
    assert sort_keys(["v10", "10", "v", "v9", "9"]) == ["9", "10", "v", "v9", "v10"]


@pytest.mark.parametrize(("key", "stored_key"), EQUIVALENT_KEYS)
def test_check_key_distinct_raises_for_equal_partition_value(key, stored_key):
    with pytest.raises(CoboughtError, match="would merge"):
        check_key_distinct(key, [stored_key])


@pytest.mark.parametrize(("key", "equivalent_key"), EQUIVALENT_KEYS)
def test_check_key_distinct_accepts_same_key_and_other_values(key, equivalent_key):
    check_key_distinct(key, [key, f"v{equivalent_key}", "3"])
