"""`build_best_seller_ranker` on local blocks."""

import pyarrow as pa
import pytest

from cobought.recommendation.best_sellers import build_best_seller_ranker
from support.baskets import build_local_baskets

ITEM_COUNTS = pa.table(
    {
        "store": ["north", "north", "north", "north", "south", "south"],
        "items": [["a"], ["b"], ["b"], ["d"], ["c"], ["a"]],
        "count": [3, 4, 4, None, 4, 2],  # the second row of b is a duplicate
    }
)


@pytest.mark.parametrize(
    ("segment_by", "store", "expected_items"),
    [
        (["store"], "north", ["b", "a", "d"]),
        (["store"], "south", ["c", "a"]),
        (["store"], "unknown", []),
        ([], "unknown", ["a", "b", "c", "d"]),  # the totals are 5, 4, 4 and 0
    ],
)
def test_best_seller_ranker_orders_by_count_and_then_by_item(segment_by, store, expected_items):
    ranker = build_best_seller_ranker(ITEM_COUNTS, segment_by, top_k=5)
    block = build_local_baskets([["z"]], store=[store]).blocks.collect()[-1]
    [selected] = ranker.select_top_items(block)
    assert ranker.vocabulary.items.take(selected.item_indices).to_pylist() == expected_items
