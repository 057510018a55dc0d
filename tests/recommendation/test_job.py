"""`cobought.recommend`, through Spark."""

import pandas as pd
import pytest

import cobought
from support.baskets import create_basket_frame, parse_baskets
from support.mining import NO_THRESHOLDS
from support.results import collect_rows


@pytest.mark.core
def test_recommend_returns_each_item_once_with_its_best_rule(spark):
    baskets = create_basket_frame(spark, "ac*90, a*10, bcd*60, bd*10, b*30")
    mined = cobought.mine(baskets, **NO_THRESHOLDS | {"max_length": 2})
    cart = pd.DataFrame({"cart": ["x"], "items": [["a", "b"]]})
    result = cobought.recommend(mined, cart, basket_col="cart", rank_by="confidence", fill=False)

    recommendations = collect_rows(result.recommendations)
    column_names = ("cart", "rank", "item", "antecedent", "confidence")
    assert [[row[name] for name in column_names] for row in recommendations] == [
        ["x", 1, "c", ["a"], 0.9],
        ["x", 2, "d", ["b"], 0.7],
    ]
    # The lower bound of Wilson's 95% interval for 90 of 100.
    assert recommendations[0]["score"] == pytest.approx(0.8256, abs=1e-4)


@pytest.fixture(scope="module")
def mined_by_store(spark):
    baskets = pd.DataFrame(
        {
            "store": ["north"] * 30 + ["south"] * 30,
            "items": parse_baskets("ab*10, z*20, ac*10, z*20"),
            "id": range(60),
        }
    )
    return cobought.mine(baskets, segment_by="store")


@pytest.fixture(scope="module")
def carts():
    stores = ["north", "south", "new", "north"]
    return pd.DataFrame({"store": stores, "items": parse_baskets("a, a, a, ab"), "id": range(4)})


@pytest.fixture(scope="module")
def evaluated_result(mined_by_store, carts):
    return cobought.recommend(mined_by_store, carts, basket_col="id", top_k=1, evaluate=True)


def test_recommend_uses_the_rules_of_each_segment_and_then_best_sellers(evaluated_result):
    item_by_cart = {
        row["id"]: row["item"] for row in collect_rows(evaluated_result.recommendations)
    }
    assert item_by_cart == {0: "b", 1: "c", 2: "z", 3: "z"}


def test_recommend_records_the_hit_rates_of_rules_and_best_sellers(evaluated_result):
    evaluation = evaluated_result.record.details["evaluation"]
    assert evaluation["rules"]["hit_rate"] == 1
    assert evaluation["best_sellers"]["hit_rate"] == 0


def test_recommend_raises_without_basket_col(mined_by_store, carts):
    with pytest.raises(cobought.CoboughtError, match="Add basket_col"):
        cobought.recommend(mined_by_store, carts)
