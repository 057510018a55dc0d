"""Merge the parts of each basket within one block, and reconcile their attributes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import assign_group_ids, dictionary_encode, to_column_dict
from cobought._kernels.compilation import Array
from cobought._kernels.key_packing import pack_keys, unpack_high, unpack_low
from cobought._kernels.ragged import RaggedArray, group_indices_by_key
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.column_names import CUSTOMER_COLUMN, GROUP_COLUMN, SPLIT_COLUMN
from cobought.preprocessing.basket_block import BasketBlock

_COLUMNS_THAT_MAY_CONFLICT = (CUSTOMER_COLUMN, SPLIT_COLUMN)


def merge_parts(parts: BasketBlock, key_columns: Sequence[str]) -> BasketBlock:
    """Merge the rows of a block that have equal keys.

    Parameters
    ----------
    parts : BasketBlock
        A row per part of a basket.
    key_columns : sequence of str
        The attribute columns that identify a basket.

    Returns
    -------
    BasketBlock
        A row per basket, in order of first appearance. Each attribute has the non-null value of
        the basket's parts. Of several customers or split keys the largest is used, so that the
        order of the lines does not matter.

    Raises
    ------
    CoboughtError
        If any other attribute has two non-null values in one basket.
    """
    part_count = parts.basket_count
    keys = parts.attributes.select(key_columns)
    basket_indices, first_parts = assign_group_ids(keys.columns, part_count)
    if len(first_parts) == part_count:
        return parts
    parts_by_basket = group_indices_by_key(basket_indices, len(first_parts))
    attributes = {}
    for name, column in to_column_dict(parts.attributes).items():
        if name in key_columns:
            attributes[name] = column.take(first_parts)
        else:
            attributes[name] = column.take(_select_parts(parts.attributes, name, parts_by_basket))
    ordered = parts.take_baskets_with_counters(parts_by_basket.values)
    basket_offsets = ordered.item_codes.offsets[parts_by_basket.offsets]
    item_codes = RaggedArray(basket_offsets, ordered.item_codes.values)
    return replace(ordered, item_codes=item_codes, attributes=pa.table(attributes))


def _select_parts(attributes: pa.Table, column_name: str, parts_by_basket: RaggedArray) -> Array:
    """For each basket, the index of the part with the largest value in the column."""
    part_indices = parts_by_basket.values
    ranks = _compute_dense_ranks(attributes[column_name])[part_indices]
    largest_keys = np.maximum.reduceat(pack_keys(ranks, part_indices), parts_by_basket.offsets[:-1])
    largest_ranks = unpack_high(largest_keys).repeat(parts_by_basket.lengths)
    is_conflict = (ranks >= 0) & (ranks != largest_ranks)
    if is_conflict.any() and column_name not in _COLUMNS_THAT_MAY_CONFLICT:
        basket_ids = attributes.column(0)  # the key columns come first
        basket_id = basket_ids[part_indices[is_conflict.argmax()]].as_py()
        subject = OPTION.by if column_name == GROUP_COLUMN else f'column "{column_name}"'
        raise CoboughtError(
            f"{subject} differs between the lines of one basket ({basket_id}), so the basket has "
            "no single stratum or group. Use a column that is constant within a basket or, if "
            f"basket ids repeat across its values, add it to {OPTION.basket_col}."
        )
    return unpack_low(largest_keys)


def _compute_dense_ranks(column: pa.ChunkedArray) -> Array:
    """Each value's rank among the distinct values, from 0. Null has rank -1."""
    codes, distinct_values = dictionary_encode(column)
    rank_by_code = np.argsort(np.array(pc.sort_indices(distinct_values)))
    return np.append(rank_by_code, -1)[codes]
