import pytest

from cobought._execution.catalog import is_missing_table_error


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("[TABLE_OR_VIEW_NOT_FOUND] The table or view `runs` cannot be found.", True),
        ("[PATH_NOT_FOUND] Path does not exist: file:/out/runs.", True),
        ("java.io.FileNotFoundException: /out/runs/part-0.parquet", False),
        ("HiveException: the metastore did not answer", False),
    ],
)
def test_is_not_found_accepts_only_missing_tables(message, expected):
    assert is_missing_table_error(RuntimeError(message)) == expected
