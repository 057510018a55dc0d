"""`substitutes`, on simulated sales with known substitutes, complements and successors."""

import numpy as np
import pandas as pd
import pytest

import cobought
from support import reference_implementation as reference
from support.results import collect_rows

COLUMN_OPTIONS = {"basket_col": "basket", "item_col": "item"}
CUSTOMER_COUNT = 400
WEEK_COUNT = 20
SUBSTITUTES = ("cola a", "cola b")
COMPLEMENTS = ("gin", "tonic")
SUCCESSORS = ("issue 1", "issue 2")


@pytest.fixture(scope="module")
def sales():
    """One basket per customer and week, in the long layout."""
    generator = np.random.default_rng(0)
    basket_count = CUSTOMER_COUNT * WEEK_COUNT
    customers, weeks = np.divmod(np.arange(basket_count), WEEK_COUNT)

    def draw_basket_mask(probability):
        return generator.random(basket_count) < probability

    def draw_purchase_mask():
        """A quarter of the customers buy the product, in half of their baskets."""
        is_buyer = generator.random(CUSTOMER_COUNT) < 0.25
        return is_buyer[customers] & draw_basket_mask(0.5)

    has_cola = draw_purchase_mask()
    has_gin = draw_purchase_mask()
    has_magazine = draw_purchase_mask()
    is_first_brand = draw_basket_mask(0.5)
    is_first_issue = weeks < WEEK_COUNT // 2
    masks_by_item = {
        "cola a": has_cola & is_first_brand,
        "cola b": has_cola & ~is_first_brand,
        "gin": has_gin,
        "tonic": has_gin & draw_basket_mask(0.8),
        "issue 1": has_magazine & is_first_issue,
        "issue 2": has_magazine & ~is_first_issue,
    }
    masks_by_item |= {f"other {index}": draw_purchase_mask() for index in range(30)}
    basket_ids, item_indices = np.nonzero(np.column_stack(list(masks_by_item.values())))
    return pd.DataFrame(
        {
            "basket": basket_ids,
            "item": np.array(list(masks_by_item))[item_indices],
            "customer": customers[basket_ids],
            "week": weeks[basket_ids],
        }
    )


def collect_pairs(result):
    return {(row["item_a"], row["item_b"]): row for row in collect_rows(result.substitutes)}


def select_significant(pairs):
    return {items for items, row in pairs.items() if row["significant"]}


@pytest.fixture(scope="module")
def uncontrolled_pairs(spark, sales):
    return collect_pairs(cobought.substitutes(sales, **COLUMN_OPTIONS))


@pytest.fixture(scope="module")
def controlled_result(spark, sales):
    return cobought.substitutes(sales, control_for="week", **COLUMN_OPTIONS)


@pytest.fixture(scope="module")
def controlled_pairs(controlled_result):
    return collect_pairs(controlled_result)


@pytest.fixture(params=["uncontrolled_pairs", "controlled_pairs"])
def pairs(request):
    return request.getfixturevalue(request.param)


@pytest.mark.core
def test_substitutes_includes_successors_without_control_for(uncontrolled_pairs):
    assert select_significant(uncontrolled_pairs) == {SUBSTITUTES, SUCCESSORS}


@pytest.mark.core
def test_substitutes_excludes_successors_with_control_for(controlled_pairs):
    assert select_significant(controlled_pairs) == {SUBSTITUTES}


@pytest.mark.core
def test_substitutes_summary_counts_the_excluded_pairs(controlled_result):
    assert "1 pairs were excluded" in controlled_result.summary()


@pytest.mark.core
def test_substitutes_ranks_the_true_pair_first(controlled_pairs):
    assert controlled_pairs[SUBSTITUTES]["rank"] == 1


@pytest.mark.core
def test_substitutes_assigns_consecutive_ranks(pairs):
    assert sorted(row["rank"] for row in pairs.values()) == list(range(1, len(pairs) + 1))


@pytest.mark.core
def test_substitutes_omits_complements(pairs):
    assert COMPLEMENTS not in pairs


@pytest.mark.core
def test_substitutes_lists_insignificant_pairs(pairs):
    assert len(pairs) - len(select_significant(pairs)) >= 5


@pytest.mark.core
def test_substitutes_counts_equal_brute_force(sales, uncontrolled_pairs):
    items_by_customer = sales.groupby("customer").item.agg(set)
    items_by_basket = sales.groupby("basket").item.agg(set)
    top_pairs = {items: row for items, row in uncontrolled_pairs.items() if row["rank"] <= 8}
    for items, row in top_pairs.items():
        assert row["n_shared_customers"] == reference.count_baskets(items_by_customer, items)
        assert row["n_both"] == reference.count_baskets(items_by_basket, items)


def test_substitutes_raises_without_customers(spark, sales):
    with pytest.raises(cobought.CoboughtError, match="Set customer_col"):
        cobought.substitutes(sales.drop(columns="customer"), **COLUMN_OPTIONS)


def test_substitutes_raises_when_max_candidates_exceeded(spark, sales):
    with pytest.raises(cobought.CoboughtError, match=r"max_candidates.*min_customers=\d+"):
        cobought.substitutes(sales, max_candidates=100, **COLUMN_OPTIONS)


def test_substitutes_is_empty_when_no_item_has_min_customers(spark, sales):
    result = cobought.substitutes(sales, min_customers=999, **COLUMN_OPTIONS)
    assert result.substitutes.count() == 0
