"""Tests of `mine` with the customer as the sampling unit."""

import math

import numpy as np
import pandas as pd
import pytest

import cobought
from support import reference_implementation as reference
from support.baskets import parse_baskets
from support.mining import ENGINES, parse_rule, parse_rules
from support.results import collect_rows, get_itemset_counts, get_rule_counts, index_by_sides

A_TO_B = parse_rule("a->b")
C_TO_D = parse_rule("c->d")
BASKETS = parse_baskets("ab*16, cd*16, c*2, d*2, y*100, z*100")
AB_BASKET_COUNT = 16
REPEAT_CUSTOMER_ID = 999


def build_basket_table(**columns):
    return pd.DataFrame({"id": range(len(BASKETS)), "items": BASKETS, **columns})


def assign_customers(other_customer_count):
    """Give all `ab` baskets to one customer, and the rest to the other customers in rotation."""
    other_ids = np.arange(len(BASKETS) - AB_BASKET_COUNT) % other_customer_count
    return [REPEAT_CUSTOMER_ID] * AB_BASKET_COUNT + other_ids.tolist()


@pytest.fixture(scope="module")
def household_baskets():
    """Baskets of fewer than 100 households, so that no id is treated as a placeholder."""
    return build_basket_table(household_id=assign_customers(other_customer_count=90))


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def result_with_customers(spark, household_baskets, engine):
    return cobought.mine(household_baskets, engine=engine)


@pytest.fixture(scope="module")
def result_without_customers(spark, household_baskets, engine):
    return cobought.mine(household_baskets, engine=engine, customer_col="none")


@pytest.fixture(scope="module")
def rules_with_customers(result_with_customers):
    return collect_rows(result_with_customers.rules)


@pytest.fixture(scope="module")
def rules_without_customers(result_without_customers):
    return collect_rows(result_without_customers.rules)


@pytest.mark.core
def test_mine_does_not_adjust_counts_for_customers(rules_with_customers, rules_without_customers):
    assert get_rule_counts(rules_with_customers) == get_rule_counts(rules_without_customers)


@pytest.mark.core
def test_mine_does_not_mark_rule_of_one_customer_significant(rules_with_customers):
    rule = index_by_sides(rules_with_customers)[A_TO_B]
    assert rule["n_customers"] == 1
    assert rule["significant"] is False


@pytest.mark.core
def test_mine_marks_rule_of_many_customers_significant(rules_with_customers):
    rule = index_by_sides(rules_with_customers)[C_TO_D]
    assert rule["n_customers"] == 16
    assert rule["significant"] is True


@pytest.mark.core
def test_mine_treats_baskets_as_independent_when_customer_col_is_none(rules_without_customers):
    rule = index_by_sides(rules_without_customers)[A_TO_B]
    assert rule["n_customers"] is None
    assert rule["significant"] is True


@pytest.mark.core
def test_mine_computes_confidence_interval_from_effective_counts(rules_with_customers):
    # The lower bound of Wilson's 95% interval for 1 success in 1 trial is 1 / (1 + 1.96²).
    rule = index_by_sides(rules_with_customers)[A_TO_B]
    assert rule["confidence_low"] == pytest.approx(0.2065, abs=1e-4)


@pytest.mark.core
def test_mine_does_not_adjust_p_value_without_repeat_purchases(
    rules_with_customers, rules_without_customers
):
    expected_log_p = index_by_sides(rules_without_customers)[C_TO_D]["log_p"]
    assert index_by_sides(rules_with_customers)[C_TO_D]["log_p"] == expected_log_p


@pytest.mark.core
def test_mine_summary_names_sampling_unit(result_with_customers, result_without_customers):
    assert "91 ids in column household_id" in result_with_customers.summary()
    assert "taken as independent" in result_without_customers.summary()


@pytest.mark.core
def test_validate_does_not_confirm_rule_of_one_customer(result_with_customers, household_baskets):
    validations = index_by_sides(
        cobought.validate(result_with_customers, household_baskets).validations
    )
    assert validations[A_TO_B]["confirmed"] is False
    assert validations[C_TO_D]["confirmed"] is True


def test_mine_computes_p_value_from_effective_counts(spark):
    # Each customer has two equal baskets, so the design effect of 2 halves every count.
    data = pd.DataFrame(
        {"items": parse_baskets("ab*12, a*6, b*4, z*58"), "user": np.arange(80) // 2}
    )
    rule = index_by_sides(cobought.mine(data).rules)[A_TO_B]
    expected_p_value = reference.compute_fisher_p_value(
        n=40, n_antecedent=9, n_consequent=8, n_both=6
    )
    assert math.exp(rule["log_p"]) == pytest.approx(float(expected_p_value))


@pytest.mark.parametrize(
    ("column_name", "values", "expected_customer_col"),
    [
        ("Loyalty Card No", range(len(BASKETS)), "Loyalty Card No"),
        ("member", np.resize([True, False], len(BASKETS)), None),
        ("customer", np.resize(["retail", "trade"], len(BASKETS)), None),
        ("customer_age", range(len(BASKETS)), None),
    ],
    ids=["id", "boolean", "category", "attribute"],
)
def test_mine_detects_only_id_column_as_customer_col(
    spark, column_name, values, expected_customer_col
):
    result = cobought.mine(build_basket_table(**{column_name: values}))
    assert result.record.preprocessing.customer_col == expected_customer_col


def mine_lines_with_placeholder_id(min_customers):
    """Mine lines where the repeat customer is a placeholder: one of 221 ids, on 7% of baskets."""
    baskets = build_basket_table(CustomerID=assign_customers(other_customer_count=220))
    lines = baskets.explode("items", ignore_index=True).rename(columns={"items": "item"})
    lines = lines.astype({"CustomerID": "Int64"})
    # The lines of one basket can have a null id, or different ids.
    lines.loc[lines["item"] == "d", "CustomerID"] = None
    lines.loc[1, "CustomerID"] = 5
    return cobought.mine(lines, basket_col="id", item_col="item", min_customers=min_customers)


@pytest.fixture(scope="module")
def placeholder_result(spark):
    return mine_lines_with_placeholder_id(min_customers=16)


def test_mine_does_not_split_basket_with_several_customer_ids(placeholder_result):
    assert placeholder_result.record.n_baskets == len(BASKETS)


def test_mine_counts_each_basket_of_placeholder_id_as_a_customer(placeholder_result):
    rules = index_by_sides(placeholder_result.rules)
    customer_counts = {sides: rule["n_customers"] for sides, rule in rules.items()}
    assert customer_counts == dict.fromkeys(parse_rules("a->b", "b->a", "c->d", "d->c"), 16)


def test_mine_summary_reports_placeholder_ids(placeholder_result):
    assert "placeholder ids" in placeholder_result.summary()


def test_mine_drops_rules_below_min_customers(spark):
    assert mine_lines_with_placeholder_id(min_customers=17).rules.count() == 0


def test_mine_does_not_treat_customer_col_as_item_in_wide_layout(spark):
    data = pd.DataFrame({"shopper_id": np.arange(60) // 3, "a": 1, "b": [1, 0] * 30})
    result = cobought.mine(data, layout="wide")
    assert set(get_itemset_counts(result.itemsets)) == {("a",), ("b",), ("a", "b")}


@pytest.fixture(scope="module")
def holdout_validations(spark):
    """A 50% holdout of 400 `ab` baskets, 10 per customer, and of 200 anonymous `cd` baskets."""
    member_ids = (np.arange(400) // 10).tolist() + [None] * 200
    data = pd.DataFrame(
        {
            "id": range(600),
            "items": parse_baskets("ab*400, cd*200"),
            "member_id": pd.array(member_ids, "Int64"),
        }
    )
    return index_by_sides(cobought.mine(data, basket_col="id", holdout=0.5).validations)


def test_mine_holds_out_all_baskets_of_a_customer_together(holdout_validations):
    validation = holdout_validations[A_TO_B]
    assert validation["n_both"] == 10 * validation["n_customers"]
    assert validation["n_both"] + validation["mined_n_both"] == 400


def test_mine_holds_out_anonymous_baskets_independently(holdout_validations):
    # The count is Binomial(200, 0.5), with a mean of 100 and a standard deviation of 7.
    assert 70 < holdout_validations[C_TO_D]["n_both"] < 130
