import pandas as pd

import cobought
from cobought.stats.columns import COLUMN_GROUPS
from cobought.stats.measures import MEASURES

COUNTS = {"n": 100, "n_antecedent": 10, "n_consequent": 10, "n_both": 9}


def test_score_leaves_unrequested_columns_null():
    rule = cobought.score(pd.DataFrame([COUNTS]), measures=["lift"]).iloc[0]
    assert [name for name in MEASURES if pd.notna(rule[name])] == ["support", "confidence", "lift"]
    assert rule[[*COLUMN_GROUPS["intervals"], *COLUMN_GROUPS["significance"]]].isna().all()


def test_score_computes_log_p_only_for_pairs_without_generalization_counts():
    rules = pd.DataFrame({"antecedent": [["a"], ["a", "b"]], **COUNTS}, index=[7, 3])
    log_p = cobought.score(rules).log_p
    assert log_p[7] < -20
    assert pd.isna(log_p[3])


def test_score_leaves_significant_null_without_search_space():
    rules = pd.DataFrame({"antecedent": [["a"], ["a", "b"]], **COUNTS})
    assert cobought.score(rules).significant.isna().all()
