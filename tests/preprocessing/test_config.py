"""Tests that the stored form of the configuration does not change."""

import json

from pydantic import TypeAdapter

from cobought.preprocessing.config import ColumnEncoding, LayoutConfig, PreprocessingConfig

STORED_CONFIG = {
    "layout": {
        "kind": "wide",
        "basket_cols": ["id"],
        "item_col": "sku",
        "items_col": "skus",
        "item_separator": ";",
        "ignore_cols": ["note"],
    },
    "cuts": {"age": ["number", [30.0]]},
    "fold_case": True,
    "excluded": ["bag"],
    "levels": True,
    "max_basket_size": 9,
    "customer_col": "household",
}
CONFIG = PreprocessingConfig(
    layout=LayoutConfig(
        name="wide",
        basket_cols=("id",),
        item_col="sku",
        items_col="skus",
        item_separator=";",
        ignore_cols=("note",),
    ),
    encodings={"age": ColumnEncoding("number", [30.0])},
    fold_case=True,
    excluded_items=("bag",),
    has_levels=True,
    max_basket_size=9,
    customer_col="household",
)


def test_config_is_written_under_stored_keys():
    assert (
        json.loads(TypeAdapter(PreprocessingConfig).dump_json(CONFIG, by_alias=True))
        == STORED_CONFIG
    )


def test_config_is_read_from_stored_keys():
    assert TypeAdapter(PreprocessingConfig).validate_python(STORED_CONFIG) == CONFIG
