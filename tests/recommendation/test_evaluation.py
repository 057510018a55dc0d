"""`evaluate_recommender` on local blocks, against worked examples."""

import pytest

from cobought.exceptions import CoboughtError
from cobought.recommendation.evaluation import evaluate_recommender
from support.baskets import build_local_baskets, parse_baskets


@pytest.fixture
def baskets():
    """Whichever item is hidden, the rules find it in the 10 "ab", and best sellers in the 5 "cd"."""
    return build_local_baskets(parse_baskets("ab*10, cd*5, a"), id=range(16))


def test_evaluate_recommender_computes_the_metrics_of_the_rules(baskets, build_recommender):
    evaluation = evaluate_recommender(baskets, build_recommender(top_k=1), baselines={})
    assert evaluation["rules"] == {
        "n_baskets": 15,
        "hit_rate": 10 / 15,
        "hit_rate_se": pytest.approx(0.12172, abs=1e-5),  # sqrt(2/3 * 1/3 / 15)
        "coverage": 10 / 15,
        "range_offered": 2 / 4,
    }


def test_evaluate_recommender_counts_best_sellers_as_hits_but_not_as_coverage(
    baskets, build_recommender
):
    recommender = build_recommender(top_k=1, best_sellers="cdz")
    metrics = evaluate_recommender(baskets, recommender, baselines={})["rules"]
    assert metrics["hit_rate"] == 1
    assert metrics["coverage"] == 10 / 15


def test_evaluate_recommender_counts_any_recommendation_as_coverage_of_a_baseline(
    baskets, build_recommender
):
    baselines = {"popular": build_recommender(top_k=1, use_rules=False, best_sellers="cdz")}
    metrics = evaluate_recommender(baskets, build_recommender(top_k=1), baselines)["popular"]
    assert metrics["hit_rate"] == 5 / 15
    assert metrics["coverage"] == 1


def test_evaluate_recommender_raises_when_no_basket_has_two_items(build_recommender):
    baskets = build_local_baskets(parse_baskets("a, b"), id=range(2))
    with pytest.raises(CoboughtError, match="needs baskets of two or more items"):
        evaluate_recommender(baskets, build_recommender(top_k=1), baselines={})
