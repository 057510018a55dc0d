"""Detection of a text file's encoding."""

import pytest

from cobought.io.input_files import InputFile
from cobought.io.text import decoding


def detect_encoding(data):
    file = InputFile("sales.csv", len(data), content=data)
    return next(decoding.open_text_sources(file, decoding.TextFormat())).encoding


@pytest.mark.parametrize("scan_bytes", range(100, 104))
def test_unpack_detects_utf_8_at_any_buffer_boundary(scan_bytes, monkeypatch):
    monkeypatch.setattr(decoding, "SCAN_BYTES", scan_bytes)
    assert detect_encoding(("чай,хлеб," * 100).encode()) == "utf-8-sig"


def test_unpack_detects_utf_8_from_single_long_line():
    assert detect_encoding(("чай,хлеб," * 3000).encode()) == "utf-8-sig"
