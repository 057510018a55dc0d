"""A workbook stores text literally, and an oversized cell does not affect the rest of its row."""

import io

import openpyxl
import pandas as pd
import pytest

from cobought.reporting.workbook import encode_workbook

pytestmark = pytest.mark.core
EXCEL_CELL_LIMIT = 32_767
MARKER = "... [truncated]"
EMOJI = "\U0001f34e"  # two UTF-16 code units


def load_workbook(columns):
    data = encode_workbook(pd.DataFrame(columns), "rules", ["A note."])
    return openpyxl.load_workbook(io.BytesIO(data))


def export_workbook(columns):
    return {worksheet.title: list(worksheet.values) for worksheet in load_workbook(columns)}


@pytest.mark.parametrize(
    ("text", "expected_prefix"),
    [
        ("a" * (EXCEL_CELL_LIMIT + 1), "a" * 32_752),
        (EMOJI * 16_384, EMOJI * 16_376),
        ("a" + EMOJI * 20_000, "a" + EMOJI * 16_375),
    ],
    ids=["ascii", "surrogate_pairs", "limit_inside_surrogate_pair"],
)
def test_encode_workbook_truncates_oversized_cell_and_keeps_row(text, expected_prefix):
    rows = export_workbook({"antecedent": [text], "consequent": ["tea"], "n_both": [7]})["rules"]
    assert rows[1] == (expected_prefix + MARKER, "tea", 7)


def test_encode_workbook_truncates_oversized_header_and_keeps_row():
    header = export_workbook({"a" * 40_000: [1], "n_both": [7]})["rules"][0]
    assert header == ("a" * 32_752 + MARKER, "n_both")


def test_encode_workbook_reports_truncated_cell_count_in_about_sheet():
    about = export_workbook({"text": ["a" * 40_000, None, EMOJI * 20_000, "tea"]})["about"]
    assert about[1][0].startswith("Cells truncated to Excel's limit of 32,767 characters: 2.")


def test_encode_workbook_preserves_cell_at_limit():
    text = "a" * EXCEL_CELL_LIMIT
    assert export_workbook({"text": [text]}) == {
        "rules": [("text",), (text,)],
        "about": [("A note.",)],
    }


@pytest.mark.parametrize("text", ["<r>a & b</r>", "<r><t>a</t></r>", "{=1+1}"])
def test_encode_workbook_preserves_text_that_resembles_markup(text):
    assert export_workbook({text: [text], "n_both": [7]})["rules"] == [(text, "n_both"), (text, 7)]


def test_encode_workbook_replaces_infinity_and_nan():
    rows = export_workbook({"lift": [float("inf"), float("nan")], "n_both": [7, 8]})["rules"]
    assert rows[1:] == [("infinite", 7), (None, 8)]


def test_encode_workbook_selects_number_format_by_column_name():
    columns = {"extra_value": [1.5], "confidence": [0.5], "p_adjusted": [0.1], "lift": [2.5]}
    number_formats = [cell.number_format for cell in load_workbook(columns)["rules"][2]]
    assert number_formats == ["#,##0.00", "0.0%", "0.0E+00", "0.00"]
