"""A block dataset in this process, for simulations and property tests that mine many times."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from cobought._execution.block_dataset import (
    PersistedBlocks,
    SideOutput,
    Transform,
    apply_transforms,
)
from cobought._execution.caching import CacheScope
from cobought._execution.session import TASK_MEMORY_BYTES


@dataclass(frozen=True)
class LocalBlockDataset:
    """Implements `BlockDataset` with lists."""

    partitions: list[list[Any]]
    core_count: int = 1
    transforms: tuple[Transform, ...] = ()  # not yet applied to `partitions`
    task_memory_bytes = TASK_MEMORY_BYTES

    def map(self, transform: Transform) -> "LocalBlockDataset":
        return replace(self, transforms=(*self.transforms, transform))

    def union(self, other: "LocalBlockDataset") -> "LocalBlockDataset":
        partitions = self._compute_partitions() + other._compute_partitions()
        return LocalBlockDataset(partitions, self.core_count)

    def shuffle_by_key(self, task_count: int) -> "LocalBlockDataset":
        blocks_by_key = defaultdict(list)
        for shuffle_key, block in self.collect():
            blocks_by_key[shuffle_key].append(block)
        return LocalBlockDataset(list(blocks_by_key.values()), self.core_count)

    def persist(self, caches: CacheScope) -> PersistedBlocks:
        blocks = []
        side_outputs = []
        for outputs in self._compute_partitions():
            blocks.append([block for block in outputs if not isinstance(block, SideOutput)])
            side_outputs.append([block.value for block in outputs if isinstance(block, SideOutput)])
        return PersistedBlocks(
            blocks=LocalBlockDataset(blocks, self.core_count),
            side_outputs=LocalBlockDataset(side_outputs, self.core_count),
            unpersist=lambda: None,
            is_stored=True,
            has_lineage=False,
        )

    def collect(self) -> list[Any]:
        return [block for partition in self._compute_partitions() for block in partition]

    def _compute_partitions(self) -> list[list[Any]]:
        return [list(apply_transforms(blocks, self.transforms)) for blocks in self.partitions]
