"""`Recommender` on local blocks."""

import pyarrow as pa
import pytest

from cobought.recommendation import recommender as recommender_module
from support.baskets import build_local_baskets, parse_baskets


def recommend_locally(recommender, basket_text, column_names):
    baskets = parse_baskets(basket_text)
    blocks = build_local_baskets(baskets, id=range(len(baskets))).blocks
    table = pa.concat_tables(blocks.map(recommender.build_tables).collect())
    return [[row[name] for name in column_names] for row in table.to_pylist()]


@pytest.mark.parametrize("max_per_block", [1, 1000])
def test_build_tables_completes_each_list_with_other_best_sellers(
    build_recommender, monkeypatch, max_per_block
):
    monkeypatch.setattr(recommender_module, "MAX_RECOMMENDATIONS_PER_BLOCK", max_per_block)
    recommender = build_recommender(top_k=2, best_sellers="bcd")
    assert recommend_locally(recommender, "a, b, c", ["id", "rank", "item", "best_seller"]) == [
        [0, 1, "b", False],
        [0, 2, "c", True],  # b is not repeated as a best seller
        [1, 1, "a", False],
        [1, 2, "c", True],
        [2, 1, "b", True],
        [2, 2, "d", True],
    ]


def test_build_tables_names_items_by_label_in_the_reason(build_recommender):
    labels = pa.table({"item": ["a"], "label": ["apple"]})
    recommender = build_recommender(top_k=1, best_sellers="d", labels=labels)
    assert recommend_locally(recommender, "a, b, c", ["antecedent", "reason"]) == [
        [["a"], "bought with apple"],
        [["b"], "bought with b"],
        [[], "best seller"],
    ]
