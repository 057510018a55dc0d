"""Which schemas may be stored alongside earlier runs. test_format_1.py covers the casts."""

import pytest

from cobought import CoboughtError
from cobought.storage.schema_compatibility import StoredSchema


def check_columns(stored_types, new_types):
    StoredSchema("rules", stored_types).check_compatible(new_types, "out")


@pytest.mark.parametrize(
    ("stored_type", "new_type"),
    [
        ("double", "double"),
        ("bigint", "int"),
        ("array<bigint>", "array<smallint>"),
        ("bigint", "string"),
        ("string", "date"),
    ],
)
def test_check_compatible_accepts_castable_type(stored_type, new_type):
    check_columns({"store": stored_type}, {"store": new_type})


@pytest.mark.parametrize(
    ("stored_type", "new_type"),
    [
        ("int", "bigint"),
        ("array<string>", "array<bigint>"),
        ("date", "bigint"),
        ("double", "string"),
    ],
)
def test_check_compatible_raises_for_other_type(stored_type, new_type):
    with pytest.raises(CoboughtError, match=f"`store` {stored_type} there, and `store` {new_type}"):
        check_columns({"store": stored_type}, {"store": new_type})


def test_check_compatible_accepts_appended_column():
    check_columns({"n": "bigint"}, {"n": "bigint", "lift": "double"})


def test_check_compatible_names_inserted_column_but_not_appended_column():
    with pytest.raises(CoboughtError, match="has no such column there, and `store` string here"):
        check_columns({"n": "bigint"}, {"store": "string", "n": "bigint", "lift": "double"})


def test_check_compatible_names_removed_column():
    with pytest.raises(CoboughtError, match="has `store` string there, and no such column here"):
        check_columns({"store": "string", "n": "bigint"}, {"n": "bigint"})
