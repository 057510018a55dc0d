"""`compare`, on baskets with known differences between the groups."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import cobought
from support import reference_implementation as reference
from support.baskets import parse_baskets
from support.results import COUNT_COLUMNS, collect_rows


def build_halves(first_half, second_half):
    """Return the baskets of two `parse` strings, with a column `half` that is 0 or 1."""
    texts = (first_half, second_half)
    records = [(half, basket) for half, text in enumerate(texts) for basket in parse_baskets(text)]
    return pd.DataFrame(records, columns=["half", "items"])


def collect_differences(result):
    """Return (rule's items, group, direction) for each comparison that differs."""
    differences = set()
    for row in collect_rows(result.comparisons.where("differs")):
        items = "".join(row["antecedent"] + row["consequent"])
        direction = "stronger" if row["ratio"] > 1 else "weaker"
        differences.add((items, row["group"], direction))
    return differences


@pytest.fixture(scope="module")
def tripled_baskets():
    """The co-occurrences of a and b triple, while every item keeps its count."""
    return build_halves("ab*25, a*175, b*175, cd*50, z*1575", "ab*75, a*125, b*125, cd*50, z*1625")


@pytest.fixture(scope="module")
def tripled_result(spark, tripled_baskets):
    return cobought.compare(tripled_baskets, by="half + 1")


@pytest.mark.core
def test_compare_finds_only_the_association_that_triples(tripled_result):
    assert collect_differences(tripled_result) == {
        ("ab", "1", "weaker"),
        ("ba", "1", "weaker"),
        ("ab", "2", "stronger"),
        ("ba", "2", "stronger"),
    }


@pytest.mark.core
def test_compare_counts_each_group_and_its_rest(tripled_baskets, tripled_result):
    comparisons = collect_rows(tripled_result.comparisons)
    assert comparisons
    for row in comparisons:
        is_in_group = tripled_baskets.half + 1 == int(row["group"])
        itemsets = ([], row["antecedent"], row["consequent"], row["antecedent"] + row["consequent"])
        for prefix, is_selected in (("", is_in_group), ("rest_", ~is_in_group)):
            baskets = tripled_baskets["items"][is_selected]
            expected_counts = [reference.count_baskets(baskets, itemset) for itemset in itemsets]
            assert [row[prefix + name] for name in COUNT_COLUMNS] == expected_counts


@pytest.mark.core
def test_compare_corrects_two_groups_as_one_test_per_rule(tripled_result):
    rule_count = 4
    two_sided_p = 2 * binom.cdf(25, 100, 0.5)
    row = tripled_result.comparisons.where("differs").first()
    assert row.p_adjusted == pytest.approx(rule_count * two_sided_p)


@pytest.mark.core
def test_compare_summary_describes_the_difference(tripled_result):
    assert (
        "is stronger where half + 1 is 2. Baskets with the first that contain both: "
        "75 of 200 (lift 3.8), against 25 of 200"
    ) in tripled_result.summary()


@pytest.mark.parametrize(
    ("first_half", "second_half"),
    [
        ("ab*40, a*160, b*160, z*3640", "ab*120, a*480, b*80, z*3320"),
        ("ab*100, z*3900", "ab*300, z*3700"),
        ("ab*100, z*3900", "a*100, z*3900"),
    ],
    ids=["one item is more frequent", "both items are more frequent", "one item is absent"],
)
def test_compare_ignores_a_change_in_item_support(spark, first_half, second_half):
    result = cobought.compare(build_halves(first_half, second_half), by="half")
    assert not collect_differences(result)


@pytest.mark.parametrize(
    ("customer_col", "has_difference"),
    [("none", True), (None, False)],
    ids=["customers ignored", "customers detected"],
)
def test_compare_discounts_the_repeat_purchases_of_one_customer(
    spark, customer_col, has_difference
):
    baskets = build_halves("ab*25, a*175, b*175, z*1625", "ab*75, a*125, b*125, z*1675")
    is_added_cooccurrence = baskets.index.isin(range(2000, 2050))
    repeat_customer_id = -5
    baskets["household"] = np.where(is_added_cooccurrence, repeat_customer_id, baskets.index)
    result = cobought.compare(baskets, by="half", customer_col=customer_col)
    assert bool(collect_differences(result)) == has_difference


def test_compare_finds_the_one_differing_group_among_500(spark):
    records = [(0, basket) for basket in parse_baskets("ab*20, z*80")]
    independent_baskets = parse_baskets("ab*2, a*18, b*18, z*62")
    records += [(store, basket) for store in range(1, 500) for basket in independent_baskets]
    baskets = pd.DataFrame(records, columns=["store", "items"])

    result = cobought.compare(baskets, by="store", min_confidence=0)
    assert result.comparisons.count() == 2 * 500
    assert collect_differences(result) == {("ab", "0", "stronger"), ("ba", "0", "stronger")}


def test_compare_raises_when_there_is_one_group(spark):
    with pytest.raises(cobought.CoboughtError, match="same for every basket"):
        cobought.compare(build_halves("ab*2", "ab*2"), by="half < 0")
