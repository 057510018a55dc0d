"""`compute_pair_sums` against brute force, on local blocks."""

from itertools import combinations, permutations
from statistics import mean

import numpy as np
import pytest

from cobought.substitution import pair_sums, purchases
from support import reference_implementation as reference

ITEMS = "abcdefg"
CANDIDATES = "abdefg"
BASKETS_BY_CUSTOMER = {
    0: ["abc", "ad"],
    1: ["a", "b", "efg"],
    2: ["bd", "bd", "g"],
    3: ["acdfg"],
    4: ["e"],
    5: ["fg", "ae", "f"],
}


def compute_expected_cooccurrences(baskets, item_a, item_b):
    """Average the same-basket pairs of purchases over all permutations of one customer's items."""
    basket_indices = [index for index, basket in enumerate(baskets) for _ in basket]
    pair_counts = []
    for items in permutations("".join(baskets)):
        lines = list(zip(basket_indices, items, strict=True))
        baskets_with_a = [index for index, item in lines if item == item_a]
        pair_counts.append(sum(lines.count((index, item_b)) for index in baskets_with_a))
    return mean(pair_counts)


@pytest.fixture(scope="module")
def expected_sums():
    histories = BASKETS_BY_CUSTOMER.values()
    items_by_customer = ["".join(baskets) for baskets in histories]
    all_baskets = [basket for baskets in histories for basket in baskets]
    return [
        (
            pair,
            reference.count_baskets(items_by_customer, pair),
            reference.count_baskets(all_baskets, pair),
            pytest.approx(
                sum(compute_expected_cooccurrences(baskets, *pair) for baskets in histories)
            ),
        )
        for pair in combinations(CANDIDATES, 2)
    ]


def list_pair_sums(blocks):
    """Return (pair, shared customers, co-occurrences, expected co-occurrences), sorted by pair."""
    records = []
    for sums in blocks:
        items = CANDIDATES[sums.first_item :]
        for row, column in np.ndindex(sums.cooccurrences.shape):
            if row < column:
                record = (
                    (items[row], items[column]),
                    sums.shared_customers[row, column],
                    sums.cooccurrences[row, column],
                    sums.expected_cooccurrences[row, column],
                )
                records.append(record)
    return sorted(records)


@pytest.mark.parametrize("core_count", [1, 2, 5])
@pytest.mark.parametrize("block_size", [2, 7, 1000])
def test_compute_pair_sums_equals_brute_force(
    build_purchases, expected_sums, monkeypatch, core_count, block_size
):
    monkeypatch.setattr(purchases, "PURCHASES_PER_BLOCK", block_size)
    monkeypatch.setattr(pair_sums, "PAIRS_PER_BLOCK", block_size)
    customer_purchases = build_purchases(BASKETS_BY_CUSTOMER, core_count)
    item_indices = np.array([ITEMS.index(item) for item in CANDIDATES])
    blocks = pair_sums.compute_pair_sums(customer_purchases, item_indices).collect()
    assert list_pair_sums(blocks) == expected_sums
