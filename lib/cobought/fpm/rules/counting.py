"""Aggregate the baskets that contain given itemsets: by stratum, by customer, and by value.

The work is a block-partitioned cross join. Batches of itemsets are grouped into *chunks*, baskets
are split into *partitions*, and each task matches one chunk against one partition. A second shuffle
sums each batch's partial results. Neither the itemsets nor the customers reach the driver.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from cobought._execution.aggregation import KeyedCounts, merge_counts
from cobought._execution.arrow import find_rows
from cobought._execution.block_dataset import BlockDataset, KeyedBlock
from cobought._execution.cogroup import CoGroup, Tag, TaggedBlock
from cobought._kernels.compilation import Array
from cobought._kernels.counting import count_customer_repeats, count_matches, sum_item_values
from cobought._kernels.key_packing import pack_keys
from cobought._kernels.limits import MAX_INT32, check_size
from cobought._kernels.ragged import (
    RaggedArray,
    compute_offsets,
    concatenate_rows,
    gather_slices,
    iterate_groups,
    sort_rows,
    take_rows,
)
from cobought._kernels.trie_nodes import ItemsetTrie
from cobought._messages import OPTION
from cobought.fpm.rules.aggregates import REPEAT_COLUMN_COUNT, ItemsetAggregates
from cobought.fpm.search.itemset_index import build_shared_trie
from cobought.fpm.search.sharding import MAX_RANKS_PER_TASK
from cobought.fpm.search.vocabulary import ItemVocabulary
from cobought.io.column_names import CUSTOMER_COLUMN
from cobought.preprocessing.basket_block import BasketBlock, sort_and_merge_lines
from cobought.preprocessing.dataset_statistics import BasketDataset

ITEMSETS_PER_CHUNK = 4_000_000
_ANONYMOUS_CUSTOMER = 0


class _Batch(Protocol):
    """What this module needs of an `ItemsetBatch` or a `RuleBatch`."""

    @property
    def batch_id(self) -> int: ...

    @property
    def itemsets(self) -> RaggedArray: ...


class _TaskGrid(NamedTuple):
    chunk_count: int
    partition_count: int

    def get_shuffle_key(self, chunk: int, partition: int) -> int:
        return chunk * self.partition_count + partition


class _CountRequest(NamedTuple):
    batch_id: int
    itemsets: RaggedArray


class _RankedBaskets(NamedTuple):
    """Baskets as ascending ranks. An array that is not needed is None."""

    ranks: RaggedArray
    strata: Array | None  # by basket
    customers: Array | None  # by basket
    values: Array | None  # aligned with `ranks.values`


_REQUESTS = Tag[_CountRequest]("requests")
_BASKETS = Tag[_RankedBaskets]("baskets")
_BATCHES = Tag[_Batch]("batches")
_PARTIAL_AGGREGATES = Tag[ItemsetAggregates]("partial aggregates")


def aggregate_itemsets(
    batches: BlockDataset,
    itemset_count: int,
    baskets: BasketDataset,
    vocabulary: ItemVocabulary,
    strata: pa.Table | None = None,
) -> BlockDataset:
    """Compute the `ItemsetAggregates` of each batch.

    Parameters
    ----------
    batches : BlockDataset
        Blocks with a unique `batch_id`, and `itemsets` as rows of descending ranks. It is read
        twice.
    itemset_count : int
        An estimate of the total number of itemsets, which determines the number of chunks.
    baskets : BasketDataset
        Customer repeats and values are aggregated if the baskets have them.
    vocabulary : ItemVocabulary
        Defines the ranks in `batches`.
    strata : pyarrow.Table, optional
        One row of attribute values for each stratum to count baskets in. A table without columns
        stands for a single stratum. If None, baskets are not counted.

    Returns
    -------
    BlockDataset
        Lazy (batch, ItemsetAggregates) tuples.
    """
    core_count = batches.core_count
    has_customers = baskets.has_customers
    chunk_count = itemset_count // ITEMSETS_PER_CHUNK + 1
    partitions_for_cores = (core_count + chunk_count - 1) // chunk_count
    partitions_for_memory = int(baskets.item_counts.sum()) // MAX_RANKS_PER_TASK + 1
    grid = _TaskGrid(chunk_count, max(partitions_for_cores, partitions_for_memory))

    requests = batches.map(partial(_replicate_requests, grid=grid))
    ranked_baskets = baskets.blocks.map(
        partial(
            _replicate_baskets,
            vocabulary=vocabulary,
            strata=strata,
            has_customers=has_customers,
            grid=grid,
        )
    )
    tasks = requests.union(ranked_baskets).shuffle_by_key(chunk_count * grid.partition_count)
    partial_aggregates = tasks.map(_compute_partial_aggregates)

    keyed_by_batch = batches.map(_key_batches).union(partial_aggregates)
    merge = partial(_merge_aggregates, has_strata=strata is not None, has_customers=has_customers)
    return keyed_by_batch.shuffle_by_key(max(core_count, chunk_count)).map(merge)


def _replicate_requests(batches: Iterator[_Batch], grid: _TaskGrid) -> Iterator[KeyedBlock]:
    """Send each batch's itemsets to all the tasks of its chunk."""
    for batch in batches:
        chunk = batch.batch_id % grid.chunk_count
        request = _REQUESTS.wrap(_CountRequest(batch.batch_id, batch.itemsets))
        for partition in range(grid.partition_count):
            yield KeyedBlock(grid.get_shuffle_key(chunk, partition), request)


def _replicate_baskets(
    blocks: Iterator[BasketBlock],
    vocabulary: ItemVocabulary,
    strata: pa.Table | None,
    has_customers: bool,
    grid: _TaskGrid,
) -> Iterator[KeyedBlock]:
    """Send each basket to all the tasks of its partition. A customer has a single partition."""
    for block in blocks:
        basket_count = block.item_codes.row_count
        partition_keys = np.arange(basket_count)
        customers = None
        if has_customers:
            customers = np.array(block.attributes[CUSTOMER_COLUMN].fill_null(_ANONYMOUS_CUSTOMER))
            partition_keys = np.where(customers == _ANONYMOUS_CUSTOMER, partition_keys, customers)
        basket_strata = None
        if strata is not None:
            basket_strata = find_rows(block.attributes, strata, basket_count).astype(np.int32)

        for partition, rows in iterate_groups(partition_keys % grid.partition_count):
            ranks, values = _encode_baskets(block.take_baskets(rows), vocabulary)
            baskets = _RankedBaskets(
                ranks=ranks,
                strata=None if basket_strata is None else basket_strata[rows],
                customers=None if customers is None else customers[rows],
                values=values,
            )
            for chunk in range(grid.chunk_count):
                yield KeyedBlock(grid.get_shuffle_key(chunk, partition), _BASKETS.wrap(baskets))


def _encode_baskets(
    block: BasketBlock, vocabulary: ItemVocabulary
) -> tuple[RaggedArray, Array | None]:
    """Return the baskets as ascending ranks, and the value of each item if the block has values."""
    ranks = vocabulary.encode_items(block)
    if block.line_values is None:
        return sort_rows(ranks), None
    return sort_and_merge_lines(ranks, block.line_values)


def _compute_partial_aggregates(tagged_blocks: Iterator[TaggedBlock]) -> Iterator[KeyedBlock]:
    """Match one chunk against one partition. Outputs are keyed by batch ID."""
    cogroup = CoGroup(tagged_blocks)
    requests = cogroup.get_blocks(_REQUESTS)
    basket_blocks = cogroup.get_blocks(_BASKETS)
    if not requests or not basket_blocks:
        return
    ranks = concatenate_rows([block.ranks for block in basket_blocks])
    strata = _concatenate_optional([block.strata for block in basket_blocks])
    customers = _concatenate_optional([block.customers for block in basket_blocks])
    values = _concatenate_optional([block.values for block in basket_blocks])
    trie, nodes_by_request = build_shared_trie([request.itemsets for request in requests])

    counts = None if strata is None else _count_by_stratum(trie, nodes_by_request, ranks, strata)
    repeats = None if customers is None else _count_repeats(trie, ranks, customers)
    value_sums = None if values is None else _sum_values(trie, nodes_by_request, ranks, values)
    # `counts` and `value_sums` are iterators, so one request's result is copied at a time.
    for request, nodes in zip(requests, nodes_by_request, strict=True):
        aggregates = ItemsetAggregates(
            counts=None if counts is None else next(counts),
            repeats=None if repeats is None else repeats[nodes],
            values=None if value_sums is None else next(value_sums),
        )
        yield KeyedBlock(request.batch_id, _PARTIAL_AGGREGATES.wrap(aggregates))


def _concatenate_optional(arrays: Sequence[Array | None]) -> Array | None:
    present_arrays = [array for array in arrays if array is not None]
    return np.concatenate(present_arrays) if present_arrays else None


def _count_by_stratum(
    trie: ItemsetTrie, nodes_by_request: Sequence[Array], baskets: RaggedArray, strata: Array
) -> Iterator[KeyedCounts]:
    """Count now, and return `ItemsetAggregates.counts` for each request lazily."""
    parts_by_request: list[list[KeyedCounts]] = [[] for _ in nodes_by_request]
    for stratum, basket_rows in iterate_groups(strata):
        counts = np.zeros(trie.node_count, np.int64)
        weights = np.ones(len(basket_rows))
        count_matches(trie, take_rows(baskets, basket_rows), weights, counts)
        for parts, nodes in zip(parts_by_request, nodes_by_request, strict=True):
            matched_rows = np.flatnonzero(counts[nodes])
            parts.append(KeyedCounts(pack_keys(stratum, matched_rows), counts[nodes[matched_rows]]))
    return (
        KeyedCounts(
            keys=np.concatenate([part.keys for part in parts]),
            counts=np.concatenate([part.counts for part in parts]),
        )
        for parts in parts_by_request
    )


def _count_repeats(trie: ItemsetTrie, baskets: RaggedArray, customers: Array) -> Array:
    """Return `ItemsetAggregates.repeats`, by trie node instead of by row."""
    basket_order = np.argsort(customers)
    basket_order = basket_order[customers[basket_order] != _ANONYMOUS_CUSTOMER]
    repeats = np.zeros((trie.node_count, REPEAT_COLUMN_COUNT), np.int64)
    count_customer_repeats(trie, take_rows(baskets, basket_order), customers[basket_order], repeats)
    return repeats


def _sum_values(
    trie: ItemsetTrie, nodes_by_request: Sequence[Array], baskets: RaggedArray, values: Array
) -> Iterator[Array]:
    """Yield `ItemsetAggregates.values` for each request."""
    offsets = compute_offsets(trie.length[: trie.node_count])  # one sum per item of each node
    sum_count = int(offsets[-1])
    check_size(  # `gather_slices` copies the indices of the sums as int32
        "the number of itemset members to sum values for in one task",
        sum_count,
        MAX_INT32,
        f"Lower {OPTION.max_length}, or raise {OPTION.min_support} or {OPTION.min_count}.",
    )
    sums = np.zeros(sum_count, np.int64)
    sum_item_values(trie, baskets, values, offsets, sums)
    sum_indices = np.arange(sum_count, dtype=np.int32)
    for nodes in nodes_by_request:
        yield sums[gather_slices(sum_indices, offsets[nodes], trie.length[nodes]).values]


def _key_batches(batches: Iterator[_Batch]) -> Iterator[KeyedBlock]:
    for batch in batches:
        yield KeyedBlock(batch.batch_id, _BATCHES.wrap(batch))


def _merge_aggregates(
    tagged_blocks: Iterator[TaggedBlock], has_strata: bool, has_customers: bool
) -> Iterator[tuple[_Batch, ItemsetAggregates]]:
    """Sum one batch's partial aggregates over the partitions."""
    cogroup = CoGroup(tagged_blocks)
    [batch] = cogroup.get_blocks(_BATCHES)
    parts = cogroup.get_blocks(_PARTIAL_AGGREGATES)
    counts = [part.counts for part in parts if part.counts is not None]
    repeats = [part.repeats for part in parts if part.repeats is not None]
    values = [part.values for part in parts if part.values is not None]
    aggregates = ItemsetAggregates(
        counts=next(merge_counts(counts)) if has_strata else None,
        repeats=np.sum(repeats, axis=0) if has_customers else None,
        values=np.sum(values, axis=0) if values else None,
    )
    yield batch, aggregates
