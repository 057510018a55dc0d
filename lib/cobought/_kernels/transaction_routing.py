"""Generate the group-dependent transactions of Parallel FP-Growth (PFP; Li et al. 2008).

PFP divides the items into groups, here called shards, and mines each shard independently. A shard
mines the itemsets whose least frequent item belongs to it. For those, it needs only the prefix of
each sorted basket that ends at the basket's last item in that shard. The paper calls this prefix a
group-dependent transaction, and Spark MLlib calls it a conditional transaction.

This module is PFP's mapper, with a combiner: equal prefixes are merged into one weighted
transaction before the shuffle.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, inline_kernel, kernel
from cobought._kernels.limits import MAX_UINT16, MAX_UINT32, check_size
from cobought._kernels.ragged import (
    RaggedArray,
    build_ragged_array,
    compute_offsets,
    downcast_unsigned,
)
from cobought._messages import OPTION

COPY_WIDTH = 16  # ranks per fixed-width copy; arrays of ranks end in this much padding
MAX_TRANSACTION_WEIGHT = MAX_UINT16
MAX_TRANSACTION_LENGTH = MAX_UINT16
PREFIX_CACHE_SIZE = 1 << 15  # slots; small enough to stay in the CPU cache
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
_HASH_SHIFT = 40  # the high bits of a multiplicative hash are the best mixed
_NO_SHARD = 0  # kernels number shards from 1, so that an unassigned rank needs no branch


class ConditionalTransactions(NamedTuple):
    """The weighted basket prefixes for one shard.

    Attributes
    ----------
    lengths : uint8 or uint16[transaction_count]
        The number of ranks in each transaction.
    ranks : uint16 or uint32[sum(lengths)]
        The ascending ranks of each transaction, concatenated. See `get_rank_dtype`.
    weights : uint8 or uint16[transaction_count]
        The number of baskets that each transaction represents.
    """

    lengths: Array
    ranks: Array
    weights: Array

    @property
    def rows(self) -> RaggedArray:
        return build_ragged_array(self.lengths, self.ranks)


class Prefixes(NamedTuple):
    """The merged prefixes of a block of baskets. There is at most one per basket item.

    Attributes
    ----------
    start, length : uint32[basket_item_count]
        The range of each prefix in the block's ranks.
    weight : uint32[basket_item_count]
        The number of baskets that were merged into it.
    shard : uint32[basket_item_count]
        Its destination, numbered from 1.
    """

    start: Array
    length: Array
    weight: Array
    shard: Array


class ShardState(NamedTuple):
    """Counters by shard, numbered from 1.

    Attributes
    ----------
    prefix_count, total_length : int64[shard_count + 1]
        The number of the shard's prefixes, and the sum of their lengths.
    last_index : int64[shard_count + 1]
        The index in the block's ranks of the shard's last item so far.
    """

    prefix_count: Array
    total_length: Array
    last_index: Array


class PrefixCache(NamedTuple):
    """A direct-mapped cache of recent prefixes. An evicted prefix is only sent a second time.

    Attributes
    ----------
    prefix_hash, prefix_index : int64[PREFIX_CACHE_SIZE]
        The hash of the prefix in each slot, and its index in Prefixes.
    """

    prefix_hash: Array
    prefix_index: Array


class BasketBuffers(NamedTuple):
    """Scratch buffers for one basket.

    Attributes
    ----------
    prefix_hash : int64[max_basket_length + 1]
        The hash of the prefix that ends at each index of the basket.
    prefix_ends : int64[max_basket_length + 1]
        The indices in the basket of each shard's last item.
    """

    prefix_hash: Array
    prefix_ends: Array


def get_rank_dtype(rank_count: int) -> type:
    """Return the smaller of uint16 and uint32 that can store ranks below `rank_count`."""
    return np.uint16 if rank_count <= MAX_UINT16 + 1 else np.uint32


def route_transactions(
    baskets: RaggedArray, shard_by_rank: Array
) -> Iterator[tuple[int, ConditionalTransactions]]:
    """Split a block of baskets into the conditional transactions of each shard.

    Parameters
    ----------
    baskets : RaggedArray
        The ascending ranks of each basket.
    shard_by_rank : int32[rank_count]
        The shard that mines each rank, or -1 for none.

    Yields
    ------
    shard : int
        Each shard that has an item in `baskets`, in ascending order.
    transactions : ConditionalTransactions
        Every basket's prefix up to its last item in that shard.

    Raises
    ------
    CoboughtError
        If the block's size exceeds uint32, or a basket's length exceeds MAX_TRANSACTION_LENGTH.
    """
    basket_item_count = len(baskets.values)
    check_size(  # `Prefixes.start` is uint32
        "the number of basket items in one block",
        basket_item_count,
        MAX_UINT32,
        "Repartition the input into smaller partitions.",
    )
    max_basket_length = int(baskets.lengths.max(initial=0))
    check_size(
        "the number of frequent items in one basket",
        max_basket_length,
        MAX_TRANSACTION_LENGTH,
        f"Exclude such baskets with {OPTION.max_basket_size}.",
    )
    ranks: Array = np.zeros(basket_item_count + COPY_WIDTH, get_rank_dtype(len(shard_by_rank)))
    ranks[:basket_item_count] = baskets.values
    shard_count = shard_by_rank.max(initial=0) + 1
    shards = ShardState(*np.zeros((len(ShardState._fields), shard_count + 1), np.int64))
    prefixes = Prefixes(*np.empty((len(Prefixes._fields), basket_item_count), np.uint32))
    cache = PrefixCache(*np.zeros((len(PrefixCache._fields), PREFIX_CACHE_SIZE), np.int64))
    buffers = BasketBuffers(
        prefix_hash=np.zeros(max_basket_length + 1, np.int64),
        prefix_ends=np.zeros(max_basket_length + 1, np.int64),
    )
    _collect_prefixes(baskets.offsets, ranks, shard_by_rank + 1, shards, buffers, cache, prefixes)
    yield from _group_by_shard(ranks, prefixes, shards)


def _group_by_shard(
    ranks: Array, prefixes: Prefixes, shards: ShardState
) -> Iterator[tuple[int, ConditionalTransactions]]:
    """Counting-sort the prefixes by shard, and yield each shard's slice."""
    transaction_offsets = compute_offsets(shards.prefix_count)
    rank_offsets = compute_offsets(shards.total_length + COPY_WIDTH)
    grouped = ConditionalTransactions(
        lengths=np.empty(transaction_offsets[-1], np.uint16),
        ranks=np.empty(rank_offsets[-1], ranks.dtype),
        weights=np.empty(transaction_offsets[-1], np.uint16),
    )
    _scatter_prefixes(ranks, prefixes, transaction_offsets.copy(), rank_offsets.copy(), grouped)
    for shard in np.flatnonzero(shards.prefix_count):
        rows = slice(transaction_offsets[shard], transaction_offsets[shard + 1])
        transactions = ConditionalTransactions(
            lengths=downcast_unsigned(grouped.lengths[rows]),
            ranks=grouped.ranks[rank_offsets[shard] :][: shards.total_length[shard]],
            weights=downcast_unsigned(grouped.weights[rows]),
        )
        yield int(shard) - 1, transactions


@inline_kernel
def _is_same_prefix(ranks: Array, left_start: int, right_start: int, length: int) -> bool:
    index = 0
    while index < length and ranks[left_start + index] == ranks[right_start + index]:
        index += 1
    return index == length


@inline_kernel
def _find_prefix_ends(
    ranks: Array,
    start: int,
    stop: int,
    shard_by_rank: Array,
    shards: ShardState,
    out: BasketBuffers,
) -> int:
    """Fill `out` for the basket ``ranks[start:stop]``, and return its number of prefixes."""
    prefix_hash = 0
    for index in range(start, stop):
        rank = ranks[np.uint64(index)]
        prefix_hash = (prefix_hash + rank + 1) * _HASH_MULTIPLIER
        out.prefix_hash[np.uint64(index - start)] = prefix_hash
        shards.last_index[np.uint32(shard_by_rank[rank])] = index
    shards.last_index[_NO_SHARD] = -1
    end_count = 0
    for index in range(start, stop):
        out.prefix_ends[np.uint64(end_count)] = index - start
        shard = np.uint32(shard_by_rank[ranks[np.uint64(index)]])
        end_count += shards.last_index[shard] == index
    return end_count


@kernel
def _collect_prefixes(
    offsets: Array,
    ranks: Array,
    shard_by_rank: Array,
    shards: ShardState,
    buffers: BasketBuffers,
    cache: PrefixCache,
    out: Prefixes,
) -> None:
    """List each basket's prefixes in `out`, merging equal ones, and count them in `shards`.

    offsets : int64[basket_count + 1], the start of each basket in `ranks`
    ranks : uint16 or uint32[basket_item_count + COPY_WIDTH], the concatenated baskets
    shard_by_rank : int32[rank_count], the shard of each rank, numbered from 1
    """
    size = 0
    for row in range(len(offsets) - 1):
        start = offsets[row]
        stop = offsets[row + 1]
        end_count = _find_prefix_ends(ranks, start, stop, shard_by_rank, shards, buffers)
        for end in buffers.prefix_ends[:end_count]:
            prefix_hash = buffers.prefix_hash[end]
            length = end + 1
            slot = (prefix_hash >> _HASH_SHIFT) & (PREFIX_CACHE_SIZE - 1)
            cached_prefix = cache.prefix_index[slot]
            if (
                cache.prefix_hash[slot] == prefix_hash
                and cached_prefix < size
                and out.length[cached_prefix] == length
                and out.weight[cached_prefix] < MAX_TRANSACTION_WEIGHT
                and _is_same_prefix(ranks, np.int64(out.start[cached_prefix]), start, length)
            ):
                out.weight[cached_prefix] += 1
                continue
            shard = shard_by_rank[ranks[start + end]]
            cache.prefix_hash[slot] = prefix_hash
            cache.prefix_index[slot] = size
            out.start[size] = start
            out.length[size] = length
            out.weight[size] = 1
            out.shard[size] = shard
            shards.prefix_count[shard] += 1
            shards.total_length[shard] += length
            size += 1


@kernel
def _scatter_prefixes(
    ranks: Array,
    prefixes: Prefixes,
    next_transaction: Array,
    next_rank: Array,
    out: ConditionalTransactions,
) -> None:
    """Copy each prefix to its shard's range of `out`.

    ranks : uint16 or uint32[basket_item_count + COPY_WIDTH], the concatenated baskets
    next_transaction : int64[shard_count + 2], each shard's write index in `out.lengths`
    next_rank : int64[shard_count + 2], each shard's write index in `out.ranks`
    """
    for prefix in range(len(out.lengths)):
        shard = prefixes.shard[prefix]
        length = prefixes.length[prefix]
        transaction = next_transaction[shard]
        out.lengths[transaction] = length
        out.weights[transaction] = prefixes.weight[prefix]
        # Fixed-width copies; the shard's next transaction overwrites the excess.
        for offset in range(0, length, COPY_WIDTH):
            source = np.uint64(prefixes.start[prefix] + offset)
            target = np.uint64(next_rank[shard] + offset)
            for lane in range(COPY_WIDTH):
                out.ranks[target + np.uint64(lane)] = ranks[source + np.uint64(lane)]
        next_transaction[shard] += 1
        next_rank[shard] += length
