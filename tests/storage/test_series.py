"""The series of a key, and the id of a run's source."""

import pytest

from cobought.storage.series import MatchCriterion, compute_source_id, get_series


@pytest.mark.parametrize(
    ("key", "other_key", "expected"),
    [
        ("2026-12-31", "2027-01-01", MatchCriterion.KEY),
        ("2026-12-31T23-59-59", "2027-01-01T00-00-00", MatchCriterion.KEY),
        ("20261231", "20270101", MatchCriterion.KEY),
        ("2026-12", "2027-01", MatchCriterion.KEY),
        ("2026-W52", "2027-W01", MatchCriterion.KEY),
        ("8", "11", MatchCriterion.KEY),
        ("store7-2026-12-31", "store7-2027-01-01", MatchCriterion.KEY),
        ("20270130-010203", "20270131-010207", MatchCriterion.SOURCE),
        ("202701300102", "202701310107", MatchCriterion.SOURCE),
        ("2027-01-31_000007", "2027-01-31_000012", MatchCriterion.SOURCE),
        ("store2001-01", "store2002-01", MatchCriterion.SOURCE),
        ("v8", "v11", MatchCriterion.SOURCE),
        ("store7-run1", "store7-run2", MatchCriterion.SOURCE),
        ("store7", "store12", MatchCriterion.NEVER),
        ("store7-2027-02-01", "store12-2027-01-31", None),
        ("2027-01-31-7", "2027-01-31-12", None),
        ("2027-01-31_north", "2027-02-01_south", None),
        ("20260131", "2027-01-08T09-00-00", None),
        ("20260131", "9", None),
        ("test", "2027-01-01", None),
    ],
)
def test_get_series_returns_criterion_for_matching_keys(key, other_key, expected):
    """An `expected` of None means that the keys are of different series."""
    series = get_series(key)
    criterion = series.criterion if series == get_series(other_key) else None
    assert criterion == expected


@pytest.mark.parametrize(
    ("changed_options", "is_same_source"),
    [
        ({"where": "store = 7 and day = '2027-02-01'"}, True),
        ({"input": "./sales.xlsx"}, True),
        ({"where": "store = 12 and day = '2027-01-31'"}, False),
        ({"input": "other/sales.xlsx"}, False),
        ({"sheet": ("b",)}, False),
    ],
)
def test_compute_source_id_ignores_only_dates(changed_options, is_same_source):
    options = {"input": "sales.xlsx", "sheet": ("a",), "where": "store = 7 and day = '2027-01-31'"}
    assert (
        compute_source_id(options) == compute_source_id(options | changed_options)
    ) == is_same_source
