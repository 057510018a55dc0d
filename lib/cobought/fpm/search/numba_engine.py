"""The default engine: Parallel FP-Growth with compiled kernels.

`route_baskets` is the paper's mapper, which emits group-dependent conditional transactions, and
`grow_shard` is its reducer, which runs FP-Growth on the transactions of one shard.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from cobought._execution.block_dataset import KeyedBlock
from cobought._execution.caching import CacheScope
from cobought._kernels.compilation import Array
from cobought._kernels.fp_growth import grow_itemsets
from cobought._kernels.pattern_bases import locate_pattern_bases
from cobought._kernels.search_constraints import SearchConstraints
from cobought._kernels.transaction_routing import ConditionalTransactions, route_transactions
from cobought._messages import OPTION
from cobought.fpm.search.batches import FrequentItemsets, build_itemset_batches
from cobought.fpm.search.itemset_index import ItemsetCounts
from cobought.fpm.search.limits import build_itemset_limit_error, compute_itemset_count_lower_bound
from cobought.fpm.search.search_space import SearchSpace
from cobought.fpm.search.sharding import count_shards
from cobought.fpm.search.vocabulary import ItemVocabulary
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.dataset_statistics import BasketDataset

_NO_SHARD = -1
_LIMIT_HINT = (
    f"Raise {OPTION.min_support}, {OPTION.min_count} or the {OPTION.mine_by} threshold, "
    f"or lower {OPTION.max_length}."
)


def find_itemsets(
    baskets: BasketDataset, space: SearchSpace, caches: CacheScope
) -> FrequentItemsets:
    """Find the itemsets that satisfy `space.criteria`.

    Parameters
    ----------
    baskets : BasketDataset
    space : SearchSpace
        The result of `build_search_space` for `baskets`.
    caches : CacheScope
        Owns the cached result.

    Returns
    -------
    FrequentItemsets

    Raises
    ------
    CoboughtError
        If the search exceeds `max_itemsets`, or is certain to exceed `max_rules`.
    """
    if compute_itemset_count_lower_bound(space) > space.criteria.max_itemsets:
        raise build_itemset_limit_error(space, _LIMIT_HINT)
    shard_by_rank = space.plan_shards(baskets)
    shard_by_root = np.where(space.is_root, shard_by_rank, _NO_SHARD).astype(np.int32)
    route = partial(route_baskets, vocabulary=space.vocabulary)
    grow = partial(grow_shard, shard_by_rank=shard_by_root, constraints=space.build_constraints())

    root_transactions = baskets.blocks.map(partial(route, shard_by_rank=shard_by_root))
    itemsets = root_transactions.shuffle_by_key(count_shards(shard_by_rank)).map(grow)
    subset_transactions = None
    if space.skips_subsets:  # a skipped subset can have any highest rank, not only a root
        subset_transactions = baskets.blocks.map(partial(route, shard_by_rank=shard_by_rank))
    return build_itemset_batches(
        itemsets, space, shard_by_rank, _LIMIT_HINT, caches, transactions=subset_transactions
    )


def route_baskets(
    blocks: Iterator[BasketBlock], vocabulary: ItemVocabulary, shard_by_rank: Array
) -> Iterator[KeyedBlock]:
    """Convert baskets to group-dependent conditional transactions.

    Parameters
    ----------
    blocks : iterator of BasketBlock
    vocabulary : ItemVocabulary
    shard_by_rank : Array
        int32; -1 for a rank that needs no transactions.

    Yields
    ------
    KeyedBlock
        A shard, and its `ConditionalTransactions` from one block: each basket's ascending ranks,
        up to the last rank of that shard.
    """
    for block in blocks:
        ranked_baskets = vocabulary.encode_sorted_items(block)
        for shard, transactions in route_transactions(ranked_baskets, shard_by_rank):
            yield KeyedBlock(shard, transactions)


def grow_shard(
    transactions: Iterator[ConditionalTransactions],
    shard_by_rank: Array,
    constraints: SearchConstraints,
) -> Iterator[ItemsetCounts]:
    """Run FP-Growth from each root of one shard.

    Parameters
    ----------
    transactions : iterator of ConditionalTransactions
        All the blocks that `route_baskets` keyed by this shard; at least one.
    shard_by_rank : Array
        As given to `route_baskets`.
    constraints : SearchConstraints

    Yields
    ------
    ItemsetCounts
        Blocks of bounded size. The search is suspended between them.
    """
    blocks = list(transactions)
    # A conditional transaction ends in a rank of the shard that it was sent to.
    shard = shard_by_rank[blocks[0].ranks[-1]]
    pattern_bases = locate_pattern_bases(blocks, shard_by_rank == shard)
    for itemsets, counts in grow_itemsets(pattern_bases, constraints):
        yield ItemsetCounts(itemsets, counts)
