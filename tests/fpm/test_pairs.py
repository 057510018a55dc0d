"""Tests of `pairs`, and of the monetary values and `across` that it shares with `mine`."""

from itertools import combinations
from operator import itemgetter

import pandas as pd
import pytest

import cobought
from support import reference_implementation as reference
from support.baskets import parse_baskets
from support.product_sales import ASSOCIATED_SKUS, ITEM_TABLE, SKUS, generate_sales_lines
from support.results import collect_rows, index_by_sides

LINES = generate_sales_lines()
BASKETS = LINES.groupby("receipt")["sku"].agg(set).tolist()
CATEGORY_BY_SKU = dict(zip(SKUS, ITEM_TABLE["category"], strict=True))
LONG_LAYOUT = {"basket_col": "receipt", "item_col": "sku"}
RELATED_COUNT = 2


def sum_cents(lines, itemset, summed_items):
    """Sum the `cents` of `summed_items` over the receipts that contain all of `itemset`."""
    baskets = lines.groupby("receipt")["sku"].agg(set)
    has_itemset = baskets.map(set(itemset).issubset)
    is_summed = lines["receipt"].map(has_itemset) & lines["sku"].isin(summed_items)
    return lines.loc[is_summed, "cents"].sum()


def get_pair_items(pair):
    return pair["item_a"], pair["item_b"]


@pytest.fixture(scope="module")
def pairs_result(spark):
    return cobought.pairs(
        LINES, ITEM_TABLE, value_col="cents / 100", top_k=RELATED_COUNT, **LONG_LAYOUT
    )


@pytest.fixture(scope="module")
def ranked_pairs(pairs_result):
    return sorted(collect_rows(pairs_result.pairs), key=itemgetter("rank"))


@pytest.mark.core
def test_pairs_returns_each_pair_once(ranked_pairs):
    assert sorted(map(get_pair_items, ranked_pairs)) == list(combinations(SKUS, 2))


@pytest.mark.core
def test_pairs_ranks_by_significance_then_cosine_lower_bound(ranked_pairs):
    get_sort_key = itemgetter("beyond_basket_size", "significant", "cosine_low")
    sort_keys = [get_sort_key(pair) for pair in ranked_pairs]
    assert sort_keys == sorted(sort_keys, reverse=True)
    assert [pair["rank"] for pair in ranked_pairs] == list(range(1, 16))


@pytest.mark.core
def test_pairs_adds_unique_labels_and_groups_from_item_table(ranked_pairs):
    best_pair = ranked_pairs[0]
    assert get_pair_items(best_pair) == ASSOCIATED_SKUS
    assert best_pair["label_a"] == "=1+1"
    assert best_pair["label_b"] == f"tea #{best_pair['item_b']}"
    assert best_pair["group_a"] == "x"
    assert best_pair["group_b"] == "y"


@pytest.mark.core
def test_pairs_matches_reference_counts_and_confidences(ranked_pairs):
    for pair in ranked_pairs:
        n_a = reference.count_baskets(BASKETS, [pair["item_a"]])
        n_b = reference.count_baskets(BASKETS, [pair["item_b"]])
        n_both = reference.count_baskets(BASKETS, get_pair_items(pair))
        assert (pair["n_a"], pair["n_b"], pair["n_both"]) == (n_a, n_b, n_both)
        assert pair["confidence_ab"] == n_both / n_a
        assert pair["confidence_ba"] == n_both / n_b


@pytest.mark.core
def test_pairs_sums_each_items_value_over_baskets_with_both(ranked_pairs):
    for pair in ranked_pairs:
        items = get_pair_items(pair)
        assert pair["value_a"] == sum_cents(LINES, items, [pair["item_a"]]) / 100
        assert pair["value_b"] == sum_cents(LINES, items, [pair["item_b"]]) / 100


@pytest.mark.core
def test_pairs_lists_top_k_related_items_in_pair_order(pairs_result, ranked_pairs):
    related_rows = sorted(collect_rows(pairs_result.related), key=itemgetter("rank"))
    get_related_columns = itemgetter("rank", "other", "confidence")
    for sku in SKUS:
        pairs_with_sku = [items for items in map(get_pair_items, ranked_pairs) if sku in items]
        expected = []
        for rank, items in enumerate(pairs_with_sku[:RELATED_COUNT], start=1):
            (other_sku,) = set(items) - {sku}
            confidence = reference.count_baskets(BASKETS, items) / reference.count_baskets(
                BASKETS, [sku]
            )
            expected.append((rank, other_sku, confidence))
        assert [get_related_columns(row) for row in related_rows if row["item"] == sku] == expected


@pytest.mark.core
def test_pairs_summary_counts_missing_values(pairs_result):
    missing_count = LINES["cents"].isna().sum()
    assert f": {missing_count} are missing" in pairs_result.summary()


def test_pairs_ranks_by_value_in_excess_of_chance(spark):
    # Every basket has two items, so basket size has no effect on the expected counts.
    baskets = parse_baskets("ab*16, ay*4, bz*4, yz*76")
    lines = pd.DataFrame({"receipt": range(len(baskets)), "sku": baskets, "sales": 2.5})
    result = cobought.pairs(
        lines.explode("sku"), value_col="sales", rank_by="extra_value", min_count=1, **LONG_LAYOUT
    )

    pairs = {get_pair_items(pair): pair for pair in collect_rows(result.pairs)}
    # Chance explains 20 * 20 / 100 = 4 of the 16 baskets with ab. The other 12 are worth 5 each.
    assert pairs["a", "b"]["extra_value"] == 60
    # Chance predicts 20 * 80 / 100 = 16 baskets with ay, which is more than the observed 4.
    assert pairs["a", "y"]["extra_value"] == 0
    assert pairs["a", "b"]["rank"] < pairs["a", "y"]["rank"]


@pytest.fixture(scope="module")
def category_pairs(spark):
    """The two best pairs of categories in each store, keyed by (store, rank)."""
    result = cobought.pairs(
        LINES,
        ITEM_TABLE,
        levels="category",
        across="category",
        segment_by="store",
        value_col="cents",
        top_pairs=2,
        **LONG_LAYOUT,
    )
    return {(pair["store"], pair["rank"]): pair for pair in collect_rows(result.pairs)}


def test_pairs_ranks_each_segment_separately(category_pairs):
    assert set(category_pairs) == {(0, 1), (0, 2), (1, 1), (1, 2)}


def test_pairs_sums_value_of_group_over_its_products(category_pairs):
    store = 1
    store_lines = LINES[LINES["store"] == store]
    category_lines = store_lines.assign(sku=store_lines["sku"].map(CATEGORY_BY_SKU))
    best_pair = category_pairs[store, 1]
    assert (best_pair["label_a"], best_pair["label_b"]) == ("x", "y")
    assert best_pair["value_a"] == sum_cents(category_lines, ["x", "y"], ["x"])


def mine_rules_with_values(across):
    result = cobought.mine(
        LINES,
        ITEM_TABLE,
        across=across,
        min_count=3,
        min_confidence=0,
        max_consequent_length=2,
        value_col="cents",
        **LONG_LAYOUT,
    )
    return index_by_sides(result.rules)


def is_across_categories(antecedent, consequent):
    """Whether every item has a category, and the two sides share none."""
    antecedent_categories = {CATEGORY_BY_SKU[sku] for sku in antecedent}
    consequent_categories = {CATEGORY_BY_SKU[sku] for sku in consequent}
    if any(map(pd.isna, antecedent_categories | consequent_categories)):
        return False
    return antecedent_categories.isdisjoint(consequent_categories)


@pytest.fixture(scope="module")
def cross_category_rules(spark):
    return mine_rules_with_values(across="category")


def test_mine_across_keeps_only_rules_whose_sides_share_no_group(cross_category_rules):
    all_rules = mine_rules_with_values(across=None)
    expected = {sides for sides in all_rules if is_across_categories(*sides)}
    assert set(cross_category_rules) == expected


def test_mine_sums_each_sides_value_over_baskets_with_both(cross_category_rules):
    sampled_rules = list(cross_category_rules.values())[::3]
    for rule in sampled_rules:
        itemset = rule["antecedent"] + rule["consequent"]
        assert rule["value_antecedent"] == sum_cents(LINES, itemset, rule["antecedent"])
        assert rule["value_consequent"] == sum_cents(LINES, itemset, rule["consequent"])
