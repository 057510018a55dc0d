"""Parsing of numbers and dates in each text format."""

import pyarrow as pa
import pytest

from cobought.io.text.values import parse_values


@pytest.mark.parametrize(
    ("format_name", "texts", "expected"),
    [
        (
            ".",
            ["1,234.5", "-2e1", "+.5", "1,5", "$2.50", "(3)", "4 €", "5-"],
            [1234.5, -20, 0.5, None, 2.5, -3, 4, -5],
        ),
        (",", ["1.234,5", "1\xa0234,5", "0,5", "1.5"], [1234.5, 1234.5, 0.5, None]),
        ("whole", ["-12", "0", "012", "1.0"], [-12, 0, 12, None]),
    ],
)
def test_parse_values_parses_numbers(format_name, texts, expected):
    assert parse_values(pa.array(texts), format_name).to_pylist() == expected


@pytest.mark.parametrize(
    ("format_name", "text"),
    [
        ("dmy", "2027/01/31 8:05"),
        ("iso", "2027-01-31T08:05:00"),
        ("mdy", "2027-01-31T08:05:00+02:00"),
        ("mdy", "1/31/27 8:05 AM"),
        ("dmy", "Sunday, January 31st, 2027 8:05am"),
        ("dmy", "31-Jan-27 08:05"),
        ("dmy", "31.01.2027 08:05:00"),
        ("mdy", "1/31/2027 8:05"),
        ("mdy", "31 Jan 2027 08:05"),
    ],
)
def test_parse_values_parses_dates(format_name, text):
    assert list(map(str, parse_values(pa.array([text, "x"]), format_name).to_pylist())) == [
        "2027-01-31 08:05:00",
        "None",
    ]


def test_parse_values_converts_12_hour_clock():
    texts = pa.array(["1/2/2027 12:10 AM", "1/2/2027 12:10 PM", "1/2/2027 9:00 p.m."])
    assert [timestamp.hour for timestamp in parse_values(texts, "mdy").to_pylist()] == [0, 12, 21]
