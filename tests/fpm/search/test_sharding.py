"""The assignment of ranks to shards."""

import numpy as np

from cobought._execution.local_dataset import LocalBlockDataset
from cobought.fpm.search.criteria import SearchCriteria
from cobought.fpm.search.search_space import build_search_space
from cobought.fpm.search.sharding import TASK_OVERHEAD_BYTES, count_shards
from support import reference_implementation as reference
from support.baskets import build_local_baskets, mine_locally, parse_baskets
from support.results import get_itemset_counts


def build_zipf_baskets():
    generator = np.random.default_rng(0)
    return [[str(item) for item in generator.zipf(1.4, 6) % 40] for _ in range(400)]


def plan_dataset_shards(dataset):
    space = build_search_space(dataset, SearchCriteria(), has_variable_basket_size=True, prune=True)
    return space.plan_shards(dataset)


def test_plan_shards_uses_one_shard_per_core_when_memory_suffices():
    assert count_shards(plan_dataset_shards(build_local_baskets(build_zipf_baskets(), 2))) == 2


def test_plan_shards_adds_shards_when_memory_is_limited(monkeypatch):
    monkeypatch.setattr(LocalBlockDataset, "task_memory_bytes", TASK_OVERHEAD_BYTES + 3000)
    assert count_shards(plan_dataset_shards(build_local_baskets(build_zipf_baskets(), 2))) > 8


def test_find_itemsets_equals_brute_force_when_memory_is_limited(monkeypatch):
    monkeypatch.setattr(LocalBlockDataset, "task_memory_bytes", TASK_OVERHEAD_BYTES + 3000)
    baskets = build_zipf_baskets()
    itemsets, _ = mine_locally(build_local_baskets(baskets, 2), SearchCriteria(min_count=3))
    assert get_itemset_counts(itemsets) == reference.find_itemsets(baskets, 3)


def test_plan_shards_splits_a_large_segment_and_packs_small_ones():
    baskets = parse_baskets("abcdefgh*4000, ab*600")
    stores = [0] * 4000 + [1 + index // 2 for index in range(600)]
    shard_by_rank = plan_dataset_shards(build_local_baskets(baskets, 4, ["store"], store=stores))

    large_segment_shards = set(shard_by_rank[:8])
    small_segment_shards = set(shard_by_rank[8:])
    assert len(large_segment_shards) == 4
    assert len(small_segment_shards) == 1
