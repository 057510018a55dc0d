"""Counts of baskets by item, size and customer, which can be summed and hash-partitioned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import hash_rows, sum_last_column, to_column_dict
from cobought._kernels.compilation import Array
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.column_names import CUSTOMER_COLUMN
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.counters import DroppedCounts, InputCounts

MAX_ITEMS = 10_000_000
MAX_SEGMENTS = 200_000
# Bounds a task's memory until the driver can count the segments exactly.
MAX_SIZE_ROWS = 50 * MAX_SEGMENTS
# A user's segment column cannot start with an underscore, so these names cannot collide.
SIZE_COLUMN = "_size"
SIZE_COUNT_COLUMN = "_count"


@dataclass(frozen=True)
class BasketCounts:
    """Basket counts over any part of a dataset. Each table's last column is the count."""

    by_item: pa.Table  # item, count
    by_size: pa.Table  # the segment columns, SIZE_COLUMN, SIZE_COUNT_COLUMN
    by_customer: pa.Table  # CUSTOMER_COLUMN, count
    dropped_counts: DroppedCounts = field(default_factory=DroppedCounts)
    input_counts: InputCounts = field(default_factory=InputCounts)


def count_baskets(
    block: BasketBlock, item_counts: Array, segment_by: Sequence[str]
) -> BasketCounts:
    """Tabulate a cleaned block, given the result of its `count_items`.

    ``by_size`` and ``by_customer`` have a row per basket until `sum_basket_counts` groups them.
    """
    ones = np.ones(block.basket_count, np.int64)
    attributes = to_column_dict(block.attributes)
    size_columns = {name: attributes[name] for name in segment_by}
    size_columns[SIZE_COLUMN] = block.item_codes.lengths
    size_columns[SIZE_COUNT_COLUMN] = ones
    customers = attributes.get(CUSTOMER_COLUMN, pa.array([], pa.int64())).drop_null()
    return BasketCounts(
        by_item=pa.table({"item": block.items, "count": item_counts}).filter(item_counts > 0),
        by_size=pa.table(size_columns),
        by_customer=pa.table({CUSTOMER_COLUMN: customers, "count": ones[: len(customers)]}),
        dropped_counts=block.dropped_counts,
        input_counts=block.input_counts,
    )


def sum_basket_counts(summands: Sequence[BasketCounts]) -> BasketCounts:
    """Sum one or more counts by key. Raises `CoboughtError` for too many items or segments."""
    total = BasketCounts(
        by_item=sum_last_column([counts.by_item for counts in summands]),
        by_size=sum_last_column([counts.by_size for counts in summands]),
        by_customer=sum_last_column([counts.by_customer for counts in summands]),
        dropped_counts=sum((counts.dropped_counts for counts in summands), DroppedCounts()),
        input_counts=sum((counts.input_counts for counts in summands), InputCounts()),
    )
    if len(total.by_item) > MAX_ITEMS:
        raise CoboughtError(f"over {MAX_ITEMS:,} distinct items, the limit. Check the item column.")
    if len(total.by_size) > MAX_SIZE_ROWS:
        raise build_segment_limit_error()
    return total


def partition_basket_counts(counts: BasketCounts, task_count: int) -> Iterator[BasketCounts]:
    """Yield `task_count` partitions of `counts`, by key hash. The first keeps the counters."""
    item_tasks = _hash_keys(counts.by_item) % task_count
    size_tasks = _hash_keys(counts.by_size) % task_count
    customer_tasks = _hash_keys(counts.by_customer) % task_count
    for task_index in range(task_count):
        is_first = task_index == 0
        yield BasketCounts(
            by_item=counts.by_item.filter(item_tasks == task_index),
            by_size=counts.by_size.filter(size_tasks == task_index),
            by_customer=counts.by_customer.filter(customer_tasks == task_index),
            dropped_counts=counts.dropped_counts if is_first else DroppedCounts(),
            input_counts=counts.input_counts if is_first else InputCounts(),
        )


def build_segment_limit_error() -> CoboughtError:
    return CoboughtError(f"over {MAX_SEGMENTS:,} segments, the limit. Check {OPTION.segment_by}.")


def _hash_keys(count_table: pa.Table) -> Array:
    return hash_rows(count_table.select(count_table.column_names[:-1]))
