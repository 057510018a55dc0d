"""The splits of a large text file together give the same rows as the whole file."""

import csv
import io
import random
from itertools import chain

import pytest

import cobought
from cobought.exceptions import CoboughtError
from cobought.io.column_names import BLANK_COLUMN
from cobought.io.input_files import InputFile
from cobought.io.text import decoding, parsing, splitting

COLUMN_NAMES = ("receipt", "item")
TEXT_FORMAT = decoding.TextFormat(delimiter=",", expected_columns=COLUMN_NAMES)
CELLS = [
    "tea",
    "café",
    '7" pizza',
    "a,b",
    "two\nlines",
    "x\n1,fake\n2,rows",
    'say\n"hi", ok',
    "Total",
]


@pytest.fixture(autouse=True)
def use_small_window(monkeypatch):
    monkeypatch.setattr(splitting, "WINDOW_BYTES", 200)


def split_file(path, has_line_ids=False):
    file = InputFile(str(path), path.stat().st_size, None)
    splits_by_path = dict(
        splitting.split_files(iter([file]), TEXT_FORMAT, split_bytes=150, has_line_ids=has_line_ids)
    )
    return [file._replace(split=split) for split in splits_by_path.get(file.path, [None])]


def read_rows(files):
    sources = (source for file in files for source in decoding.open_text_sources(file, TEXT_FORMAT))
    tables = (
        table
        for source in sources
        for table in parsing.read_table(source, TEXT_FORMAT, COLUMN_NAMES)
    )
    rows = [row for table in tables for row in table.to_pylist()]
    return [[row["receipt"], row["item"]] for row in rows if not row[BLANK_COLUMN]]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    ("encoding", "line_ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n")]
)
def test_split_files_starts_splits_at_rows_despite_quoted_line_breaks(
    tmp_path, quoting, encoding, line_ending
):
    rng = random.Random(quoting)
    rows = [[str(index), rng.choice(CELLS)] for index in range(1500)]
    writer = csv.writer(buffer := io.StringIO(), quoting=quoting, lineterminator=line_ending)
    writer.writerows([["Sales"], COLUMN_NAMES, *rows, ["Total", ""]])
    (path := tmp_path / "sales.csv").write_bytes(buffer.getvalue().encode(encoding))
    assert len(split_file(path)) > 50
    assert read_rows(split_file(path)) == rows


@pytest.mark.parametrize(("encoding", "line_ending"), [("utf-16", "\n"), ("ascii", "\r")])
def test_split_files_handles_bare_quotes_long_rows_and_other_line_endings(
    tmp_path, encoding, line_ending
):
    rows = [
        [str(index), 'pizza 7"' + ("x" * 700 if index % 50 == 9 else "")] for index in range(300)
    ]
    content = line_ending.join(map(",".join, [COLUMN_NAMES, *rows]))
    (path := tmp_path / "sales.csv").write_bytes(content.encode(encoding))
    assert read_rows(split_file(path)) == rows


def test_split_files_keeps_cells_that_start_and_end_with_line_break(tmp_path):
    content = "receipt,item\n" + "".join(f'{index},"\nmilk {index}\n"\n' for index in range(500))
    (path := tmp_path / "scraped.csv").write_text(content)
    assert len(split_file(path)) > 20
    assert read_rows(split_file(path)) == [[str(index), f"milk {index}"] for index in range(500)]


@pytest.mark.parametrize("line_ending", ["\n", "\r", "\r\n"])
def test_read_ragged_numbers_rows_consecutively_across_splits(tmp_path, line_ending):
    rows = ['tea,"two\nlines"' if index % 40 == 7 else "tea,jam" for index in range(600)]
    (path := tmp_path / "carts.csv").write_bytes(line_ending.join(rows).encode())
    files = split_file(path, has_line_ids=True)
    sources = (source for file in files for source in decoding.open_text_sources(file, TEXT_FORMAT))
    lines = [
        table["line"].to_pylist() for source in sources for table in parsing.read_ragged(source, [])
    ]
    assert len(files) > 20
    assert list(chain(*lines)) == list(range(1, 601))


def test_read_table_reports_row_number_in_whole_file(tmp_path):
    (path := tmp_path / "x.csv").write_text("receipt,item\n" + "1,a\n" * 500 + "2,b,c\n" * 99)
    with pytest.raises(CoboughtError, match="row 502 of"):
        read_rows(split_file(path))


def test_read_table_raises_when_split_ends_inside_quoted_cell(tmp_path):
    (path := tmp_path / "x.csv").write_text('receipt,item\n1,"' + "2,a\n" * 500 + '"\n')
    with pytest.raises(CoboughtError, match="unclosed quote"):
        read_rows(split_file(path))


def test_mine_counts_each_split_once(cli, spark, tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "SPLIT_BYTES", 300_000)
    lines = "".join(f"{index},tea\n{index},{index % 2}\n" for index in range(120_000))
    (tmp_path / "sales.csv").write_text("receipt,item\n" + lines)
    cli("mine --input @sales.csv --basket-col receipt --item-col item --output @out")
    itemsets = cobought.read(spark, tmp_path / "out").itemsets.collect()
    # tea is in every basket; "0", "1" and their pairs with tea are each in half.
    assert sorted(row["count"] for row in itemsets) == [60_000] * 4 + [120_000]
