"""`build_customer_purchases`, on local blocks."""

import pytest


@pytest.mark.parametrize("core_count", [1, 3])
def test_build_customer_purchases_counts_distinct_identified_customers(build_purchases, core_count):
    purchases = build_purchases({1: ["ab", "a"], 2: ["a"], None: ["abc"]}, core_count)
    assert purchases.customer_counts.tolist() == [2, 1, 0]


def test_build_customer_purchases_computes_cooccurrence_probabilities(build_purchases):
    # Of customer 1's 10 pairs of purchases, 3 are in the first basket and 1 is in the second.
    purchases = build_purchases({1: ["abc", "ab"], 2: ["ab"], 3: ["a", "b"], 4: ["a"]})
    [block] = purchases.blocks.collect()
    assert block.cooccurrence_probabilities.tolist() == [0.4, 1, 0, 0]
