"""`cobought.validate`, and the validation of a holdout, through Spark."""

import numpy as np
import pandas as pd
import pytest

import cobought
from support.baskets import create_basket_frame, parse_baskets
from support.results import index_by_sides

A_TO_B = (("a",), ("b",))
C_TO_D = (("c",), ("d",))


@pytest.mark.core
def test_validate_rejects_a_confounded_rule_only_with_control_for(spark):
    # Within each store, a and b are independent.
    baskets_by_store = {1: "ab*64, a*16, b*16, z*4", 2: "ab*4, a*16, b*16, z*64"}
    baskets = pd.DataFrame(
        [
            (store, basket)
            for store, text in baskets_by_store.items()
            for basket in parse_baskets(text)
        ],
        columns=["store", "items"],
    )
    mined = cobought.mine(baskets)
    mined_rule = index_by_sides(mined.rules)[A_TO_B]
    assert mined_rule["significant"]
    assert mined_rule["lift"] == pytest.approx(1.36)
    assert np.exp(mined_rule["log_p"]) == pytest.approx(2.9e-7, rel=0.02)

    pooled = cobought.validate(mined, baskets)
    assert index_by_sides(pooled.validations)[A_TO_B]["confirmed"]

    stratified = cobought.validate(mined.rules, baskets, control_for="store")
    stratified_rule = index_by_sides(stratified.validations)[A_TO_B]
    assert stratified_rule["confirmed"] is False
    assert stratified_rule["mh_odds_ratio"] == pytest.approx(1)


@pytest.fixture(scope="module")
def mined(spark):
    return cobought.mine(create_basket_frame(spark, "ab*9, cd*6, e*5"))


@pytest.fixture
def later_baskets(spark):
    return create_basket_frame(spark, "ab*20, z*20")


def test_validate_returns_each_kept_rule_even_if_its_items_are_absent(mined, later_baskets):
    result = cobought.validate(mined, later_baskets, keep="antecedent[0] in ('a', 'c')")
    outcomes = {
        sides: (row["mined_n_both"], row["n_both"], row["confirmed"])
        for sides, row in index_by_sides(result.validations).items()
    }
    assert outcomes == {A_TO_B: (9, 20, True), C_TO_D: (6, 0, False)}


def test_validate_returns_no_rows_when_keep_excludes_all_rules(mined, later_baskets):
    assert cobought.validate(mined, later_baskets, keep="lift < 0").validations.count() == 0


def test_validate_discretizes_with_the_stored_bin_edges(spark):
    people = pd.DataFrame({"age": range(20, 60), "plan": ["basic"] * 20 + ["gold"] * 20})
    older_people = pd.DataFrame({"AGE": range(35, 95), "plan": "gold"})
    sides = (("age>=40",), ("plan=gold",))
    mined = cobought.mine(people, layout="wide", bins=2)
    assert (
        index_by_sides(mined.rules)[sides]["beyond_basket_size"] is None
    )  # all rows have two items

    rule = index_by_sides(cobought.validate(mined, older_people).validations)[sides]
    assert rule["mined_significant"] is True
    assert rule["mined_n_antecedent"] == 20
    assert rule["n_antecedent"] == 55  # the ages 40 to 94


def validate_on_holdout(baskets, **options):
    """Return the validation of a -> b."""
    return index_by_sides(cobought.mine(baskets, **options).validations)[A_TO_B]


def test_holdout_splits_identical_baskets_regardless_of_partitioning(spark):
    baskets = create_basket_frame(spark, "ab*300, c*300")
    rule = validate_on_holdout(baskets.repartition(1), holdout=0.3)
    assert validate_on_holdout(baskets.repartition(5), holdout=0.3) == rule
    assert rule["n"] + rule["mined_n"] == 600
    assert rule["n_both"] + rule["mined_n_both"] == 300
    assert 60 < rule["n_both"] < 120


def test_holdout_by_customer_does_not_split_a_customer(spark):
    baskets_per_customer = 10
    lines = pd.DataFrame(
        [(index, index // baskets_per_customer, item) for index in range(400) for item in "ab"],
        columns=["receipt", "customer", "sku"],
    )
    rule = validate_on_holdout(
        lines, basket_col="receipt", item_col="sku", holdout=0.5, holdout_by="customer"
    )
    assert rule["n"] + rule["mined_n"] == 400
    assert rule["n"] % baskets_per_customer == 0
