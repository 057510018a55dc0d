"""Classification of JSON files by their first bytes."""

import pytest

from cobought.io.json_orc import JsonStructure, detect_json_structure


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (b'["tea", "jam"]\n["tea"]\n', JsonStructure.ARRAYS),
        (b'\xef\xbb\xbf [\n ["tea"]]', JsonStructure.ARRAYS),
        (b'{"items": ["tea"]}\n{"items": []}\n', JsonStructure.LINES),
        (b'[{"items": ["tea"]}]', JsonStructure.DOCUMENT),
        (b'{\n  "items": ["tea"]\n}', JsonStructure.DOCUMENT),
        (b'{"orders": [{"items": ["tea"]}]}', JsonStructure.DOCUMENT),
    ],
)
def test_detect_json_structure_classifies_top_level(sample, expected):
    assert detect_json_structure(sample) is expected
