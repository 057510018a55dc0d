"""`cobought.predict`, through Spark."""

import numpy as np
import pandas as pd
import pytest

import cobought
from support.baskets import create_basket_frame
from support.results import collect_rows

ROW_COUNT = 3000
MISSING_TARGET_COUNT = 200


@pytest.fixture(scope="module")
def people():
    """Income depends on age alone. The best possible accuracy is 0.85."""
    generator = np.random.default_rng(0)
    ages = generator.integers(20, 70, ROW_COUNT)
    cities = generator.choice(list("pqr"), ROW_COUNT)
    has_large_income = generator.random(ROW_COUNT) < np.where(ages >= 45, 0.8, 0.1)
    incomes = np.where(has_large_income, "large", "small")
    frame = pd.DataFrame({"id": range(ROW_COUNT), "age": ages, "city": cities, "income": incomes})
    frame.loc[frame["id"] < MISSING_TARGET_COUNT, "income"] = None
    return frame


@pytest.fixture(scope="module")
def fitted(spark, people):
    return cobought.predict(people, layout="wide", basket_col="id", target="income=large")


@pytest.fixture
def new_people():
    return pd.DataFrame({"id": [1, 2], "age": [25, 65], "city": ["p", "unseen"]})


@pytest.mark.jvm
def test_predict_fits_rules_on_the_informative_column_only(fitted):
    conditions = [item for rule in collect_rows(fitted.rule_list) for item in rule["antecedent"]]
    assert conditions
    assert all(item.startswith("age") for item in conditions)  # neither city nor income


@pytest.mark.jvm
def test_predict_drops_rows_with_a_missing_target(fitted):
    assert fitted.record.dropped["missing target"] == MISSING_TARGET_COUNT


@pytest.mark.jvm
def test_predict_evaluates_rules_and_baselines_on_the_same_rows(fitted):
    evaluations = {row["model"]: row for row in collect_rows(fitted.evaluations)}
    assert list(evaluations) == ["base_rate", "rules", "logistic", "cart"]
    assert len({row["n_test"] for row in evaluations.values()}) == 1
    assert evaluations["base_rate"]["accuracy"] < 0.62
    for model_name in ("rules", "logistic", "cart"):
        assert 0.78 < evaluations[model_name]["accuracy"] < 0.9


@pytest.mark.jvm
def test_predict_summary_names_the_target(fitted):
    assert "Rule list for income=large" in fitted.summary()


@pytest.mark.jvm
def test_predict_applies_a_fitted_rule_list(fitted, new_people):
    result = cobought.predict(new_people, rules=fitted, basket_col="id")
    assert [row["prediction"] for row in collect_rows(result.predictions)] == [False, True]


@pytest.mark.jvm
def test_predict_lowers_the_threshold_for_a_high_cost_false_negative(fitted, new_people):
    result = cobought.predict(new_people, rules=fitted, cost_false_negative=50)
    predictions = [(row["age"], row["prediction"]) for row in collect_rows(result.predictions)]
    assert predictions == [(25, True), (65, True)]


def test_predict_raises_when_no_row_has_the_target(spark, people):
    with pytest.raises(cobought.CoboughtError, match=r"no row .*income=large, income=small"):
        cobought.predict(people, layout="wide", target="income=huge")


def test_predict_raises_when_the_target_is_constant(spark):
    with pytest.raises(cobought.CoboughtError, match="same in every training row"):
        cobought.predict(create_basket_frame(spark, "ab*30, a*30"), target="a")
