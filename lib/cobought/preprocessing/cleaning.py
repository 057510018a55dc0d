"""Normalize, exclude and deduplicate the items of baskets, and expand them to hierarchy levels.

String operations run on each block's dictionary, so their cost depends on the number of distinct
items and not on the number of lines.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import (
    dictionary_encode,
    find_indices,
    flatten_lists,
    to_contiguous_array,
)
from cobought._kernels.ragged import (
    RaggedArray,
    build_ragged_array,
    concatenate_rows,
    expand_values,
    take_rows,
)
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.text.parsing import clean_text
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.counters import DroppedCounts, InputCounts

MAX_BASKET_LENGTH = 50_000


@dataclass(frozen=True)
class ItemCleaner:
    """A transform of basket blocks that leaves each basket with distinct, non-null items.

    Attributes
    ----------
    trim : bool
        Whether to strip the padding of items, as text input needs.
    fold_case : bool
        Whether to convert items to lower case.
    excluded_items : tuple of str
        Items to remove. They are compared after normalization.
    max_basket_size : int or None
        Baskets with more items are dropped. The size is measured before `levels` applies.
    levels : pyarrow.Table or None
        An item catalog. Each ``item`` in it is replaced by its list ``mined_as``.
    """

    trim: bool = False
    fold_case: bool = False
    excluded_items: tuple[str, ...] = ()
    max_basket_size: int | None = None
    levels: pa.Table | None = None

    def __call__(self, blocks: Iterator[BasketBlock]) -> Iterator[BasketBlock]:
        """Clean `blocks`. Raises `CoboughtError` if a basket exceeds `MAX_BASKET_LENGTH`."""
        for block in blocks:
            block = self._clean_items(block)
            if self.max_basket_size:
                block = _drop_oversized_baskets(block, self.max_basket_size)
            if self.levels is not None:
                block = _expand_to_levels(block, self.levels)
            self._check_basket_length(block)
            yield block

    def normalize_items(self, items: pa.Array) -> pa.Array:
        """Return the canonical spelling of items, whether from baskets, a catalog or an option."""
        if not pa.types.is_string(items.type):
            return items
        if self.trim:
            items = clean_text(items)
        if self.fold_case:
            items = pc.utf8_lower(items)
        return items

    def _clean_items(self, block: BasketBlock) -> BasketBlock:
        code_map, items = dictionary_encode(self.normalize_items(block.items))
        if not items.equals(block.items):
            block = replace(block, item_codes=block.recode_items(code_map), items=items)
        null_count = _count_negative_codes(block)
        excluded_count = 0
        if self.excluded_items:
            block = self._mask_excluded_items(block)
            excluded_count = _count_negative_codes(block) - null_count
        valid_count = block.line_count - null_count - excluded_count
        block = block.with_distinct_items(block.item_codes, block.items)
        dropped_counts = DroppedCounts(
            null_items=null_count,
            excluded_items=excluded_count,
            repeated_items=valid_count - block.line_count,
        )
        return replace(block, dropped_counts=block.dropped_counts + dropped_counts)

    def _mask_excluded_items(self, block: BasketBlock) -> BasketBlock:
        """Remove the excluded items from the dictionary, and set their codes to -1."""
        exclusions = self.normalize_items(pa.array(self.excluded_items))
        is_retained = find_indices(block.items, exclusions) < 0
        code_map = np.where(is_retained, is_retained.cumsum() - 1, -1)
        is_matched = find_indices(exclusions, block.items.filter(pa.array(~is_retained))) >= 0
        matched = tuple(compress(self.excluded_items, is_matched))
        return replace(
            block,
            item_codes=block.recode_items(code_map),
            items=block.items.filter(pa.array(is_retained)),
            input_counts=block.input_counts + InputCounts(matched_exclusions=matched),
        )

    def _check_basket_length(self, block: BasketBlock) -> None:
        largest_size = block.item_codes.lengths.max(initial=0)
        if largest_size > MAX_BASKET_LENGTH:
            context = "" if self.levels is None else f"after expansion by {OPTION.levels}, "
            raise CoboughtError(
                f"{context}a basket holds {largest_size:,} items; "
                f"the limit is {MAX_BASKET_LENGTH:,}. "
                f"Check {OPTION.basket_col}, or drop such baskets with {OPTION.max_basket_size}."
            )


def _count_negative_codes(block: BasketBlock) -> int:
    return int(np.count_nonzero(block.item_codes.values < 0))


def _drop_oversized_baskets(block: BasketBlock, max_basket_size: int) -> BasketBlock:
    is_oversized = block.item_codes.lengths > max_basket_size
    if not is_oversized.any():
        return block
    dropped_counts = block.dropped_counts + DroppedCounts(oversized_baskets=int(is_oversized.sum()))
    block = block.take_baskets_with_counters(np.flatnonzero(~is_oversized))
    return replace(block, dropped_counts=dropped_counts)


def _expand_to_levels(block: BasketBlock, catalog: pa.Table) -> BasketBlock:
    """Replace each line by one line, of the same value, for each of its item's replacements."""
    replacements, items = _build_replacements(block.items.cast(pa.string()), catalog)
    if block.line_values is not None:
        line_values = block.line_values.repeat(replacements.lengths[block.item_codes.values])
        block = replace(block, line_values=line_values)
    return block.with_distinct_items(expand_values(block.item_codes, replacements), items)


def _build_replacements(items: pa.Array, catalog: pa.Table) -> tuple[RaggedArray, pa.Array]:
    """Return a row of new codes for each item, and the dictionary that they index.

    A row holds the item's ``mined_as`` names or, if the catalog lacks the item, the item itself.
    """
    item_count = len(items)
    catalog_indices = find_indices(items, to_contiguous_array(catalog["item"]))
    is_cataloged = catalog_indices >= 0
    mined_as = to_contiguous_array(catalog["mined_as"]).take(catalog_indices[is_cataloged])
    name_counts, names = flatten_lists(mined_as)
    codes, dictionary = dictionary_encode(pa.concat_arrays([items, names]))

    identity_rows = RaggedArray(np.arange(item_count + 1), codes[:item_count])
    catalog_rows = build_ragged_array(name_counts, codes[item_count:])
    candidate_rows = concatenate_rows([identity_rows, catalog_rows])
    catalog_row_indices = item_count + np.cumsum(is_cataloged) - 1
    row_indices = np.where(is_cataloged, catalog_row_indices, np.arange(item_count))
    return take_rows(candidate_rows, row_indices), dictionary
