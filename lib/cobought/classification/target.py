"""Separate the target, which becomes a boolean label, from the items that are features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import find_indices
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import RaggedArray, drop_duplicate_values
from cobought._messages import OPTION, format_list, suggest_closest
from cobought.exceptions import CoboughtError
from cobought.preprocessing.basket_block import BasketBlock

LABEL_COLUMN = "_label"  # the basket attribute that is true for the positive class
MAX_SUGGESTION_ITEMS = 100_000  # limits the search for an item that resembles a misspelled target


@dataclass(frozen=True)
class Target:
    """The item to predict.

    Attributes
    ----------
    item : str
        A row that contains it is positive.
    negative_items : tuple of str
        For an `item` of the form ``name=value``, the other values of ``name``. A row that contains
        one is negative, and a row with no value of ``name`` has a missing label. If this is empty,
        every row without `item` is negative.
    """

    item: str
    negative_items: tuple[str, ...] = ()

    @classmethod
    def from_items(cls, item: str, dataset_items: pa.Array) -> "Target":
        """Find the target and its negative items among the items of a dataset.

        Parameters
        ----------
        item : str
            The item to predict.
        dataset_items : pyarrow.Array
            The distinct items of the dataset. They are compared with `item` as text.

        Returns
        -------
        Target

        Raises
        ------
        CoboughtError
            If `item` is not in `dataset_items`.
        """
        item_names = dataset_items.cast(pa.string())
        attribute_items = _list_attribute_items(item, item_names)
        if pc.index(item_names, item).as_py() < 0:
            if attribute_items:
                hint = f" The input has {format_list(attribute_items)}."
            else:
                hint = suggest_closest(item, item_names[:MAX_SUGGESTION_ITEMS].to_pylist())
            raise CoboughtError(f'no row holds the target "{item}". Check {OPTION.target}.{hint}')
        return cls(item, tuple(name for name in attribute_items if name != item))

    def is_label_item(self, items: pa.Array) -> Array:
        """Return a mask of the `items` that determine the label, and so must not be features."""
        return find_indices(items, pa.array([self.item, *self.negative_items])) >= 0

    def extract_labels(self, blocks: Iterator[BasketBlock]) -> Iterator[BasketBlock]:
        """Replace the items that determine the label by the attribute `LABEL_COLUMN`.

        Parameters
        ----------
        blocks : iterator of BasketBlock
            Cleaned rows.

        Yields
        ------
        BasketBlock
            The rows whose label is not missing, with their other items as text.
        """
        for block in blocks:
            item_names = block.items.cast(pa.string())
            is_label_item = self.is_label_item(item_names)
            labels = _has_any_item(block, np.array(pc.equal(item_names, self.item)))
            if self.negative_items:
                labeled_indices = np.flatnonzero(_has_any_item(block, is_label_item))
            else:
                labeled_indices = np.arange(block.basket_count)
            labeled_block = replace(
                block,
                item_codes=drop_item_codes(block, is_label_item),
                items=item_names,
                attributes=block.attributes.append_column(LABEL_COLUMN, [labels]),
            )
            yield labeled_block.take_baskets(labeled_indices)


def get_labels(block: BasketBlock) -> Array:
    """Return the attribute `LABEL_COLUMN` as a boolean array."""
    return np.array(block.attributes[LABEL_COLUMN], bool)


def drop_item_codes(block: BasketBlock, is_dropped: Array) -> RaggedArray:
    """Return `block.item_codes` without the items in `is_dropped`, a mask over `block.items`."""
    codes = np.where(is_dropped, -1, np.arange(len(block.items)))
    return drop_duplicate_values(block.recode_items(codes))  # also drops the code -1


def _list_attribute_items(item: str, item_names: pa.Array) -> list[str]:
    """For an `item` of the form ``name=value``, list the items that start with ``name=``."""
    attribute_name, separator, _ = item.partition("=")
    if not separator:
        return []
    return list(item_names.filter(pc.starts_with(item_names, f"{attribute_name}=")).to_pylist())


def _has_any_item(block: BasketBlock, item_mask: Array) -> Array:
    """For each row, whether it contains an item in `item_mask`, a mask over `block.items`."""
    cumulative_counts = np.append(0, np.cumsum(item_mask[block.item_codes.values]))
    return np.diff(cumulative_counts[block.item_codes.offsets]) > 0
