"""SQL on string columns. The session has ANSI mode off, so Spark's own casts would be silent."""

from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import cobought
from cobought.io.expressions import filter_rows, split_condition
from cobought.io.text.values import ValueFormat
from support.results import get_itemset_counts

STRING_COLUMNS = {
    "id": ["a", "b", "c"],
    "day": ["25.01.2026", "15.01.2027", "NA"],
    "odd": ["25.01.2026", "15.01.2027", "unknown"],
    "at": ["3/15/2026 9:00 AM", "1/15/2027 9:00 AM", "1/15/2027 9:00 PM"],
    "ver": ["1.10", "1.1", "2"],
    "code": ["12", "-3", "007"],
    "q": ["0.5", "0", "10"],
    "price": ["$2.50", "1,200.00", "(1)"],
    "cost": ["2.5", "#DIV/0!", "3"],
    "paid": ["Yes", "no", "TRUE"],
}


@pytest.fixture(scope="module")
def frame(spark):
    return spark.createDataFrame(pd.DataFrame(STRING_COLUMNS)).coalesce(1)


@pytest.mark.parametrize(
    ("condition", "expected_ids"),
    [
        ("day >= '2027-01-01'", "b"),
        ("'2027-01-01' <= trim(day)", "b"),
        ("at >= '2027-01-01'", "bc"),
        ("at between date'2027-01-15' and '2027-01-15 12:00'", "b"),
        ("year(at) = 2026 or hour(at) > 12", "ac"),
        ("day > date_sub('2027-01-31', 28) and day like '15.%'", "b"),
        ("day not like '15.01%'", "ac"),
        ("day is null", "c"),
        ("nullif(odd, 'unknown') >= '2027-01-01'", "b"),
        ("trim(ver) = '1.10'", "a"),
        ("'1.10' = ver", "a"),
        ("ver = 1.1", "ab"),
        (r"code regexp '^\\d+$'", "ac"),
        ("code in (7, 12)", "ac"),
        ("q > 0", "ac"),
        ("coalesce(q, 0) * 2 >= '1'", "ac"),
        ("q > ver", "c"),
        ("price < 1000", "ac"),
        ("paid and not id = 'c'", "a"),
    ],
)
def test_filter_rows_compares_parsed_values_and_returns_original_strings(
    frame, condition, expected_ids
):
    filtered, _ = filter_rows(frame, condition, ValueFormat())
    rows = [row.asDict() for row in sorted(filtered.collect())]
    all_rows = pd.DataFrame(STRING_COLUMNS).to_dict("records")
    assert rows == [row for row in all_rows if row["id"] in expected_ids]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("odd >= '2027-01-01'", '"odd".*"unknown"'),
        ("cost < 1000", '"cost".*"#DIV/0!"'),
        ("abs(cost) = 3", '"cost".*"#DIV/0!"'),
        ("day >= '15.01.2027'", "Write it as '2027-01-31'"),
    ],
)
def test_filter_rows_raises_for_unparsable_operand(frame, condition, message):
    with pytest.raises(cobought.CoboughtError, match=message):
        filter_rows(frame, condition, ValueFormat())


@pytest.mark.core
def test_where_applies_first_line_values_to_whole_basket(cli):
    Path("in.csv").write_text(
        "order,status,item,price\n-,,-,$\n1,paid,tea,1\n1,,milk,2\n2,refunded,jam,3\n2,,tea,4\n"
    )
    summary = cli(
        "mine --input @in.csv --basket-col order --item-col item --where \"status = 'paid' and price < 9.5\" --min-count 1 --output @out"
    ).out
    assert get_itemset_counts(pq.read_table("out/itemsets")) == {
        ("tea",): 1,
        ("milk",): 1,
        ("milk", "tea"): 1,
    }
    assert "first line only, copied to its other lines: status" in summary


def test_filter_rows_error_names_option_as_python_keyword(frame):
    with pytest.raises(cobought.CoboughtError, match=r"^`where` takes '15\.01\.2027' as a date"):
        filter_rows(frame, "day >= '15.01.2027'", ValueFormat())


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("day > 1", ("day > 1", None)),
        ("Day > 1 and price < 5", ("Day > 1", "price < 5")),
        ("day > 1 or price < 5", (None, "day > 1 or price < 5")),
        ("day > price", (None, "day > price")),
    ],
)
def test_split_condition_separates_conjuncts_on_given_columns(condition, expected):
    assert split_condition(condition, ["day"]) == expected
