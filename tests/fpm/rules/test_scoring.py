"""The significance tests of mined rules, on local blocks."""

from itertools import combinations
from math import log

import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from cobought.fpm.rules.scoring import score_batch
from cobought.fpm.search.criteria import SearchCriteria
from support import reference_implementation as reference
from support.baskets import basket_lists, build_local_baskets, mine_locally

MIN_COUNT = 2
ALPHA = 0.05


def count_hypotheses(items, rule_length, max_consequent_length):
    """Count the possible rules of one length by enumeration. A pair's two rules are one test."""
    itemsets = list(combinations(items, rule_length))
    if rule_length == 2:
        return len(itemsets)
    return sum(
        len(consequent) < rule_length
        for itemset in itemsets
        for consequent in reference.iterate_subsets(itemset, max_consequent_length)
    )


@given(baskets=basket_lists, max_consequent_length=st.integers(1, 2))
def test_score_batch_gives_productivity_p_values_corrected_for_the_search_space(
    baskets, max_consequent_length
):
    criteria = SearchCriteria(min_count=MIN_COUNT, max_consequent_length=max_consequent_length)
    _, rules = mine_locally(build_local_baskets(baskets), criteria)
    assume(rules)
    scores = score_batch(pd.DataFrame(rules), ["log_p", "p_adjusted"], ALPHA)

    frequent_items = [item for (item,) in reference.find_itemsets(baskets, MIN_COUNT, 1)]
    for rule, score in zip(rules, scores.itertuples(), strict=True):
        expected_p = reference.compute_productivity_p_value(
            baskets, rule["antecedent"], rule["consequent"]
        )
        length = len(rule["antecedent"]) + len(rule["consequent"])
        hypothesis_count = count_hypotheses(frequent_items, length, max_consequent_length)
        alpha_fraction = 1 / (length * (length - 1))  # the documented weight of each length
        assert score.log_p == pytest.approx(log(expected_p), abs=1e-6)
        assert score.p_adjusted == pytest.approx(
            min(1, expected_p * hypothesis_count / alpha_fraction)
        )
