"""Inference of a file's format from its name."""

import pytest

from cobought.io.file_formats import detect_file_format


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("in/SALES.TSV.GZ", "csv"),
        ("in/part-0.snappy.parquet", "parquet"),
        ("in/sales.csv.bak", "bak"),
        ("in.csv/part-0", ""),
        ("in/README.txt", "note"),
        ("in/~$sales.xlsx", "note"),
    ],
)
def test_detect_file_format_uses_last_extension_before_compression(path, expected):
    assert detect_file_format(path) == expected
