"""Turn an engine's itemsets into self-contained batches, with the counts of all their subsets.

A subset is owned by the shard of its highest rank, which is often not the shard of the itemset. So
the counts are looked up by a distributed join, in three steps with a shuffle between each two:

1. `_request_subset_counts` sends each batch's missing subsets to the shards that own them.
2. `_look_up_subset_counts` runs once per shard, and sends the counts to the requesting batches.
3. `_assemble_batch` runs once per batch, and appends the subsets to it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cobought._execution.block_dataset import BlockDataset, KeyedBlock, SideOutput
from cobought._execution.caching import CacheScope
from cobought._execution.cogroup import CoGroup, Tag, TaggedBlock
from cobought._kernels.compilation import Array
from cobought._kernels.counting import count_matches
from cobought._kernels.ragged import RaggedArray, concatenate_rows, iterate_groups, take_rows
from cobought._kernels.transaction_routing import ConditionalTransactions
from cobought._kernels.trie import build_trie, find_nodes, get_itemsets, link_subsets
from cobought.fpm.search.itemset_index import (
    ItemsetBatch,
    ItemsetCounts,
    ItemsetIndex,
    apply_itemset_criteria,
    build_shared_trie,
)
from cobought.fpm.search.limits import build_itemset_limit_error, enforce_limits
from cobought.fpm.search.search_space import SearchSpace
from cobought.fpm.search.sharding import count_shards

# A shard's first quota is this multiple of an equal share of `max_itemsets`. Each retry multiplies
# the quota by it again.
QUOTA_GROWTH_FACTOR = 4
# All progress reports go to one shuffle key, so that one task can sum them.
_PROGRESS_KEY = 0


@dataclass(frozen=True)
class FrequentItemsets:
    """The result of a search: the cached batches, and their totals."""

    space: SearchSpace
    batches: BlockDataset  # of ItemsetBatch
    shard_by_rank: Array
    indexed_itemset_count: int  # the rows of all batches, including the subsets
    rule_count: int  # the rules that satisfy the criteria
    max_length: int  # of the longest itemset found


class _SubsetRequest(NamedTuple):
    batch_id: int
    itemsets: RaggedArray


class _SubsetResponse(NamedTuple):
    itemsets: RaggedArray
    counts: Array
    is_in_result: Array


class _ProgressReport(NamedTuple):
    itemset_count: int  # in one block of a shard
    is_over_quota: bool


class _BatchSummary(NamedTuple):
    row_count: int = 0
    rule_count: int = 0
    max_length: int = 0
    is_over_quota: bool = False  # some shard stopped early, so the batches are incomplete


_BATCHES = Tag[ItemsetBatch]("batches")
_REQUESTS = Tag[_SubsetRequest]("requests")
_RESPONSES = Tag[_SubsetResponse]("responses")
_TRANSACTIONS = Tag[ConditionalTransactions]("transactions")
_PROGRESS = Tag[_ProgressReport]("progress")


def build_itemset_batches(
    itemsets: BlockDataset,
    space: SearchSpace,
    shard_by_rank: Array,
    limit_hint: str,
    caches: CacheScope,
    transactions: BlockDataset | None = None,
) -> FrequentItemsets:
    """Run the search, and cache its itemsets as batches that include their subsets.

    Parameters
    ----------
    itemsets : BlockDataset
        The lazy output of an engine: blocks of `ItemsetCounts`, grouped by shard.
    space : SearchSpace
    shard_by_rank : Array
    limit_hint : str
        The remedy to suggest if `max_itemsets` is exceeded.
    caches : CacheScope
        Owns the cached batches.
    transactions : BlockDataset, optional
        `ConditionalTransactions`, keyed by shard. Required if `itemsets` can lack some subsets,
        which are then counted in these.

    Returns
    -------
    FrequentItemsets

    Raises
    ------
    CoboughtError
        If the itemsets exceed `max_itemsets`, or one shard's rules are certain to exceed
        `max_rules`. The caller checks the total `rule_count`.
    """
    shard_count = count_shards(shard_by_rank)
    itemsets = itemsets.map(partial(enforce_limits, space=space, hint=limit_hint))
    look_up = partial(_look_up_subset_counts, space=space, limit_hint=limit_hint)
    quota = (space.criteria.max_itemsets + shard_count - 1) // shard_count
    # Tasks cannot see each other's counts, so each shard stops at a quota. Then either the sum
    # exceeds max_itemsets, or a few shards have most of the itemsets and all retry with more.
    while True:
        quota *= QUOTA_GROWTH_FACTOR
        requests = itemsets.map(
            partial(_request_subset_counts, shard_by_rank=shard_by_rank, quota=quota)
        )
        if transactions is not None:
            requests = requests.union(transactions.map(_tag_transactions))
        responses = requests.shuffle_by_key(shard_count).map(look_up)
        batches = responses.shuffle_by_key(shard_count).map(partial(_assemble_batch, space=space))
        persisted = batches.persist(caches)
        summaries: list[_BatchSummary] = persisted.side_outputs.collect()
        if not any(summary.is_over_quota for summary in summaries):
            return FrequentItemsets(
                space=space,
                batches=persisted.blocks,
                shard_by_rank=shard_by_rank,
                indexed_itemset_count=sum(summary.row_count for summary in summaries),
                rule_count=sum(summary.rule_count for summary in summaries),
                max_length=max((summary.max_length for summary in summaries), default=0),
            )
        persisted.unpersist()


def _tag_transactions(keyed_transactions: Iterator[KeyedBlock]) -> Iterator[KeyedBlock]:
    for shard, transactions in keyed_transactions:
        yield KeyedBlock(shard, _TRANSACTIONS.wrap(transactions))


def _request_subset_counts(
    blocks: Iterator[ItemsetCounts], shard_by_rank: Array, quota: int
) -> Iterator[KeyedBlock]:
    """Make a batch of each block of one shard, and key its missing subsets by their shards."""
    shard_count = count_shards(shard_by_rank)
    itemset_count = 0
    for block_index, block in enumerate(blocks):
        row_count = block.itemsets.row_count
        itemset_count += row_count
        is_over_quota = itemset_count > quota
        yield KeyedBlock(_PROGRESS_KEY, _PROGRESS.wrap(_ProgressReport(row_count, is_over_quota)))
        if is_over_quota:
            return

        shard = int(shard_by_rank[block.itemsets.values[0]])
        # The ID is unique, and its rotation spreads one shard's batches over the later tasks.
        batch_id = block_index * shard_count + (shard + block_index) % shard_count
        batch = ItemsetBatch(
            batch_id=batch_id,
            itemsets=block.itemsets,
            counts=block.counts,
            is_in_result=np.ones(row_count, bool),
            owned_row_count=row_count,
        )
        yield KeyedBlock(shard, _BATCHES.wrap(batch))

        subsets = _find_missing_subsets(block.itemsets)
        for owner_shard, rows in iterate_groups(shard_by_rank[subsets.first_values]):
            request = _SubsetRequest(batch_id, take_rows(subsets, rows))
            yield KeyedBlock(owner_shard, _REQUESTS.wrap(request))


def _find_missing_subsets(itemsets: RaggedArray) -> RaggedArray:
    """Return the non-empty subsets of `itemsets` that are not themselves among its rows."""
    trie, nodes = build_trie(itemsets)
    trie, _ = link_subsets(trie)
    is_missing = np.arange(trie.node_count) > 0  # node 0 is the empty set
    is_missing[nodes] = False
    return get_itemsets(trie, np.flatnonzero(is_missing))


def _look_up_subset_counts(
    tagged_blocks: Iterator[TaggedBlock], space: SearchSpace, limit_hint: str
) -> Iterator[KeyedBlock]:
    """Answer the requests to one shard, and forward its batches. Outputs are keyed by batch ID."""
    cogroup = CoGroup(tagged_blocks)
    reports = cogroup.get_blocks(_PROGRESS)
    if sum(report.itemset_count for report in reports) > space.criteria.max_itemsets:
        raise build_itemset_limit_error(space, limit_hint)
    for report in reports:
        if report.is_over_quota:
            yield KeyedBlock(_PROGRESS_KEY, _PROGRESS.wrap(report))

    batches = cogroup.get_blocks(_BATCHES)
    for batch in batches:
        yield KeyedBlock(batch.batch_id, _BATCHES.wrap(batch))
    if requests := cogroup.get_blocks(_REQUESTS):
        yield from _build_responses(requests, batches, cogroup.get_blocks(_TRANSACTIONS))


def _build_responses(
    requests: Sequence[_SubsetRequest],
    batches: Sequence[ItemsetBatch],
    transaction_blocks: Sequence[ConditionalTransactions],
) -> Iterator[KeyedBlock]:
    # Only the requested subsets are indexed, as they are far fewer than the shard's itemsets.
    trie, nodes_by_request = build_shared_trie([request.itemsets for request in requests])
    counts = np.zeros(trie.node_count, np.int64)
    is_in_result = np.zeros(trie.node_count, bool)
    for transactions in transaction_blocks:
        count_matches(trie, transactions.rows, transactions.weights, counts)
    for batch in batches:
        nodes = find_nodes(trie, batch.itemsets)  # node 0, which no request reads, if absent
        counts[nodes] = batch.counts
        is_in_result[nodes] = True
    for request, nodes in zip(requests, nodes_by_request, strict=True):
        response = _SubsetResponse(request.itemsets, counts[nodes], is_in_result[nodes])
        yield KeyedBlock(request.batch_id, _RESPONSES.wrap(response))


def _assemble_batch(
    tagged_blocks: Iterator[TaggedBlock], space: SearchSpace
) -> Iterator[ItemsetBatch | SideOutput]:
    """Append its subsets to one batch, and apply the criteria. The side output is its summary."""
    cogroup = CoGroup(tagged_blocks)
    if cogroup.get_blocks(_PROGRESS):  # only the reports of exceeded quotas are forwarded
        yield SideOutput(_BatchSummary(is_over_quota=True))
        return
    [batch] = cogroup.get_blocks(_BATCHES)
    parts: list[ItemsetBatch | _SubsetResponse] = [batch, *cogroup.get_blocks(_RESPONSES)]
    batch = batch._replace(
        itemsets=concatenate_rows([part.itemsets for part in parts]),
        counts=np.concatenate([part.counts for part in parts]),
        is_in_result=np.concatenate([part.is_in_result for part in parts]),
    )
    index = ItemsetIndex.from_batch(batch, space)
    batch = apply_itemset_criteria(batch, index)
    summary = _BatchSummary(
        row_count=batch.itemsets.row_count,
        rule_count=sum(len(rules.itemset) for rules in index.iterate_rules()),
        max_length=int(batch.itemsets.lengths.max()),
    )
    yield batch
    yield SideOutput(summary)
