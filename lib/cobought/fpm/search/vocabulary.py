"""The mapping between items and ranks.

A rank identifies one item in one segment. Segments share no rank, so they can share FP-trees,
shards and tries, and no later stage loops over segments.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa

from cobought._execution.arrow import build_list_array, find_indices, find_rows
from cobought._kernels.compilation import Array
from cobought._kernels.key_packing import pack_keys
from cobought._kernels.ragged import RaggedArray, sort_rows
from cobought.preprocessing.basket_block import BasketBlock


@dataclass(frozen=True)
class ItemVocabulary:
    """Encodes items as ranks, and decodes them. Its length is the number of ranks.

    Attributes
    ----------
    items : pyarrow.Array
        The distinct items.
    segments : pyarrow.Table
        One row per segment. Without columns, it stands for the single segment 0.
    segment_by_rank, item_by_rank : Array
        Each rank's index in `segments` and in `items`.
    """

    items: pa.Array
    segments: pa.Table
    segment_by_rank: Array
    item_by_rank: Array

    def __len__(self) -> int:
        return len(self.item_by_rank)

    def find_segments(self, block: BasketBlock) -> Array:
        """Return each basket's segment index, or -1 if its segment is unknown."""
        return find_rows(block.attributes, self.segments, block.item_codes.row_count)

    def find_ranks(self, keys: Array) -> Array:
        """Return the rank of each packed (segment index, item index) key, or -1 if it has none."""
        return self._key_index.get_indexer(keys)

    def compute_keys(self, block: BasketBlock) -> Array:
        """Return a packed (segment index, item index) key for each item of each basket.

        A key is negative if its segment or its item is unknown.
        """
        item_indices = block.recode_items(find_indices(block.items, self.items)).values
        segment_indices = self.find_segments(block).repeat(block.item_codes.lengths)
        return pack_keys(segment_indices, item_indices)

    def encode_items(self, block: BasketBlock) -> RaggedArray:
        """Return the baskets with each item replaced by its rank, or by -1 if it has none."""
        if self.segments.num_columns:
            return block.item_codes.with_values(self.find_ranks(self.compute_keys(block)))
        # In segment 0 a key equals its item index, so each distinct item needs only one look-up.
        return block.recode_items(self.find_ranks(find_indices(block.items, self.items)))

    def encode_sorted_items(self, block: BasketBlock) -> RaggedArray:
        """Return the baskets as ascending ranks, without the items that have no rank."""
        return sort_rows(self.encode_items(block))

    def decode_itemsets(self, itemsets: RaggedArray) -> pa.ListArray:
        """Convert rows of ranks to lists of items, each in the order of `items`."""
        item_indices = itemsets.with_values(self.item_by_rank[itemsets.values])
        return build_list_array(sort_rows(item_indices), self.items)

    def get_segment_columns(self, segment_indices: Array) -> dict[str, pa.ChunkedArray]:
        """Return the values of the segment columns, with one row per entry of `segment_indices`."""
        return {
            name: self.segments[name].take(segment_indices) for name in self.segments.column_names
        }

    def __getstate__(self) -> dict[str, Any]:
        """Omit the lookup index, which a task builds again if it needs it."""
        return {name: value for name, value in vars(self).items() if name != "_key_index"}

    @cached_property
    def _key_index(self) -> pd.Index:
        return pd.Index(pack_keys(self.segment_by_rank, self.item_by_rank))
