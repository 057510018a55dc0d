"""Divide the rows into training, validation and test splits, and sample them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.splits import compute_split_values

SPLIT_ID_COLUMN = "_part"  # the basket attribute that is TRAINING, VALIDATION or TEST
TRAINING = 0  # fits the models
VALIDATION = 1  # selects their hyperparameters
TEST = 2  # evaluates the selected models
SPLIT_COUNT = 3

# The exclusive upper bounds of these splits' intervals of split values, which lie in [0, 1).
TRAINING_END = 0.6
VALIDATION_END = 0.8


def assign_splits(blocks: Iterator[BasketBlock], by_customer: bool) -> Iterator[BasketBlock]:
    """Add the attribute `SPLIT_ID_COLUMN`, from a stable hash of each row's key.

    Parameters
    ----------
    blocks : iterator of BasketBlock
        Rows with the attributes that `compute_split_values` requires.
    by_customer : bool
        Whether all rows of a customer must be in the same split.

    Yields
    ------
    BasketBlock
    """
    for block in blocks:
        split_values = compute_split_values(block, by_customer)
        split_ids = np.searchsorted([TRAINING_END, VALIDATION_END], split_values, side="right")
        attributes = block.attributes.append_column(SPLIT_ID_COLUMN, [split_ids.astype(np.int32)])
        yield replace(block, attributes=attributes)


def select_split(blocks: Iterator[BasketBlock], split_id: int) -> Iterator[BasketBlock]:
    """Keep the rows whose `SPLIT_ID_COLUMN` equals `split_id`."""
    for block in blocks:
        is_in_split = block.attributes[SPLIT_ID_COLUMN].to_numpy() == split_id
        yield block.take_baskets(np.flatnonzero(is_in_split))


def sample_rows(blocks: Iterator[BasketBlock], stride: int) -> Iterator[BasketBlock]:
    """Take a systematic sample: rows 0, `stride`, 2 * `stride`, ... of each block."""
    for block in blocks:
        yield block.take_baskets(np.arange(0, block.basket_count, stride))
