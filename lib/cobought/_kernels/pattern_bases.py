"""Locate each item's conditional pattern base in the transactions of one shard.

A base is a list of spans. A span refers to the part of one transaction that precedes the item, so
no ranks are copied. This replaces FP-Growth's global FP-tree, which on sparse baskets achieves
almost no compression and costs a CPU cache miss per item.
"""

from typing import NamedTuple

import numpy as np

from cobought._kernels.compilation import Array, inline_macro, kernel
from cobought._kernels.limits import MAX_UINT32, check_size
from cobought._kernels.ragged import compute_offsets, count_values
from cobought._kernels.transaction_routing import COPY_WIDTH, ConditionalTransactions
from cobought._messages import OPTION

SPAN_FLUSH_THRESHOLD = 1 << 12  # pending spans are distributed to their bases at this count
REDUCE_SHARD_HINT = (
    f"Raise {OPTION.min_support} or {OPTION.min_count}, "
    f"or select fewer baskets with {OPTION.where}."
)

# A span is a uint64. From the highest bit: start (32 bits), weight (16 bits), length (16 bits).
_START_SHIFT = np.uint64(32)
_WEIGHT_SHIFT = np.uint64(16)


class PatternBases(NamedTuple):
    """The conditional pattern base of ``suffix_ranks[i]`` is ``spans[offsets[i]:offsets[i + 1]]``.

    Attributes
    ----------
    suffix_ranks : int32[base_count]
        The ranks that the shard mines, ascending.
    offsets : int64[base_count + 1]
        The start of each base in `spans`.
    spans : uint64[offsets[-1]]
        Each is the prefix path ``ranks[start:start + length]``, which occurs in `weight` baskets.
    ranks : uint16 or uint32[total transaction length + COPY_WIDTH]
        The concatenated transactions, followed by padding.
    """

    suffix_ranks: Array
    offsets: Array
    spans: Array
    ranks: Array


def locate_pattern_bases(
    parts: list[ConditionalTransactions], is_suffix_rank: Array
) -> PatternBases:
    """Find the conditional pattern base of each rank that a shard mines.

    Parameters
    ----------
    parts : list of ConditionalTransactions
        The shard's transactions. The list is cleared, to free their memory.
    is_suffix_rank : bool[rank_count]
        Whether the shard mines each rank.

    Returns
    -------
    PatternBases
        One base for each such rank.

    Raises
    ------
    CoboughtError
        If the total length of the transactions exceeds uint32.
    """
    check_size(  # a span stores its start in 32 bits
        "the number of basket items in one shard",
        sum(len(part.ranks) for part in parts),
        MAX_UINT32,
        REDUCE_SHARD_HINT,
    )
    lengths = np.concatenate([part.lengths for part in parts], dtype=np.uint16)
    weights = np.concatenate([part.weights for part in parts], dtype=np.uint16)
    padding = np.zeros(COPY_WIDTH, parts[0].ranks.dtype)
    ranks = np.concatenate([*(part.ranks for part in parts), padding])
    parts.clear()

    rank_count = len(is_suffix_rank)
    suffix_ranks = np.flatnonzero(is_suffix_rank).astype(np.int32)
    offsets = compute_offsets(count_values(ranks[:-COPY_WIDTH], rank_count)[suffix_ranks])
    spans = np.empty(offsets[-1], np.uint64)
    bases = PatternBases(suffix_ranks=suffix_ranks, offsets=offsets, spans=spans, ranks=ranks)
    next_span = np.zeros(rank_count, np.uint32)
    next_span[suffix_ranks] = offsets[:-1]
    pending_spans = np.empty(SPAN_FLUSH_THRESHOLD + int(lengths.max()) + 1, np.uint64)
    _fill_spans(lengths, weights, is_suffix_rank.astype(np.uint8), next_span, pending_spans, bases)
    return bases


@inline_macro
def _pack_span(start: int, weight: int, length: int) -> np.uint64:
    return np.uint64(start) << _START_SHIFT | np.uint64(weight) << _WEIGHT_SHIFT | np.uint64(length)


@inline_macro
def get_span_start(span: np.uint64) -> np.uint64:
    return span >> _START_SHIFT


@inline_macro
def get_span_weight(span: np.uint64) -> np.uint16:
    return np.uint16(span >> _WEIGHT_SHIFT)


@inline_macro
def get_span_length(span: np.uint64) -> np.uint16:
    return np.uint16(span)


@kernel
def _fill_spans(
    lengths: Array,
    weights: Array,
    is_suffix_rank: Array,
    next_span: Array,
    pending_spans: Array,
    out: PatternBases,
) -> None:
    """Write one span to `out.spans` for each occurrence of a suffix rank in `out.ranks`.

    lengths, weights : uint16[transaction_count], as in ConditionalTransactions
    is_suffix_rank : uint8[rank_count], 1 for the ranks that have a base
    next_span : uint32[rank_count], the write index of each base in `out.spans`
    pending_spans : uint64[SPAN_FLUSH_THRESHOLD + max(lengths) + 1], scratch
    """
    start = np.uint64(0)
    pending_count = np.uint64(0)
    for transaction in range(len(lengths)):
        weight = weights[transaction]
        # Spans are first collected by branchless appends, and distributed to the bases later.
        for index in range(lengths[transaction]):
            pending_spans[pending_count] = _pack_span(start, weight, index)
            pending_count += np.uint64(is_suffix_rank[out.ranks[start + np.uint64(index)]])
        start += np.uint64(lengths[transaction])
        if pending_count >= SPAN_FLUSH_THRESHOLD or transaction == len(lengths) - 1:
            for span in pending_spans[:pending_count]:
                suffix_rank = out.ranks[get_span_start(span) + np.uint64(get_span_length(span))]
                out.spans[next_span[suffix_rank]] = span
                next_span[suffix_rank] += 1
            pending_count = np.uint64(0)
