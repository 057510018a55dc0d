"""Resolution of the column names that a user gave. No test here runs a Spark job."""

import pytest

from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.input_table import InputTable


@pytest.fixture(scope="module")
def frame(spark):
    return spark.sql("select 1 as Receipt, 2 as ` sku`, 3 as note, 4 as `note `")


def test_with_requested_names_renames_to_requested_spelling(frame):
    table = InputTable(frame).with_requested_names(
        {OPTION.basket_col: ["receipt"], OPTION.item_col: ["SKU", None]}
    )
    assert table.columns == ["receipt", "SKU", "note", "note "]


def test_with_requested_names_names_option_of_missing_column(frame):
    with pytest.raises(CoboughtError, match=r'no column "item" in the input .* Set item_col to'):
        InputTable(frame).with_requested_names({OPTION.item_col: ["item"]})


def test_with_requested_names_raises_for_ambiguous_name(frame):
    with pytest.raises(CoboughtError, match='two columns named "NOTE"'):
        InputTable(frame).with_requested_names({OPTION.item_col: ["NOTE"]})


def test_check_files_raises_only_for_conflict_in_used_column(frame):
    table = InputTable(frame, column_conflicts={"sku": "b.parquet lacks sku"})
    table.check_files(["Receipt"])
    with pytest.raises(CoboughtError, match="lacks sku"):
        table.check_files(["Receipt", "SKU"])
