"""Build the itemset table from the batches: all itemsets, or only the closed or maximal ones.

An itemset is *closed* if no proper superset in the result has the same count, and *maximal* if the
result has no proper superset of it. Supersets can be in any batch, so both tests need a shuffle.
"""

from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import to_nullable_floats
from cobought._execution.block_dataset import BlockDataset, KeyedBlock
from cobought._execution.cogroup import CoGroup, Tag, TaggedBlock
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import RaggedArray, iterate_groups, take_rows
from cobought._kernels.rule_generation import compute_max_superset_counts
from cobought._kernels.trie import get_itemsets
from cobought.fpm.search.batches import FrequentItemsets
from cobought.fpm.search.itemset_index import ItemsetBatch, ItemsetIndex, build_shared_trie
from cobought.fpm.search.search_space import SearchSpace
from cobought.fpm.search.sharding import count_shards
from cobought.stats.measures import NULL_INVARIANT_MEASURES


class _Candidates(NamedTuple):
    itemsets: RaggedArray
    table: pa.Table  # the output row of each itemset


class _SupersetCounts(NamedTuple):
    itemsets: RaggedArray
    max_counts: Array  # by row: the highest count of a proper superset in one batch, or 0


_CANDIDATES = Tag[_Candidates]("candidates")
_SUPERSET_COUNTS = Tag[_SupersetCounts]("superset counts")


def build_itemset_schema(segment_schema: pa.Schema, item_type: pa.DataType) -> pa.Schema:
    """Return the schema of the itemset table, which starts with the segment columns."""
    return pa.schema(
        [
            *segment_schema,
            ("items", pa.list_(item_type)),
            ("length", pa.int32()),
            ("count", pa.int64()),
            ("support", pa.float64()),
            *((name, pa.float64()) for name in NULL_INVARIANT_MEASURES),
        ]
    )


def build_itemset_tables(
    itemsets: FrequentItemsets, computed_columns: Collection[str]
) -> BlockDataset:
    """Decode the itemsets of the type that the criteria select, and compute their measures.

    Parameters
    ----------
    itemsets : FrequentItemsets
    computed_columns : collection of str
        The measures to compute. The other measure columns are NULL.

    Returns
    -------
    BlockDataset
        Lazy Arrow tables with the columns of `build_itemset_schema`.
    """
    space = itemsets.space
    itemset_type = space.criteria.itemset_type
    if itemset_type == "all":
        return itemsets.batches.map(
            partial(_build_tables, space=space, computed_columns=computed_columns)
        )
    key_by_shard = partial(
        _key_candidates_and_superset_counts,
        space=space,
        computed_columns=computed_columns,
        shard_by_rank=itemsets.shard_by_rank,
    )
    shards = itemsets.batches.map(key_by_shard).shuffle_by_key(count_shards(itemsets.shard_by_rank))
    return shards.map(partial(_filter_candidates, itemset_type=itemset_type))


def _build_tables(
    batches: Iterator[ItemsetBatch], space: SearchSpace, computed_columns: Collection[str]
) -> Iterator[pa.Table]:
    for batch in batches:
        yield _build_table(ItemsetIndex.from_batch(batch, space), computed_columns)


def _build_table(index: ItemsetIndex, computed_columns: Collection[str]) -> pa.Table:
    vocabulary = index.space.vocabulary
    nodes = index.result_nodes
    itemsets = get_itemsets(index.trie, nodes)
    counts = index.lattice.counts[nodes]
    segments = index.get_segments(itemsets)
    columns = {
        **vocabulary.get_segment_columns(segments),
        "items": vocabulary.decode_itemsets(itemsets),
        "length": itemsets.lengths,
        "count": counts,
        "support": counts / index.space.basket_counts[segments],
    }
    measure_names = [name for name in NULL_INVARIANT_MEASURES if name in computed_columns]
    measures = index.compute_measures(nodes, itemsets, measure_names)
    missing_values = np.full(len(nodes), np.nan)
    for name in NULL_INVARIANT_MEASURES:
        columns[name] = to_nullable_floats(measures.get(name, missing_values))
    return pa.table(columns)


def _key_candidates_and_superset_counts(
    batches: Iterator[ItemsetBatch],
    space: SearchSpace,
    computed_columns: Collection[str],
    shard_by_rank: Array,
) -> Iterator[KeyedBlock]:
    """Send each itemset's shard its output row, and its highest superset count in each batch."""
    for batch in batches:
        index = ItemsetIndex.from_batch(batch, space)
        shard_by_row = shard_by_rank[batch.itemsets.first_values]
        batch_shard = int(shard_by_row[0])  # the owned rows come first, and share a shard
        candidates = _Candidates(
            get_itemsets(index.trie, index.result_nodes), _build_table(index, computed_columns)
        )
        yield KeyedBlock(batch_shard, _CANDIDATES.wrap(candidates))

        max_counts = compute_max_superset_counts(index.lattice)
        for shard, rows in iterate_groups(shard_by_row):
            superset_counts = _SupersetCounts(
                take_rows(batch.itemsets, rows), max_counts[index.node_by_row[rows]]
            )
            yield KeyedBlock(shard, _SUPERSET_COUNTS.wrap(superset_counts))


def _filter_candidates(
    tagged_blocks: Iterator[TaggedBlock], itemset_type: str
) -> Iterator[pa.Table]:
    """Keep the closed or the maximal itemsets of one shard."""
    cogroup = CoGroup(tagged_blocks)
    count_blocks = cogroup.get_blocks(_SUPERSET_COUNTS)
    candidate_blocks = cogroup.get_blocks(_CANDIDATES)
    trie, nodes_by_block = build_shared_trie(
        [block.itemsets for block in count_blocks] + [block.itemsets for block in candidate_blocks]
    )
    count_nodes = nodes_by_block[: len(count_blocks)]
    candidate_nodes = nodes_by_block[len(count_blocks) :]

    max_superset_counts = np.zeros(trie.node_count, np.int64)
    for superset_counts, nodes in zip(count_blocks, count_nodes, strict=True):
        max_superset_counts[nodes] = np.maximum(
            max_superset_counts[nodes], superset_counts.max_counts
        )
    for candidates, nodes in zip(candidate_blocks, candidate_nodes, strict=True):
        if itemset_type == "closed":
            is_kept = max_superset_counts[nodes] < candidates.table["count"].to_numpy()
        else:
            is_kept = max_superset_counts[nodes] == 0
        yield candidates.table.filter(is_kept)
