"""Finding the target, and separating it from the features."""

import pyarrow as pa
import pytest

from cobought._execution.arrow import build_list_array
from cobought.classification.target import Target, get_labels
from cobought.exceptions import CoboughtError
from cobought.preprocessing.basket_block import ITEMS_COLUMN, pack_list_rows

DATASET_ITEMS = pa.array(["income=large", "income=small", "income_source=wage", "butter"])


def extract_labeled_rows(target, baskets):
    """Return the (items, label) of each row that `Target.extract_labels` keeps."""
    [block] = target.extract_labels([pack_list_rows(pa.table({ITEMS_COLUMN: baskets}))])
    features = build_list_array(block.item_codes, block.items).to_pylist()
    return list(zip(features, get_labels(block).tolist(), strict=True))


@pytest.mark.parametrize(
    ("item", "expected"), [("income=large", ("income=small",)), ("butter", ())]
)
def test_from_items_finds_other_values_of_attribute(item, expected):
    assert Target.from_items(item, DATASET_ITEMS).negative_items == expected


@pytest.mark.parametrize(
    ("item", "expected_hint"),
    [("income=huge", "income=large, income=small"), ("buter", 'Did you mean "butter"')],
)
def test_from_items_raises_with_hint_when_target_is_absent(item, expected_hint):
    with pytest.raises(CoboughtError, match=f"no row holds the target.*`target`.*{expected_hint}"):
        Target.from_items(item, DATASET_ITEMS)


def test_extract_labels_treats_absent_item_as_negative():
    rows = extract_labeled_rows(Target("butter"), [["jam", "butter"], ["tea"], []])
    assert rows == [(["jam"], True), (["tea"], False), ([], False)]


def test_extract_labels_drops_rows_without_value_of_attribute():
    target = Target("income=large", negative_items=("income=small",))
    rows = extract_labeled_rows(target, [["a", "income=large"], ["b"], ["income=small", "c"]])
    assert rows == [(["a"], True), (["c"], False)]
