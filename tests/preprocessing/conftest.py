"""Fixtures that build basket datasets without Spark."""

import pyarrow as pa
import pytest

from cobought._execution.caching import CacheScope
from cobought._execution.local_dataset import LocalBlockDataset
from cobought.preprocessing.basket_block import ITEMS_COLUMN, pack_list_rows
from cobought.preprocessing.cleaning import ItemCleaner
from cobought.preprocessing.dataset_statistics import compute_dataset_statistics


@pytest.fixture(scope="session")
def build_dataset():
    """A function that spreads baskets over three blocks, in two of three partitions."""

    def build_local_dataset(baskets, attributes=None, segment_by=(), core_count=3):
        items = pa.array(baskets, pa.list_(pa.string()))
        table = pa.table({ITEMS_COLUMN: items, **(attributes or {})})
        partitions = [
            [pack_list_rows(table[:1]), pack_list_rows(table[1:3])],
            [],
            [pack_list_rows(table[3:])],
        ]
        blocks = LocalBlockDataset(partitions, core_count).map(ItemCleaner())
        return compute_dataset_statistics(blocks, segment_by, "the test input", CacheScope())

    return build_local_dataset
