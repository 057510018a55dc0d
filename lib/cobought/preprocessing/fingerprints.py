"""Detect that a partition of baskets was recomputed from input that has changed.

The driver holds the basket and item counts of the first pass. Combined with counts from other
baskets, they would give rules that are true of neither input.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from cobought._execution.arrow import hash_rows
from cobought._kernels.compilation import Array
from cobought.exceptions import RetryableError
from cobought.preprocessing.basket_block import BasketBlock

HASH_MODULUS = 1 << 64


class Fingerprint(NamedTuple):
    """Sums over baskets, so that neither their order nor their division into blocks matters."""

    basket_count: int = 0
    squared_size_sum: int = 0
    item_hash_sum: int = 0
    segment_hash_sum: int = 0

    def combine(self, other: "Fingerprint") -> "Fingerprint":
        """Return the fingerprint of the baskets of both."""
        pairs = zip(self, other, strict=True)
        return Fingerprint(*((left + right) % HASH_MODULUS for left, right in pairs))


def compute_fingerprint(
    block: BasketBlock, item_counts: Array, segment_by: Sequence[str]
) -> Fingerprint:
    """Compute the fingerprint of a cleaned block, given the result of its `count_items`."""
    sizes = block.item_codes.lengths
    item_hashes = hash_rows(pa.table({"item": block.items}))
    return Fingerprint(
        basket_count=block.basket_count,
        squared_size_sum=int(sizes @ sizes),
        item_hash_sum=int(item_hashes @ item_counts),
        segment_hash_sum=int(hash_rows(block.attributes.select(segment_by)).sum()),
    )


def verify_fingerprint(
    blocks: Iterator[BasketBlock], segment_by: Sequence[str], expected: Collection[Fingerprint]
) -> Iterator[BasketBlock]:
    """Yield a partition's blocks, then fail unless their fingerprint is among `expected`."""
    fingerprint = Fingerprint()
    for block in blocks:
        block_fingerprint = compute_fingerprint(block, block.count_items(), segment_by)
        fingerprint = fingerprint.combine(block_fingerprint)
        yield block
    if fingerprint not in expected:
        raise RetryableError("the input changed after its baskets were counted. Run the job again.")
