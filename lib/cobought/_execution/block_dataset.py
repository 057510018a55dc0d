"""The interface of a partitioned dataset of blocks.

A block is any picklable object, usually a few arrays that describe up to millions of items. Spark
then moves thousands of rows instead of billions. `SparkBlockDataset` runs on Spark, and
`LocalBlockDataset` runs the same transforms in this process.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from cobought._execution.caching import CacheScope

Transform = Callable[[Iterator[Any]], Iterable[Any]]


class KeyedBlock(NamedTuple):
    """The input of `shuffle_by_key`: a block, and the non-negative key to group it by."""

    shuffle_key: int
    block: Any


class SideOutput(NamedTuple):
    """A small result, such as counts, that a transform computes along with the blocks to cache.

    `persist` separates side outputs from blocks, so each can be read without the other.
    """

    value: Any


@dataclass(frozen=True)
class PersistedBlocks:
    """The two outputs of `BlockDataset.persist`. Both have the partitions of the cache."""

    blocks: "BlockDataset"
    side_outputs: "BlockDataset"  # the value of each SideOutput
    unpersist: Callable[[], object]  # frees the cache before its scope closes
    is_stored: bool  # false if the platform allows no cache, so that each use recomputes
    has_lineage: bool  # whether a lost partition is recomputed from the input

    def materialize(self) -> None:
        """Fill the cache now, so that the caches it is computed from can be freed."""
        self.side_outputs.collect()


class BlockDataset(Protocol):
    """A lazy, partitioned collection of blocks."""

    @property
    def core_count(self) -> int:
        """The number of tasks that can run at once."""

    @property
    def task_memory_bytes(self) -> int:
        """The memory that one task's Python process may use."""

    def map(self, transform: Transform) -> "BlockDataset":
        """Apply `transform` to each partition's iterator of blocks, lazily."""

    def union(self, other: Any) -> "BlockDataset":
        """Return the blocks of both datasets, which must be of one class. Partitions may change."""

    def shuffle_by_key(self, task_count: int) -> "BlockDataset":
        """Group a dataset of KeyedBlock by key, over `task_count` tasks.

        Later transforms run once per key, and receive its blocks in a deterministic order. That
        order is otherwise unspecified, and differs between implementations.
        """

    def persist(self, caches: CacheScope) -> PersistedBlocks:
        """Cache the dataset until `caches` closes. Any action on the result fills the cache.

        The dataset may contain SideOutput, but not KeyedBlock: assign shuffle keys afterwards.
        """

    def collect(self) -> list[Any]:
        """Return all blocks to the driver. On Sail, partitions arrive in any order.

        The dataset must contain no KeyedBlock or SideOutput.
        """


def apply_transforms(blocks: Iterable[Any], transforms: Iterable[Transform]) -> Iterable[Any]:
    """Chain `transforms` lazily, so that one that stops early also stops those before it."""
    for transform in transforms:
        blocks = transform(iter(blocks))
    return blocks
