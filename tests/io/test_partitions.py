"""Parsing of Hive-style partition directories."""

import pytest

from cobought.io.partitions import parse_partition_values


@pytest.mark.parametrize(
    ("directory_name", "expected"),
    [
        ("store=007", "007"),
        ("store=a%2Fb", "a/b"),
        ("store=", None),
        ("store=__HIVE_DEFAULT_PARTITION__", None),
    ],
)
def test_parse_partition_values_returns_decoded_string_or_none(directory_name, expected):
    values = parse_partition_values(f"/in/day=1/{directory_name}/a.csv", ["day", "store"])
    assert values == {"day": "1", "store": expected}
