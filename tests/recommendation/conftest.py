import pyarrow as pa
import pytest

from cobought.recommendation.best_sellers import build_best_seller_ranker
from cobought.recommendation.rankers import BestRuleRanker
from cobought.recommendation.recommender import Recommender
from support.rule_tables import build_rule_table


@pytest.fixture
def build_recommender():
    """Build from the rules a -> b and b -> a, and from best sellers in descending order."""
    rules = build_rule_table([(["a"], ["b"]), (["b"], ["a"])])
    rules = rules.append_column("confidence", [[1.0, 1.0]])

    def build(*, top_k, use_rules=True, best_sellers="", labels=None):
        rankers = []
        if use_rules:
            rankers.append(BestRuleRanker.from_rules(rules, (), top_k))
        if best_sellers:
            itemsets = [[item] for item in best_sellers]
            item_counts = pa.table({"items": itemsets, "count": range(len(itemsets), 0, -1)})
            rankers.append(build_best_seller_ranker(item_counts, (), top_k))
        return Recommender.from_rankers(rankers, rules, labels)

    return build
