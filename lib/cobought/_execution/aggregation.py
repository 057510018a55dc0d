"""Sum integer counts by key across tasks, like Spark's `reduceByKey` on blocks of arrays."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import sum_last_column
from cobought._execution.block_dataset import BlockDataset, KeyedBlock
from cobought._kernels.compilation import Array
from cobought._kernels.key_packing import unpack_high
from cobought._kernels.ragged import iterate_groups

# Pending rows are merged once they outnumber the merged rows by this many, which bounds memory
# and keeps the total work linear.
MERGE_THRESHOLD_ROWS = 1 << 22


class KeyedCounts(NamedTuple):
    """Two parallel arrays. A key may occur more than once."""

    keys: Array  # int64: pack_keys(group, member)
    counts: Array  # int64


def sum_by_group(partial_counts: BlockDataset) -> BlockDataset:
    """Sum the counts of equal keys over all partitions.

    Parameters
    ----------
    partial_counts : BlockDataset of KeyedCounts
        The high half of each key is its group, which must not be negative.

    Returns
    -------
    BlockDataset of KeyedCounts
        Each key once, with its total. All keys of a group are in the same block.
    """
    task_count = partial_counts.core_count
    partition_totals = partial_counts.map(merge_counts)
    keyed_totals = partition_totals.map(partial(_partition_by_group, task_count=task_count))
    return keyed_totals.shuffle_by_key(task_count).map(merge_counts)


def merge_counts(blocks: Iterable[KeyedCounts]) -> Iterator[KeyedCounts]:
    """Yield one block with the total of each key, in order of first occurrence."""
    empty_column = np.zeros(0, np.int64)
    # The first table holds the totals so far, and the others are pending.
    tables = [pa.table({"keys": empty_column, "counts": empty_column})]
    pending_row_count = 0
    for block in blocks:
        tables.append(pa.table(block._asdict()))
        pending_row_count += len(block.keys)
        if pending_row_count > len(tables[0]) + MERGE_THRESHOLD_ROWS:
            tables = [sum_last_column(tables)]
            pending_row_count = 0
    yield _to_keyed_counts(sum_last_column(tables))


def _to_keyed_counts(table: pa.Table) -> KeyedCounts:
    return KeyedCounts(keys=np.array(table["keys"]), counts=np.array(table["counts"]))


def _partition_by_group(blocks: Iterator[KeyedCounts], task_count: int) -> Iterator[KeyedBlock]:
    for keys, counts in blocks:
        for task_index, row_indices in iterate_groups(unpack_high(keys) % task_count):
            yield KeyedBlock(task_index, KeyedCounts(keys[row_indices], counts[row_indices]))
