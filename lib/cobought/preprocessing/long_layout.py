"""Pack rows of the long layout, in which each row is one line of a basket.

A block sees only some of the lines, so it holds parts of baskets, which `basket_assembly` joins.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import dictionary_encode, to_contiguous_array
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import RaggedArray
from cobought.exceptions import CoboughtError
from cobought.io.column_names import RETURNED_COLUMN, VALUE_COLUMN
from cobought.preprocessing.basket_block import ITEMS_COLUMN, VALUE_UNITS, BasketBlock
from cobought.preprocessing.counters import DroppedCounts, InputCounts

FLOAT_ID_LIMIT = 2**53  # from here on, float64 cannot represent every integer
_LINE_COLUMNS = (ITEMS_COLUMN, RETURNED_COLUMN, VALUE_COLUMN)


def pack_long_rows(table: pa.Table, basket_cols: Sequence[str]) -> BasketBlock:
    """Pack each run of consecutive lines with equal attributes as one part of a basket.

    Parameters
    ----------
    table : pyarrow.Table
        A row per line, with `ITEMS_COLUMN` and optionally `VALUE_COLUMN` and `RETURNED_COLUMN`.
        All other columns are attributes.
    basket_cols : sequence of str
        The columns of the basket id. A line with a null in any of them is dropped.

    Returns
    -------
    BasketBlock
        A row per part.

    Raises
    ------
    CoboughtError
        If an id is a float that is too large to be exact.
    """
    input_line_count = len(table)
    for name in basket_cols:
        if table[name].null_count:
            table = table.filter(table[name].is_valid())
        _check_id_precision(name, table[name])

    line_values = None
    input_counts = InputCounts()
    if VALUE_COLUMN in table.column_names:
        line_values, input_counts = _convert_line_values(table[VALUE_COLUMN].to_numpy())
    if RETURNED_COLUMN in table.column_names:
        returned_line_count = pc.sum(table[RETURNED_COLUMN]).as_py() or 0
        input_counts = replace(input_counts, returned_lines=returned_line_count)

    attributes = table.drop_columns([name for name in _LINE_COLUMNS if name in table.column_names])
    run_starts = _find_run_starts(attributes, len(table))
    codes, items = dictionary_encode(table[ITEMS_COLUMN])
    return BasketBlock(
        item_codes=RaggedArray(np.append(run_starts, len(table)), codes),
        items=items,
        attributes=attributes.take(run_starts),
        dropped_counts=DroppedCounts(null_id_lines=input_line_count - len(table)),
        input_counts=input_counts,
        line_values=line_values,
    )


def _check_id_precision(column_name: str, ids: pa.ChunkedArray) -> None:
    if not pa.types.is_floating(ids.type):
        return
    largest_id = pc.max(pc.abs(ids)).as_py() or 0
    if largest_id >= FLOAT_ID_LIMIT:
        raise CoboughtError(
            f'column "{column_name}" holds ids as floats of 2^53 or more, where distinct ids can '
            "round to the same value. Export them as text."
        )


def _convert_line_values(amounts: Array) -> tuple[Array, InputCounts]:
    """Convert float amounts to int64 millionths, with 0 for a non-finite one, and count them."""
    line_values = np.nan_to_num(amounts, posinf=0, neginf=0) * VALUE_UNITS
    line_values = np.round(line_values).astype(np.int64)
    is_finite = np.isfinite(amounts)
    counts = InputCounts(
        missing_value_lines=int(np.count_nonzero(~is_finite)),
        negative_value_lines=int(np.count_nonzero(line_values < 0)),
        absolute_value_sum=int(np.abs(amounts[is_finite]).sum()),
    )
    return line_values, counts


def _find_run_starts(attributes: pa.Table, row_count: int) -> Array:
    """The indices of the rows that differ from the previous row. Null equals null."""
    if row_count == 0:
        return np.zeros(0, np.int64)
    is_run_start = np.zeros(row_count, bool)
    is_run_start[0] = True
    for column in map(to_contiguous_array, attributes.columns):
        current = column[1:]
        previous = column[:-1]
        differs = pc.not_equal(current, previous)
        if column.null_count:
            differs = pc.coalesce(differs, pc.xor(current.is_null(), previous.is_null()))
        is_run_start[1:] |= np.array(differs)
    return np.flatnonzero(is_run_start)
