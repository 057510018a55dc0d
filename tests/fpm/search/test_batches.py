"""The quotas by which shards together respect `max_itemsets`."""

import pytest

from cobought._kernels import fp_growth
from cobought.exceptions import TooManyItemsetsError
from cobought.fpm.search import numba_engine
from cobought.fpm.search.batches import QUOTA_GROWTH_FACTOR
from cobought.fpm.search.criteria import SearchCriteria
from support import reference_implementation as reference
from support.baskets import build_local_baskets, mine_locally, parse_baskets
from support.results import get_itemset_counts, get_rule_counts

TWELVE_ITEMSET_BASKETS = parse_baskets("ab, cd, ef, gh")


def test_build_itemset_batches_accepts_exactly_max_itemsets():
    dataset = build_local_baskets(TWELVE_ITEMSET_BASKETS, 4)
    itemsets, _ = mine_locally(dataset, SearchCriteria(max_itemsets=12))
    assert len(itemsets) == 12


def test_build_itemset_batches_raises_when_the_sum_over_shards_exceeds_max_itemsets():
    dataset = build_local_baskets(TWELVE_ITEMSET_BASKETS, 4)
    with pytest.raises(TooManyItemsetsError, match=r"max_itemsets \(11\)"):
        mine_locally(dataset, SearchCriteria(max_itemsets=11))


def test_build_itemset_batches_stops_each_shard_at_its_quota(monkeypatch):
    # Each of 40 disjoint baskets has 255 itemsets: 10,200 in all, and about 255 per shard.
    shard_count = 40
    max_itemsets = 400
    baskets = [[f"{basket}-{item}" for item in range(8)] for basket in range(shard_count)]
    block_sizes = []

    def grow_and_record(pattern_bases, constraints):
        for itemsets, counts in fp_growth.grow_itemsets(pattern_bases, constraints):
            block_sizes.append(len(counts))
            yield itemsets, counts

    monkeypatch.setattr(numba_engine, "grow_itemsets", grow_and_record)
    # The lower bound would reject these baskets before the search starts.
    monkeypatch.setattr(numba_engine, "compute_itemset_count_lower_bound", lambda space: 0)
    with pytest.raises(TooManyItemsetsError, match="max_itemsets"):
        mine_locally(
            build_local_baskets(baskets, shard_count), SearchCriteria(max_itemsets=max_itemsets)
        )

    max_overshoot = shard_count * fp_growth.ITEMSETS_PER_BATCH  # one block per shard
    assert 0 < sum(block_sizes) <= QUOTA_GROWTH_FACTOR * max_itemsets + max_overshoot


def test_build_itemset_batches_retries_when_a_few_shards_have_most_itemsets():
    baskets = parse_baskets("abcdefg") + [[str(item)] for item in range(60)] * 2
    criteria = SearchCriteria(max_itemsets=127 + 60)
    itemsets, rules = mine_locally(build_local_baskets(baskets, 60), criteria)

    expected = reference.find_itemsets(baskets)
    assert get_itemset_counts(itemsets) == expected
    assert get_rule_counts(rules) == reference.generate_rules(baskets, expected)
