"""A workload that measures load balance and shuffle size as the number of shards grows.

It runs the search in this process, without Spark.
"""

import pickle
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow.parquet as pq

from cobought._execution.caching import CacheScope
from cobought._execution.local_dataset import LocalBlockDataset
from cobought.fpm.search.criteria import SearchCriteria
from cobought.fpm.search.numba_engine import grow_shard, route_baskets
from cobought.fpm.search.search_space import SearchSpace, build_search_space
from cobought.fpm.search.sharding import plan_shards
from cobought.preprocessing.basket_block import ITEMS_COLUMN, BasketBlock, pack_list_rows
from cobought.preprocessing.dataset_statistics import compute_dataset_statistics
from inputs import Inputs
from job_options import THRESHOLDS_3M
from results import ResultRow
from runner import Runner

CORE_COUNTS = (2, 8, 64, 512)  # of the clusters for which shards are planned


def benchmark_shard_balance(inputs: Inputs, _runner: Runner) -> Iterator[ResultRow]:
    """The mean and the maximum CPU time of a shard, for each of CORE_COUNTS."""
    directory = inputs.prepare_blended_baskets(3_000_000)
    blocks = [_read_block(path) for path in directory.glob("*.parquet")]
    baskets = compute_dataset_statistics(
        LocalBlockDataset([blocks]), (), str(directory), CacheScope()
    )
    criteria = SearchCriteria(int(THRESHOLDS_3M["min_count"]))
    space = build_search_space(baskets, criteria, has_variable_basket_size=False, prune=True)

    for core_count in CORE_COUNTS:
        shard_by_rank = plan_shards(
            space.vocabulary.segment_by_rank,
            space.item_counts,
            space.is_root,
            baskets.size_histogram,
            core_count,
            LocalBlockDataset.task_memory_bytes,
        )
        shards = _shuffle_baskets(blocks, space, shard_by_rank)
        _measure_cpu_seconds(shards[0], space, shard_by_rank)  # loads the kernels
        shard_seconds = [_measure_cpu_seconds(shard, space, shard_by_rank) for shard in shards]
        shuffled_bytes = sum(len(payload) for shard in shards for payload in shard)
        yield ResultRow(
            f"{len(shards)} shards of 3 million: the mean / the slowest",
            fmean(shard_seconds),
            max(shard_seconds),
            f"{shuffled_bytes / baskets.basket_counts.sum():.0f} shuffled bytes per basket",
        )


def _read_block(path: Path) -> BasketBlock:
    return pack_list_rows(pq.read_table(path, columns=["items"]).rename_columns([ITEMS_COLUMN]))


def _shuffle_baskets(
    blocks: list[BasketBlock], space: SearchSpace, shard_by_rank: np.ndarray
) -> list[list[bytes]]:
    """For each shard, the pickled conditional transactions that a shuffle would deliver to it."""
    payloads_by_shard = defaultdict(list)
    for shard_id, transactions in route_baskets(iter(blocks), space.vocabulary, shard_by_rank):
        payloads_by_shard[shard_id].append(pickle.dumps(transactions))
    return list(payloads_by_shard.values())


def _measure_cpu_seconds(
    payloads: list[bytes], space: SearchSpace, shard_by_rank: np.ndarray
) -> float:
    """The CPU time to deserialize and mine one shard."""
    start_time = time.process_time()
    list(grow_shard(map(pickle.loads, payloads), shard_by_rank, space.build_constraints()))
    return time.process_time() - start_time
