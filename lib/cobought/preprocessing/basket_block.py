"""The basket block, a batch of dictionary-encoded baskets, and the packing of rows into blocks.

The input is read once, and every later pass reads these blocks.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import coalesce_tables, dictionary_encode, flatten_lists
from cobought._kernels.compilation import Array
from cobought._kernels.key_packing import pack_keys, unpack_high, unpack_low
from cobought._kernels.ragged import (
    RaggedArray,
    build_ragged_array,
    concatenate_rows,
    count_values,
    drop_duplicate_values,
    recode_values,
    take_rows,
)
from cobought.io.column_names import BLANK_COLUMN
from cobought.preprocessing.counters import DroppedCounts, InputCounts

BLOCK_BYTES = 1 << 24  # the approximate size of the input rows of one block
ITEMS_COLUMN = "_items"  # an input row's item (long layout) or list of items
VALUE_UNITS = 1_000_000  # monetary values are integer millionths, so that their sums are exact


@dataclass(frozen=True)
class BasketBlock:
    """A batch of baskets. A line is one occurrence of an item in a basket.

    Attributes
    ----------
    item_codes : RaggedArray
        A row per basket, with each line's index into `items`. Before cleaning, -1 is a null item
        and a row can repeat a code.
    items : pyarrow.Array
        The block's dictionary of items.
    attributes : pyarrow.Table
        A row per basket, with its key and attribute columns. It can have no columns.
    dropped_counts, input_counts : DroppedCounts, InputCounts
        The block's contribution to the counters of the dataset.
    line_values : int64 array or None
        Each line's monetary value times `VALUE_UNITS`, parallel to ``item_codes.values``.
    """

    item_codes: RaggedArray
    items: pa.Array
    attributes: pa.Table
    dropped_counts: DroppedCounts = field(default_factory=DroppedCounts)
    input_counts: InputCounts = field(default_factory=InputCounts)
    line_values: Array | None = None

    @property
    def basket_count(self) -> int:
        return self.item_codes.row_count

    @property
    def line_count(self) -> int:
        return len(self.item_codes.values)

    def count_items(self) -> Array:
        """Return the number of baskets that contain each of `items`. The block must be cleaned."""
        return count_values(self.item_codes.values, len(self.items))

    def take_baskets(self, indices: Array) -> "BasketBlock":
        """Return the baskets at `indices`, with zero counters."""
        attributes = self.attributes
        if attributes.num_columns:
            attributes = attributes.take(indices)
        line_values = self.line_values
        if line_values is not None:
            line_indices = self.item_codes.with_values(np.arange(self.line_count))
            line_values = line_values[take_rows(line_indices, indices).values]
        item_codes = take_rows(self.item_codes, indices)
        return BasketBlock(item_codes, self.items, attributes, line_values=line_values)

    def take_baskets_with_counters(self, indices: Array) -> "BasketBlock":
        """Return the baskets at `indices`, with the counters of the whole block."""
        return replace(
            self.take_baskets(indices),
            dropped_counts=self.dropped_counts,
            input_counts=self.input_counts,
        )

    def split_baskets(self, index_groups: Sequence[Array]) -> Iterator["BasketBlock"]:
        """Yield a block per array of basket indices. Only the first keeps the counters."""
        for group_index, indices in enumerate(index_groups):
            if group_index == 0:
                yield self.take_baskets_with_counters(indices)
            else:
                yield self.take_baskets(indices)

    def recode_items(self, codes: Array) -> RaggedArray:
        """Return `item_codes` with each code ``c`` replaced by ``codes[c]``. -1 is unchanged."""
        return recode_values(self.item_codes, codes)

    def with_distinct_items(self, item_codes: RaggedArray, items: pa.Array) -> "BasketBlock":
        """Replace the codes and the dictionary, and drop negative and repeated codes.

        `item_codes` must be parallel to `line_values`. The values of repeated lines are summed.
        """
        if self.line_values is None:
            return replace(self, item_codes=drop_duplicate_values(item_codes), items=items)
        item_codes, line_values = sort_and_merge_lines(item_codes, self.line_values)
        return replace(self, item_codes=item_codes, items=items, line_values=line_values)


def sort_and_merge_lines(item_codes: RaggedArray, line_values: Array) -> tuple[RaggedArray, Array]:
    """Sort each basket's lines by code, merge those with equal codes, and drop negative codes.

    Parameters
    ----------
    item_codes : RaggedArray
        A row of codes per basket.
    line_values : int64 array
        A value per line, parallel to ``item_codes.values``.

    Returns
    -------
    item_codes : RaggedArray
        Each basket's distinct non-negative codes, ascending.
    line_values : int64 array
        The sum of the values of each merged line.
    """
    basket_count = item_codes.row_count
    is_valid = item_codes.values >= 0
    keys = pack_keys(np.arange(basket_count).repeat(item_codes.lengths), item_codes.values)
    keys = keys[is_valid]
    order = np.argsort(keys, kind="stable")
    run_starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    value_sums = np.add.reduceat(line_values[is_valid][order], run_starts)
    keys = keys[order[run_starts]]
    basket_sizes = np.bincount(unpack_high(keys), minlength=basket_count)
    return build_ragged_array(basket_sizes, unpack_low(keys)), value_sums


def concatenate_blocks(blocks: Sequence[BasketBlock]) -> BasketBlock:
    """Concatenate one or more blocks under a merged dictionary, and sum their counters."""
    merged_codes, items = dictionary_encode(pa.concat_arrays([block.items for block in blocks]))
    dictionary_ends = np.cumsum([len(block.items) for block in blocks])
    code_maps = np.split(merged_codes, dictionary_ends[:-1])
    item_codes = concatenate_rows(
        [block.recode_items(code_map) for block, code_map in zip(blocks, code_maps, strict=True)]
    )
    line_values = [block.line_values for block in blocks if block.line_values is not None]
    return BasketBlock(
        item_codes=item_codes,
        items=items,
        attributes=pa.concat_tables([block.attributes for block in blocks]),
        dropped_counts=sum((block.dropped_counts for block in blocks), DroppedCounts()),
        input_counts=sum((block.input_counts for block in blocks), InputCounts()),
        line_values=np.concatenate(line_values) if line_values else None,
    )


def pack_tables(
    tables: Iterator[pa.Table], pack_rows: Callable[[pa.Table], BasketBlock]
) -> Iterator[BasketBlock]:
    """Convert a partition's rows to blocks with a layout's `pack_rows`, and drop blank rows."""
    for table in coalesce_tables(tables, BLOCK_BYTES):
        row_count = len(table)
        if BLANK_COLUMN in table.column_names:
            table = table.filter(pc.invert(table[BLANK_COLUMN])).drop_columns(BLANK_COLUMN)
        block = pack_rows(table)
        yield replace(
            block,
            dropped_counts=replace(block.dropped_counts, blank_rows=row_count - len(table)),
            input_counts=replace(block.input_counts, rows=row_count),
        )


def pack_list_rows(table: pa.Table) -> BasketBlock:
    """Pack rows of the list or ragged layout.

    Parameters
    ----------
    table : pyarrow.Table
        A row per basket, with the list column `ITEMS_COLUMN`. Other columns become attributes.

    Returns
    -------
    BasketBlock
        A basket per row whose list is not null.
    """
    null_list_count = table[ITEMS_COLUMN].null_count
    if null_list_count:
        table = table.filter(table[ITEMS_COLUMN].is_valid())
    basket_sizes, line_items = flatten_lists(table[ITEMS_COLUMN])
    codes, items = dictionary_encode(line_items)
    return BasketBlock(
        item_codes=build_ragged_array(basket_sizes, codes),
        items=items,
        attributes=table.drop_columns(ITEMS_COLUMN),
        dropped_counts=DroppedCounts(null_lists=null_list_count),
    )
