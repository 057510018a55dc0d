"""Tests that an item table's labels and ids reach recommendations and exports from the command."""

import csv
import shlex

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from cobought.cli.main import main
from support.product_sales import ASSOCIATED_SKUS, ITEM_TABLE, generate_sales_lines

LINES = generate_sales_lines()
FORMULA_SKU, TEA_SKU = ASSOCIATED_SKUS
UNKNOWN_SKU = 7
KNOWN_ITEM_RECEIPT = 1
UNKNOWN_ITEM_RECEIPT = 2
FORMULA_CELL_TYPE = "f"


def run_command(command_line):
    """Run a command from a module-scoped fixture, which cannot use the fixture `cli`."""
    assert main(shlex.split(command_line)) == 0


def format_input_flags(directory, item_table_name="products.parquet"):
    return f"--input {directory}/sales.parquet --basket-col receipt --item-col sku --item-table {directory}/{item_table_name}"


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("input")
    LINES.to_parquet(directory / "sales.parquet")
    ITEM_TABLE.to_parquet(directory / "products.parquet")
    ITEM_TABLE.to_csv(directory / "products.csv", index=False)
    carts = pd.DataFrame(
        {"receipt": [KNOWN_ITEM_RECEIPT, UNKNOWN_ITEM_RECEIPT], "sku": [FORMULA_SKU, UNKNOWN_SKU]}
    )
    carts.to_parquet(directory / "carts.parquet")
    return directory


@pytest.fixture(scope="module")
def pairs_directory(spark, input_directory, tmp_path_factory):
    """An output directory with one `pairs` run."""
    directory = tmp_path_factory.mktemp("pairs") / "out"
    run_command(f"pairs {format_input_flags(input_directory, 'products.csv')} --output {directory}")
    return directory


@pytest.fixture(scope="module")
def recommendations(input_directory, pairs_directory):
    """Two recommendations for each cart, indexed by receipt and rank."""
    run_command(
        f"recommend --rules {pairs_directory} --input {input_directory}/carts.parquet --top-k 2 --output {pairs_directory} --run carts"
    )
    table = pq.read_table(pairs_directory / "recommendations" / "run=carts")
    return table.to_pandas().set_index(["receipt", "rank"]).sort_index()


def test_recommend_from_pairs_gives_reason_with_item_label(recommendations):
    best_recommendation = recommendations.loc[(KNOWN_ITEM_RECEIPT, 1)]
    assert best_recommendation["item"] == TEA_SKU
    assert best_recommendation["reason"] == "bought with =1+1"
    assert not best_recommendation["best_seller"]


def test_recommend_from_pairs_gives_best_sellers_when_no_pair_matches(recommendations):
    basket_counts = LINES.drop_duplicates(["receipt", "sku"])["sku"].value_counts()
    cart_recommendations = recommendations.loc[UNKNOWN_ITEM_RECEIPT]
    assert list(cart_recommendations["item"]) == list(basket_counts.index[:2])
    assert cart_recommendations["best_seller"].all()


def test_recommend_from_pairs_evaluates_and_exports_labels(cli, input_directory, pairs_directory):
    outcome = cli(
        f"recommend --rules {pairs_directory} --input {input_directory}/sales.parquet --evaluate --output {pairs_directory} --export @recommendations.csv"
    )
    assert "item coverage" in outcome.out
    assert "label" in pd.read_csv("recommendations.csv").columns


@pytest.mark.core
def test_pairs_exports_labels_and_long_ids_to_workbook_as_text(cli, input_directory):
    cli(f"pairs {format_input_flags(input_directory)} --output @out --export @pairs.xlsx")

    header, *data_rows = openpyxl.load_workbook("pairs.xlsx")["pairs"].iter_rows()
    best_pair = {name.value: cell.value for name, cell in zip(header, data_rows[0], strict=True)}
    assert len(data_rows) == 15  # C(6, 2)
    assert best_pair["rank"] == 1
    assert best_pair["label_a"] == "=1+1"
    assert best_pair["item_a"] == str(FORMULA_SKU)
    assert FORMULA_CELL_TYPE not in {cell.data_type for row in data_rows for cell in row}


@pytest.mark.core
def test_mine_exports_best_rules_to_csv_up_to_row_limit(cli, input_directory, monkeypatch):
    monkeypatch.setattr("cobought.reporting.export.MAX_ROWS", 4)
    outcome = cli(f"mine {format_input_flags(input_directory)} --output @out --export @rules.csv")

    with open("rules.csv", encoding="utf-8-sig") as file:
        rules = list(csv.DictReader(file))
    assert "the first 4 of the" in outcome.out
    assert len(rules) == 4
    assert {rule["antecedent"] for rule in rules[:2]} == {"'=1+1", f"tea #{TEA_SKU}"}


@pytest.mark.core
def test_mine_rejects_unsupported_export_extension(cli, input_directory):
    input_flags = format_input_flags(input_directory)
    outcome = cli(f"mine {input_flags} --output @out --export @rules.txt", status=2)
    assert ".csv or .xlsx" in outcome.err
