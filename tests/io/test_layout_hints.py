"""The same five baskets in the layouts of published data sets, and the options suggested for each."""

import json
import os
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import cobought
from support import reference_implementation as reference
from support.results import get_itemset_counts

pytestmark = pytest.mark.exhaustive

BASKETS = [
    ["tea", "milk", "bread"],
    ["tea", "milk"],
    ["bread"],
    ["tea", "milk", "jam"],
    ["bread", "jam"],
]
EXPECTED_ITEMSETS = reference.find_itemsets(BASKETS)
ITEMS = ["tea", "milk", "bread", "jam"]
LINES = pd.DataFrame(
    [(index + 1, item) for index, basket in enumerate(BASKETS) for item in basket],
    columns=["Invoice", "Product"],
)
ITEM_COLUMNS = pd.DataFrame(BASKETS, columns=["Item 1", "Item 2", "Item 3"])
ORDERS = [
    {
        "id": index,
        "tags": ["web"],
        "line_items": [{"sku_count": 1, "title": item} for item in basket],
    }
    for index, basket in enumerate(BASKETS)
]


def build_one_hot_frame(true_value, false_value):
    return pd.DataFrame(
        [
            {item: true_value if item in basket else false_value for item in ITEMS}
            for basket in BASKETS
        ]
    )


def make_text_writer(content):
    return lambda path: Path(path).write_text(content)


def make_csv_writer(frame, **options):
    return lambda path: frame.to_csv(path, **{"index": False} | options)


def write_workbook(path):
    with pd.ExcelWriter(path, engine="openpyxl") as workbook:
        LINES.to_excel(workbook, sheet_name="Sales", index=False, startrow=2)


def write_archive(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", LINES[:5].to_csv(index=False))
        archive.writestr("more/b.csv", LINES[5:].to_csv(index=False))
        archive.writestr("__MACOSX/._a.csv", "x")


JSON_DOCUMENTS = ("indented.json", "wrapped.json")
WRITER_BY_FILE_NAME = {
    "item-columns.csv": make_csv_writer(
        ITEM_COLUMNS.assign(Count=ITEM_COLUMNS.count(axis=1))[["Count", *ITEM_COLUMNS]]
    ),
    "pandas-item-columns.csv": make_csv_writer(pd.DataFrame(BASKETS)),
    "numbered.csv": make_csv_writer(ITEM_COLUMNS, header=False, index=True),
    "ragged.csv": make_text_writer("".join(",".join(basket) + "\n" for basket in BASKETS)),
    "truth.csv": make_csv_writer(
        build_one_hot_frame("TRUE", "FALSE").rename_axis("Id"), index=True
    ),
    "yes-no.csv": make_csv_writer(build_one_hot_frame("yes", "no")),
    "weka.csv": make_csv_writer(build_one_hot_frame("t", "?")),
    "no-header.csv": make_csv_writer(LINES, header=False),
    "long.csv": make_csv_writer(LINES.assign(Quantity=1, Country="UK")),
    "members.csv": make_csv_writer(
        pd.DataFrame(
            {
                "Member_number": LINES.Invoice % 2,
                "Date": "2027-01-0" + LINES.Invoice.astype(str),
                "itemDescription": LINES.Product,
            }
        )
    ),
    "lists.csv": make_csv_writer(pd.DataFrame({"id": range(5), "bought": map(",".join, BASKETS)})),
    "long.xlsx": write_workbook,
    "long.csv.zip": write_archive,
    "long.parquet": LINES.to_parquet,
    "arrays.json": make_text_writer(json.dumps(BASKETS, indent=1)),
    "arrays.jsonl": make_text_writer("\n".join(map(json.dumps, BASKETS))),
    "orders.jsonl": make_text_writer("\n".join(map(json.dumps, ORDERS))),
    "indented.json": make_text_writer(
        json.dumps([{"items": basket} for basket in BASKETS], indent=2)
    ),
    "wrapped.json": make_text_writer(json.dumps({"orders": ORDERS})),
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.jvm if name in JSON_DOCUMENTS else ())
        for name in WRITER_BY_FILE_NAME
    ],
)
def test_mine_reads_file_with_default_or_suggested_flags(cli, name):
    WRITER_BY_FILE_NAME[name](name)
    command = f"mine --input @{name} --min-count 1 --output @out"
    if not name.startswith(("arrays", "indented")):
        command += " " + cli(command, status=2).err.rpartition("Try: ")[2]
    assert "Read 5 baskets and 4 distinct items" in cli(command).out
    assert get_itemset_counts(pq.read_table("out/itemsets")) == EXPECTED_ITEMSETS


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("item-columns.csv", "--layout wide", '--items-col "Item *"'),
        ("item-columns.csv", "--layout ragged", "--items-col 'Item *'"),
        ("long.csv", "--layout ragged", "--basket-col Invoice --item-col Product"),
        ("numbered.csv", "--layout ragged", "--ignore-cols 1"),
        ("no-header.csv", "--basket-col 1 --item-col tea", "--no-header"),
        ("no-header.csv", "--basket-col 1 --item-col 2", "--no-header"),
        ("orders.jsonl", "--items-col line_items", "--items-col line_items.title"),
    ],
)
def test_mine_rejects_flags_that_contradict_layout(cli, name, flags, message):
    WRITER_BY_FILE_NAME[name](name)
    assert message in cli(f"mine --input @{name} {flags} --output @out", status=2).err
    assert not os.path.exists("out")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.arff", "@relation shop\n", "ARFF"),
        ("a.txt", "@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n1 2\n", "SPMF"),
        ("a.basket", "tea, milk=2\n", "Orange"),
    ],
)
def test_mine_names_unsupported_format(cli, name, content, message):
    Path(name).write_text(content)
    assert message in cli(f"mine --input @{name} --layout ragged --output @out", status=2).err


def test_mine_requires_sheet_when_several_match(cli):
    with pd.ExcelWriter("in.xlsx", engine="openpyxl") as workbook:
        for name, part in (("2026", LINES[:5]), ("2027", LINES[5:])):
            part.to_excel(workbook, sheet_name=name, index=False)
    command = (
        "mine --input @in.xlsx --basket-col invoice --item-col product --min-count 1 --output @out"
    )
    assert "2026, 2027. Set --sheet" in cli(command, status=2).err
    cli(f"{command} --sheet 2026,2027")
    assert get_itemset_counts(pq.read_table("out/itemsets")) == EXPECTED_ITEMSETS


def test_unknown_layout_error_lists_columns_of_table_without_rows(spark):
    with pytest.raises(cobought.CoboughtError, match="it has id, sku"):
        cobought.mine(spark.createDataFrame([], "id long, sku string"))
