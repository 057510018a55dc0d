"""Lists and pandas objects as the input of the Python API."""

import pandas as pd
import pytest

import cobought
from cobought.io.python_objects import to_input_table
from support import reference_implementation as reference
from support.results import collect_rows, get_itemset_counts, get_rule_counts

BASKETS = [
    ["tea", "milk", "bread"],
    ["tea", "milk"],
    ["bread"],
    ["tea", "milk", "jam"],
    ["bread", "jam"],
]
EXPECTED_ITEMSETS = reference.find_itemsets(BASKETS)
ITEMS = ["tea", "milk", "bread", "jam"]


@pytest.mark.parametrize("data", ["tea", {"tea": 1}, 7])
def test_to_input_table_raises_for_unsupported_type(data):
    with pytest.raises(cobought.CoboughtError, match=f"baskets, not {type(data).__name__}"):
        to_input_table(data)


def test_to_input_table_raises_for_column_of_mixed_types(spark):
    with pytest.raises(cobought.CoboughtError, match="a column of the item table mixes types"):
        to_input_table(pd.DataFrame({"item": [1, "tea"]}), "the item table")


def test_unknown_layout_error_suggests_python_keyword(spark):
    frame = pd.DataFrame({"tags": [["web"]], "products": [["tea"]]})
    with pytest.raises(cobought.CoboughtError, match=r'Try: items_col="products"$'):
        cobought.mine(frame)


@pytest.mark.exhaustive
def test_wide_layout_ignores_row_number_column(spark):
    one_hot = pd.DataFrame([{item: int(item in basket) for item in ITEMS} for basket in BASKETS])
    result = cobought.mine(one_hot.rename_axis("Id").reset_index(), layout="wide", min_count=1)
    assert get_itemset_counts(result.itemsets) == EXPECTED_ITEMSETS


@pytest.mark.exhaustive
def test_wide_layout_treats_single_yes_no_column_as_category_by_default(spark):
    people = pd.DataFrame({"jam": ["yes", "no", "no"], "city": ["x", "y", "x"]})
    for column_kinds, expected in (
        ({}, {("jam=yes",), ("jam=no",)}),
        ({"jam": "quantity"}, {("jam",)}),
    ):
        result = cobought.mine(
            people, layout="wide", column_kinds=column_kinds, min_count=1, max_length=1
        )
        assert set(get_itemset_counts(result.itemsets)) == {("city=x",), ("city=y",), *expected}


@pytest.mark.exhaustive
def test_summary_warns_about_suspicious_input(spark):
    lines = pd.DataFrame(
        {"b": [1, 1, 2, 2], "i": ["tea", "nan", "tea", "bag"], "Qty": [1, 1, -1, 1]}
    )
    summary = cobought.mine(
        lines, basket_col="b", item_col="i", exclude_items="bags", min_support=0.6
    ).summary()
    for warning in (
        "Read as items: nan",
        'No basket holds "bags"',
        "1 lines have a negative Qty",
        "Effective min_count: 2.",
    ):
        assert warning in summary


@pytest.mark.core
@pytest.mark.parametrize(
    "baskets",
    [BASKETS, pd.Series(BASKETS, index=list("vwxyz")), list(map(set, BASKETS))],
    ids=["lists", "series", "sets"],
)
@pytest.mark.exhaustive
def test_mine_accepts_collections_of_baskets(spark, baskets):
    assert get_itemset_counts(cobought.mine(baskets, min_count=1).itemsets) == EXPECTED_ITEMSETS


@pytest.mark.core
@pytest.mark.exhaustive
def test_recommend_accepts_pandas_rules_and_single_basket(spark):
    mlxtend_rules = pd.DataFrame(
        {
            "antecedents": [frozenset(["tea"])],
            "consequents": [frozenset(["milk"])],
            "confidence": [1.0],
        }
    )
    for rules in (cobought.mine(BASKETS, min_count=3).rules.toPandas(), mlxtend_rules):
        assert [
            recommendation["item"]
            for recommendation in collect_rows(cobought.recommend(rules, ["tea"]).recommendations)
        ] == ["milk"]


@pytest.mark.exhaustive
def test_validate_applies_bins_of_rules_without_metadata(spark):
    people = pd.DataFrame({"age": range(20, 60), "plan": ["basic"] * 20 + ["gold"] * 20})
    rules = cobought.mine(people, layout="wide", bins=2).rules
    older_people = pd.DataFrame({"age": range(35, 95), "plan": "gold"})
    assert get_rule_counts(cobought.validate(rules, older_people, layout="wide").validations)[
        ("age>=40",), ("plan=gold",)
    ] == (60, 55, 60, 55)


@pytest.mark.exhaustive
def test_validate_deduplicates_items_and_rejects_empty_side(spark):
    rules = pd.DataFrame(
        {
            "antecedent": [["tea", "tea", "bread"], []],
            "consequent": [["milk"]] * 2,
            "confidence": 1.0,
        }
    )
    assert list(get_rule_counts(cobought.validate(rules[:1], BASKETS).validations).values()) == [
        (5, 1, 3, 1)
    ]
    with pytest.raises(cobought.CoboughtError, match="empty side"):
        cobought.validate(rules, BASKETS)


@pytest.mark.exhaustive
def test_consequent_items_matches_group_with_or_without_level_prefix(spark):
    products = pd.DataFrame({"item": ITEMS, "dept": ["Drinks", "Dairy", "Bakery", None]})
    for name in ("Dairy", "dept=Dairy"):
        result = cobought.mine(
            [*BASKETS, ["salt"]],
            products,
            levels="dept",
            consequent_items=name,
            fold_case=True,
            min_count=3,
        )
        assert set(get_rule_counts(result.rules)) == {(("dept=Drinks",), ("dept=Dairy",))}
    assert (
        "2 items, on 3 lines, are not in the item table (1) or have no group there (1)"
        in result.summary()
    )
