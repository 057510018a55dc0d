"""Tests of `score` and `register_measures`."""

import subprocess
import sys

import pytest

import cobought
from support.baskets import create_basket_frame
from support.results import collect_rows, index_by_sides

pytestmark = pytest.mark.core

SCORE_PANDAS_FRAME_SCRIPT = """
import cobought, pandas, pyspark
counts = pandas.DataFrame({"n": [100], "n_antecedent": [4], "n_consequent": [16], "n_both": [4]})
print("cosine:", cobought.score(counts).cosine[0])
print("JVM gateway:", pyspark.SparkContext._gateway)
"""


@pytest.fixture(scope="module")
def scored_rules(spark):
    """Scored rows, keyed by the column `name`, which `score` must pass through."""
    counts = spark.createDataFrame(
        [("complete", 20, 7, 8, 2), ("zero_antecedent", 20, 0, 8, 0), ("null_n", None, 7, 8, 2)],
        "name string, n int, n_antecedent int, n_consequent int, n_both int",
    )
    return {rule["name"]: rule for rule in collect_rows(cobought.score(counts))}


def test_score_adds_measures_to_spark_frame(scored_rules):
    rule = scored_rules["complete"]
    assert rule["lift"] == pytest.approx(0.7143, abs=1e-4)  # (2 / 7) / (8 / 20)
    assert rule["cosine"] == pytest.approx(0.2673, abs=1e-4)  # 2 / sqrt(7 * 8)


def test_score_gives_null_when_antecedent_count_is_zero(scored_rules):
    rule = scored_rules["zero_antecedent"]
    assert rule["lift"] is None
    assert rule["significant"] is None


def test_score_computes_only_null_invariant_measures_when_n_is_null(scored_rules):
    rule = scored_rules["null_n"]
    assert rule["lift"] is None
    assert rule["cosine"] == scored_rules["complete"]["cosine"]


@pytest.mark.jvm
def test_score_of_mllib_model_matches_mine(spark):
    from pyspark.ml.fpm import FPGrowth

    baskets = create_basket_frame(spark, "abc*20, ab*3, c*9, d*18")
    model = FPGrowth(minSupport=0.1, minConfidence=0.6).fit(baskets)
    mined_rules = cobought.mine(baskets, min_support=0.1, min_confidence=0.6).rules

    # A model has no basket sizes, so `score` cannot compute `beyond_basket_size`.
    model_rules = index_by_sides(cobought.score(model).drop("beyond_basket_size"))
    assert model_rules == index_by_sides(mined_rules.drop("beyond_basket_size"))
    assert len(model_rules) == 9


def test_score_of_pandas_frame_starts_no_jvm():
    output = subprocess.check_output([sys.executable, "-c", SCORE_PANDAS_FRAME_SCRIPT], text=True)
    assert output.splitlines() == ["cosine: 0.5", "JVM gateway: None"]


def test_register_measures_defines_sql_functions_with_prefix(spark):
    function_names = cobought.register_measures(spark, "rule_")
    query = """
        select
            rule_kulczynski(100, 4, 16, 4) as kulczynski,
            rule_lift(100, 4, 16, 4) as lift,
            rule_lift(9, 0, 0, 0) as undefined_lift
    """
    assert "rule_kulczynski" in function_names
    assert collect_rows(spark.sql(query)) == [
        {"kulczynski": 0.625, "lift": 6.25, "undefined_lift": None}
    ]
