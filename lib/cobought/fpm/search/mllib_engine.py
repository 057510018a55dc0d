"""The alternative engine: `pyspark.ml.fpm.FPGrowth`, fitted once per segment.

MLlib receives ranks instead of items, because it mishandles repeated, null and binary items.
"""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from cobought._execution.arrow import (
    build_list_array,
    coalesce_tables,
    find_indices,
    flatten_lists,
    to_int_array,
)
from cobought._execution.block_dataset import BlockDataset, KeyedBlock
from cobought._execution.caching import CacheScope, persist_frame
from cobought._execution.session import get_setting
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._kernels import fp_growth
from cobought._kernels.compilation import Array
from cobought._kernels.limits import MAX_ITEMSET_LENGTH
from cobought._kernels.ragged import (
    build_ragged_array,
    concatenate_rows,
    iterate_groups,
    sort_rows_descending,
    take_rows,
)
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.fpm.search.batches import FrequentItemsets, build_itemset_batches
from cobought.fpm.search.itemset_index import ItemsetCounts
from cobought.fpm.search.limits import build_itemset_limit_error, enforce_limits
from cobought.fpm.search.search_space import SearchSpace
from cobought.fpm.search.sharding import count_shards
from cobought.fpm.search.vocabulary import ItemVocabulary
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.dataset_statistics import BasketDataset

_LIMIT_HINT = (
    f"MLlib cannot limit the length while mining, so raise {OPTION.min_support} or "
    f"{OPTION.min_count}, or use {OPTION.engine('numba')} with {OPTION.max_length}."
)
_RANKED_BASKET_SCHEMA = (
    T.StructType().add("segment", T.LongType()).add("ranks", T.ArrayType(T.IntegerType()))
)
_ITEMSET_BLOCK_BYTES = 1 << 22

# MLlib recurses once per item of a basket, so the JVM's stack size limits the basket length.
_DEFAULT_MAX_BASKET_LENGTH = 250
_ITEMS_PER_STACK_MEGABYTE = 100


def find_itemsets(
    baskets: BasketDataset, space: SearchSpace, caches: CacheScope
) -> FrequentItemsets:
    """Find the itemsets that satisfy `space.criteria`.

    Parameters
    ----------
    baskets : BasketDataset
        Its blocks must be on a Spark session that has MLlib.
    space : SearchSpace
        The result of `build_search_space` for `baskets`, with ``prune=False``.
    caches : CacheScope
        Owns the cached result.

    Returns
    -------
    FrequentItemsets

    Raises
    ------
    CoboughtError
        If the search exceeds `max_itemsets`, is certain to exceed `max_rules`, or has a basket
        that would overflow the JVM's stack.
    """
    assert isinstance(baskets.blocks, SparkBlockDataset)
    all_ranks = pa.array(np.arange(len(space.vocabulary), dtype=np.int32))
    tables = baskets.blocks.map(
        partial(_encode_baskets, vocabulary=space.vocabulary, all_ranks=all_ranks)
    )
    with CacheScope() as input_caches:
        ranked_baskets = persist_frame(tables.to_frame(_RANKED_BASKET_SCHEMA), input_caches).frame
        _check_long_baskets(ranked_baskets, space)
        itemset_frame = _fit_segments(ranked_baskets, space, baskets.blocks.core_count)
        shard_by_rank = space.plan_shards(baskets)
        itemsets = shuffle_itemsets_by_shard(itemset_frame, all_ranks, shard_by_rank, space)
        return build_itemset_batches(itemsets, space, shard_by_rank, _LIMIT_HINT, caches)


def shuffle_itemsets_by_shard(
    itemsets: DataFrame, ranked_items: pa.Array, shard_by_rank: Array, space: SearchSpace
) -> BlockDataset:
    """Convert MLlib's frequent itemsets to the input of `build_itemset_batches`.

    Parameters
    ----------
    itemsets : DataFrame
        Columns `items` and `freq`, as in `FPGrowthModel.freqItemsets`.
    ranked_items : pyarrow.Array
        The values that occur in `items`. A value's index is its rank.
    shard_by_rank : Array
    space : SearchSpace
        Itemsets longer than its `criteria.max_length` are dropped.

    Returns
    -------
    BlockDataset
        Lazy blocks of `ItemsetCounts`, grouped by shard.
    """
    max_length = space.criteria.max_length or MAX_ITEMSET_LENGTH
    return (
        SparkBlockDataset(itemsets)
        .map(partial(_encode_itemsets, ranked_items=ranked_items))
        .map(partial(enforce_limits, space=space, hint=_LIMIT_HINT))
        .map(partial(_key_by_shard, shard_by_rank=shard_by_rank, max_length=max_length))
        .shuffle_by_key(count_shards(shard_by_rank))
        .map(_split_into_batches)
    )


def _encode_baskets(
    blocks: Iterator[BasketBlock], vocabulary: ItemVocabulary, all_ranks: pa.Array
) -> Iterator[pa.Table]:
    for block in blocks:
        ranks = build_list_array(vocabulary.encode_sorted_items(block), all_ranks)
        yield pa.table({"segment": vocabulary.find_segments(block), "ranks": ranks})


def _fit_segments(ranked_baskets: DataFrame, space: SearchSpace, partition_count: int) -> DataFrame:
    """Return the union of the `freqItemsets` of all segments."""
    from pyspark.ml.fpm import FPGrowth

    min_counts = space.criteria.compute_min_counts(space.basket_counts)
    # An empty frame with the schema of freqItemsets, in case no segment has a frequent item.
    itemsets = ranked_baskets.limit(0).select(
        F.col("ranks").alias("items"), F.col("segment").alias("freq")
    )
    for segment in np.unique(space.vocabulary.segment_by_rank):
        # MLlib computes ceil(support * n) in doubles. Subtracting half a basket makes that exact.
        min_support = float((min_counts[segment] - 0.5) / space.basket_counts[segment])
        estimator = FPGrowth(
            itemsCol="ranks", minSupport=min_support, numPartitions=partition_count
        )
        model = estimator.fit(ranked_baskets.where(F.col("segment") == int(segment)))
        itemsets = itemsets.union(model.freqItemsets)
    return itemsets


def _encode_itemsets(tables: Iterator[pa.Table], ranked_items: pa.Array) -> Iterator[ItemsetCounts]:
    for table in coalesce_tables(tables, _ITEMSET_BLOCK_BYTES):
        lengths, items = flatten_lists(table["items"])
        itemsets = build_ragged_array(lengths, find_indices(items, ranked_items))
        yield ItemsetCounts(sort_rows_descending(itemsets), to_int_array(table["freq"]))


def _key_by_shard(
    blocks: Iterator[ItemsetCounts], shard_by_rank: Array, max_length: int
) -> Iterator[KeyedBlock]:
    """Also drop the itemsets above `max_length`, as MLlib has no length limit."""
    for itemsets, counts in blocks:
        kept_rows = np.flatnonzero(itemsets.lengths <= max_length)
        for shard, indices in iterate_groups(shard_by_rank[itemsets.first_values[kept_rows]]):
            rows = kept_rows[indices]
            yield KeyedBlock(shard, ItemsetCounts(take_rows(itemsets, rows), counts[rows]))


def _split_into_batches(shard_blocks: Iterator[ItemsetCounts]) -> Iterator[ItemsetCounts]:
    """Sort one shard's itemsets by descending root, and split them into blocks of bounded size."""
    blocks = list(shard_blocks)
    itemsets = concatenate_rows([block.itemsets for block in blocks])
    counts = np.concatenate([block.counts for block in blocks])
    row_order = np.argsort(-itemsets.first_values, kind="stable")
    batch_count = len(row_order) // fp_growth.ITEMSETS_PER_BATCH + 1
    for rows in np.array_split(row_order, batch_count):
        yield ItemsetCounts(take_rows(itemsets, rows), counts[rows])


def _check_long_baskets(ranked_baskets: DataFrame, space: SearchSpace) -> None:
    """Raise if a long basket would make MLlib exceed `max_itemsets` or overflow its stack."""
    # From about this length, the subsets of a single basket exceed max_itemsets.
    excessive_length = (space.criteria.max_itemsets + 1).bit_length()
    is_long = F.size("ranks") >= min(excessive_length, _DEFAULT_MAX_BASKET_LENGTH)
    long_baskets = ranked_baskets.where(is_long).groupBy("ranks").count()
    [maxima] = long_baskets.agg(
        F.max(F.size("ranks")).alias("length"), F.max("count").alias("copy_count")
    ).collect()

    min_count = int(space.criteria.compute_min_counts(space.basket_counts).max())
    if (maxima.copy_count or 0) >= min_count:  # every subset of that basket is frequent
        raise build_itemset_limit_error(space, _LIMIT_HINT)
    if (maxima.length or 0) > _get_max_basket_length(ranked_baskets.sparkSession):
        raise CoboughtError(
            f"a basket has {maxima.length:,} frequent items, which would overflow MLlib's stack. "
            f"Use {OPTION.engine('numba')}, or give the JVMs -Xss of 1 MB per "
            f"{_ITEMS_PER_STACK_MEGABYTE} items."
        )


def _get_max_basket_length(spark: SparkSession) -> int:
    """Return the longest basket that is safe with the stack size of the JVMs that run tasks."""
    is_local = re.match(r"local(\[|$)", get_setting(spark, "spark.master") or "")
    process = "driver" if is_local else "executor"
    java_options = get_setting(spark, f"spark.{process}.extraJavaOptions") or ""
    stack_sizes = re.findall(r"-Xss(\d+)[mM]", java_options)
    if not stack_sizes:
        return _DEFAULT_MAX_BASKET_LENGTH
    stack_megabytes = int(stack_sizes[-1])  # the JVM uses the last setting
    return max(_DEFAULT_MAX_BASKET_LENGTH, _ITEMS_PER_STACK_MEGABYTE * stack_megabytes)
