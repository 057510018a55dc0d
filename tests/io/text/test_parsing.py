"""Decoding and parsing of text files as spreadsheets and exports write them, without Spark."""

import gzip

import pytest

from cobought.exceptions import CoboughtError
from cobought.io.column_names import BLANK_COLUMN
from cobought.io.input_files import InputFile
from cobought.io.text import decoding, parsing

CLEAN_CSV = 'receipt,item,qty\n007,crème brûlée,1\n007,"7"" pizza, large",2\n8,NA,1\n8,#1,3\n'
EXPECTED_ROWS = [("007", "crème brûlée"), ("007", '7" pizza, large'), ("8", "NA"), ("8", "#1")]


def with_delimiter(delimiter):
    return CLEAN_CSV.replace(",", delimiter).replace(f"pizza{delimiter}", "pizza,")


CSV_VARIANTS = {
    "clean": CLEAN_CSV.encode(),
    "semicolons": with_delimiter(";").encode(),
    "tabs": with_delimiter("\t").encode(),
    "space after separators": with_delimiter(", ").encode(),
    "byte-order mark": CLEAN_CSV.encode("utf-8-sig"),
    "cp1252": CLEAN_CSV.encode("cp1252"),
    "utf-16": with_delimiter("\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN_CSV).encode("utf-16-be"),
    "windows line ends": CLEAN_CSV.replace("\n", "\r\n").encode(),
    "old mac line ends": CLEAN_CSV.replace("\n", "\r").encode(),
    "mixed line ends": CLEAN_CSV.replace("\n", "\r\n", 2).encode(),
    "no last line end": CLEAN_CSV.rstrip().encode(),
    "empty rows": (CLEAN_CSV.replace("\n8,NA", "\n\n   \n8,NA") + ",,\n,,\n").encode(),
    "title": ("Sales, by till\nExported: 2027-01-02\n\n" + CLEAN_CSV).encode(),
    "excel separator line": ("sep=;\n" + with_delimiter(";")).encode(),
    "header case and padding": CLEAN_CSV.replace("receipt,item", " RECEIPT ,Item ").encode(),
    "trailing empty column": CLEAN_CSV.replace("\n", ",\n").encode(),
    "padded values": CLEAN_CSV.replace("8,NA", " 8 ,NA\0\xa0").encode(),
    "separate accents": CLEAN_CSV.replace("è", "e\u0300").encode(),
    "row of units": CLEAN_CSV.replace("qty\n", "qty\n-,,(pcs)\n").encode(),
    "units of money": CLEAN_CSV.replace("qty\n", "qty\n-,,$\n").encode(),
    "two files joined": CLEAN_CSV.replace("8,NA", "receipt,item,qty\n8,NA").encode(),
    "totals row": (CLEAN_CSV + "Total,,7\n").encode(),
}


def open_text_file(data, path="sales.csv", **settings):
    return next(
        decoding.open_text_sources(
            InputFile(path, len(data), data), decoding.TextFormat(**settings)
        )
    )


def read_rows(data, path="sales.csv", **settings):
    names = ("receipt", "item")
    tables = parsing.read_table(
        open_text_file(data, path, **settings), decoding.TextFormat(expected_columns=names), names
    )
    rows = [row for table in tables for row in table.to_pylist()]
    return [(row["receipt"], row["item"]) for row in rows if not row[BLANK_COLUMN]]


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_read_table_gives_same_rows_for_each_csv_variant(variant):
    assert read_rows(CSV_VARIANTS[variant]) == EXPECTED_ROWS


@pytest.mark.parametrize("item", ["Соль", "豆腐", "\x1b[31mred\x1b[0m", "a\nb", "№ 3 ✅", "é"])
def test_read_table_preserves_unusual_characters(item):
    assert read_rows(f'receipt,item\n1,"{item}"\n'.encode()) == [("1", item)]


def test_read_table_decodes_cp1252_byte_late_in_file():
    assert read_rows(b"receipt,item\n" + b"1,milk\n" * 100_000 + b"2,caf\xe9\n")[-1] == (
        "2",
        "café",
    )


def test_read_table_decompresses_gzip():
    assert read_rows(gzip.compress(CLEAN_CSV.encode()), "SALES.CSV.GZ") == EXPECTED_ROWS


def test_read_table_uses_explicit_delimiter_and_encoding():
    assert read_rows(
        "receipt:item\n1:соль\n".encode("cp1251"), delimiter=":", encoding="cp1251"
    ) == [("1", "соль")]


@pytest.mark.parametrize(
    ("data", "path", "message"),
    [
        (b"receipt,item\n1,a\n2,b,c\n", "x.csv", "row 3 of x.csv has more fields"),
        (b'receipt,item\n1,"a\n2,b\n', "x.csv", "unclosed quote"),
        (b"receipt,item\n1,caf\xc3\xa9\n2,caf\xe9\n", "x.csv", "mixes UTF-8"),
        (b"a,,c\n1,2,3\n", "x.csv", "whether row 1 or 2"),
        (b"receipt,sku\n1,a\n", "x.csv", "lacks the columns item"),
        (b"receipt,item\n1,\x81\x8d\n", "x.csv", "add encoding="),
        (gzip.compress(CLEAN_CSV.encode(), mtime=0)[:-12], "x.csv.gz", "cannot read x.csv.gz"),
    ],
)
def test_read_table_raises_for_malformed_file(data, path, message):
    with pytest.raises(CoboughtError, match=message):
        read_rows(data, path)


def test_read_table_limits_only_compressed_size_of_remote_file(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_IN_MEMORY_BYTES", 1000)
    data = b"receipt,item\n" + b"1,tea\n" * 1000
    assert len(read_rows(gzip.compress(data), "x.csv.gz")) == 1000
    with pytest.raises(CoboughtError, match="limit for a text file in remote storage"):
        read_rows(data)


def test_read_ragged_marks_excel_delimiter_hint_as_blank():
    file = open_text_file(b"sep=;\na;b\n")
    assert next(parsing.read_ragged(file, ()))[BLANK_COLUMN].to_pylist() == [True, False]


def test_read_ragged_drops_padding_and_ignored_positions():
    file = open_text_file(b'1;a;;\n2;"b;c"; d ;e\n\n3\n')
    table = next(parsing.read_ragged(file, (0,)))
    assert table["items"].to_pylist() == [["a"], ["b;c", "d", "e"], [], []]
    assert table[BLANK_COLUMN].to_pylist() == [False, False, True, False]


def test_read_table_skips_totals_row_without_gaps():
    assert read_rows(b"receipt,item,price\n1,7,2.5\nTotal,7,2.5\n") == [("1", "7")]


def test_read_table_normalizes_no_break_spaces_and_full_width_digits():
    data = "receipt,item\n\uff11\uff12,green\u00a0tea\n".encode()
    assert read_rows(data) == [("12", "green tea")]


def test_read_table_keeps_product_named_total():
    assert read_rows(b"item,receipt,coupon\ntea,1,\nTotal,2,\n") == [("1", "tea"), ("2", "Total")]


@pytest.mark.parametrize(
    ("encoding", "items"),
    [("cp1251", ["молоко", "хлеб", "чай"]), ("gbk", ["牛奶", "面包", "果酱"])],
)
def test_read_table_requires_explicit_legacy_encoding(encoding, items):
    data = ("receipt,item\n" + "".join(f"1,{item}\n" for item in items * 2)).encode(encoding)
    with pytest.raises(CoboughtError, match=r'holds "\w+".*add encoding='):
        read_rows(data)
    assert read_rows(data, encoding=encoding)[0] == ("1", items[0])
