"""Vectorized operations on Arrow columns and tables that Arrow has no single call for."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cobought._kernels.compilation import Array
from cobought._kernels.key_packing import pack_keys
from cobought._kernels.ragged import RaggedArray, compute_offsets

ArrowColumn: TypeAlias = pa.Array | pa.ChunkedArray

_HASH_BIT_COUNT = 56
_HASH_MULTIPLIER = 1_000_003  # a prime, so that a row's hash depends on the order of its values
HASH_RANGE = 1 << _HASH_BIT_COUNT
ITEM_NAME_SEPARATOR = " + "


def to_contiguous_array(column: ArrowColumn) -> pa.Array:
    """Return `column` as one array. It is copied only if it has several chunks."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def to_int_array(column: ArrowColumn, null_value: int = -1) -> Array:
    """Copy an integer column to a writable NumPy array, with `null_value` for each null."""
    return np.array(to_contiguous_array(column).fill_null(null_value))


def dictionary_encode(column: ArrowColumn, null_encoding: str = "mask") -> tuple[Array, pa.Array]:
    """Number the distinct values of `column` in order of first occurrence.

    Parameters
    ----------
    column : Array or ChunkedArray
        The values to encode.
    null_encoding : {"mask", "encode"}
        With "mask", a null gets the code -1. With "encode", it is a value like any other.

    Returns
    -------
    codes : int32 array
        For each row, the index of its value in `dictionary`.
    dictionary : Array
        The distinct values.
    """
    encoded = pc.dictionary_encode(to_contiguous_array(column), null_encoding)
    return to_int_array(encoded.indices), encoded.dictionary


def find_indices(values: ArrowColumn, dictionary: pa.Array) -> Array:
    """Return each value's index in `dictionary`, or -1. Different types are compared as text."""
    if values.type != dictionary.type:
        values = values.cast(pa.string())
        dictionary = dictionary.cast(pa.string())
    return to_int_array(pc.index_in(values, dictionary))


def assign_group_ids(columns: Sequence[ArrowColumn], row_count: int) -> tuple[Array, Array]:
    """Number the distinct rows of `columns` in order of first occurrence. Nulls are equal.

    Parameters
    ----------
    columns : sequence of Array or ChunkedArray
        The columns to group by. If there are none, all rows form group 0.
    row_count : int
        The length of each column.

    Returns
    -------
    group_ids : int64 array
        The group of each row.
    first_row_indices : int64 array
        The first row of each group.
    """
    group_ids = np.zeros(row_count, np.int64)
    for column_index, column in enumerate(columns):
        codes, _ = dictionary_encode(column, null_encoding="encode")
        if column_index > 0:
            codes, _ = dictionary_encode(pa.array(pack_keys(group_ids, codes)))
        group_ids = codes.astype(np.int64)
    # The running maximum increases exactly at the first row of each group.
    increments = np.diff(np.maximum.accumulate(group_ids), prepend=-1)
    return group_ids, np.flatnonzero(increments)


def get_distinct_rows(table: pa.Table) -> pa.Table:
    """Return the distinct rows of `table` in ascending order, with nulls last."""
    if not table.num_columns:
        return table
    _, first_row_indices = assign_group_ids(table.columns, len(table))
    distinct_rows = table.take(first_row_indices)
    # In a sort key, Arrow would parse a dot in a column name as access to a nested field.
    numeric_names = [str(index) for index in range(table.num_columns)]
    sort_keys = [(name, "ascending") for name in numeric_names]
    order = pc.sort_indices(distinct_rows.rename_columns(numeric_names), sort_keys)
    return distinct_rows.take(order)


def find_rows(table: pa.Table, distinct_rows: pa.Table, row_count: int) -> Array:
    """Look up each row of `table` in `distinct_rows`. Nulls are equal.

    Parameters
    ----------
    table : Table
        It has at least the columns of `distinct_rows`. Different types are compared as text.
    distinct_rows : Table
        Rows without duplicates. If it has no columns, every row matches index 0.
    row_count : int
        The length of `table`, which Arrow does not keep for a table without columns.

    Returns
    -------
    int64 array
        For each row of `table`, its index in `distinct_rows`, or -1.
    """
    if not distinct_rows.num_columns:
        return np.zeros(row_count, np.int64)
    # Group ids follow first occurrence, so the leading distinct rows get their indices as ids.
    columns = [
        _concatenate_columns(distinct_rows[name], table[name])
        for name in distinct_rows.column_names
    ]
    distinct_count = len(distinct_rows)
    group_ids, _ = assign_group_ids(columns, distinct_count + row_count)
    indices = group_ids[distinct_count:]
    return np.where(indices < distinct_count, indices, -1)


def _concatenate_columns(first: ArrowColumn, second: ArrowColumn) -> pa.ChunkedArray:
    data_type = first.type if first.type == second.type else pa.string()
    chunks = [to_contiguous_array(column).cast(data_type) for column in (first, second)]
    return pa.chunked_array(chunks)


def sum_last_column(tables: Sequence[pa.Table]) -> pa.Table:
    """Concatenate `tables`, group by all columns but the last, and sum that one as int64."""
    table = pa.concat_tables(tables)
    *key_columns, count_column = table.columns
    group_ids, first_row_indices = assign_group_ids(key_columns, len(table))
    group_count = len(first_row_indices)
    sums = np.bincount(group_ids, count_column.to_numpy(), group_count).astype(np.int64)
    last_index = table.num_columns - 1
    groups = table.take(first_row_indices)
    return groups.set_column(last_index, table.column_names[last_index], [sums])


def build_list_array(codes: RaggedArray, dictionary: pa.Array) -> pa.ListArray:
    """Decode each row of `codes` to a list of the values that it indexes in `dictionary`."""
    return pa.ListArray.from_arrays(codes.offsets.astype(np.int32), dictionary.take(codes.values))


def flatten_lists(lists: ArrowColumn) -> tuple[Array, ArrowColumn]:
    """Return the length of each list (0 for a null), and the concatenation of all lists."""
    lengths = to_int_array(pc.list_value_length(lists), null_value=0)
    return lengths, pc.list_flatten(lists)


def join_item_names(lengths: Array, item_names: pa.Array) -> pa.Array:
    """Split `item_names` into lists of the given `lengths`, and join each, as in "tea + jam"."""
    offsets = compute_offsets(lengths).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, item_names), ITEM_NAME_SEPARATOR)


def apply_labels(items: pa.Array, labels: pa.Table | None) -> pa.Array:
    """Replace each item by its label, if `labels` (columns `item` and `label`) has one."""
    if labels is None:
        return items
    label_indices = pc.index_in(items, to_contiguous_array(labels["item"]))
    item_labels = to_contiguous_array(labels["label"]).take(label_indices)
    return pc.coalesce(item_labels, items)


def to_nullable_floats(values: Array) -> pa.Array:
    """Convert NaN to null, because Spark would sort NaN above every number."""
    return pa.array(values, mask=np.isnan(values))


def to_nullable_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema(field.with_nullable(True) for field in schema)


def with_plain_types(batch: pa.RecordBatch, column_names: Sequence[str]) -> pa.Table:
    """Convert `batch` to a table with `column_names`, and apply `to_plain_type` to each column."""
    schema = pa.schema(
        pa.field(name, to_plain_type(field.type))
        for name, field in zip(column_names, batch.schema, strict=True)
    )
    return pa.Table.from_batches([batch]).rename_columns(column_names).cast(schema)


def to_plain_type(data_type: pa.DataType) -> pa.DataType:
    """Replace dictionary, large, view and fixed-size list types by their basic equivalents.

    Some sessions send strings as Arrow's large or view types.
    """
    if pa.types.is_dictionary(data_type):
        return to_plain_type(data_type.value_type)
    if (
        pa.types.is_list(data_type)
        or pa.types.is_large_list(data_type)
        or pa.types.is_fixed_size_list(data_type)
    ):
        return pa.list_(to_plain_type(data_type.value_type))
    if pa.types.is_struct(data_type):
        return pa.struct([(field.name, to_plain_type(field.type)) for field in data_type])
    # Types are compared by name, because the oldest supported pyarrow has no view types.
    base_name = str(data_type).removeprefix("large_").removesuffix("_view")
    return {"string": pa.string(), "binary": pa.binary()}.get(base_name, data_type)


def coalesce_tables(tables: Iterable[pa.Table], target_bytes: int) -> Iterator[pa.Table]:
    """Concatenate consecutive tables until each result but the last reaches `target_bytes`."""
    pending_tables = []
    pending_bytes = 0
    for table in tables:
        pending_tables.append(table)
        pending_bytes += table.nbytes
        if pending_bytes >= target_bytes:
            yield pa.concat_tables(pending_tables)
            pending_tables = []
            pending_bytes = 0
    if pending_tables:
        yield pa.concat_tables(pending_tables)


def hash_rows(table: pa.Table) -> Array:
    """Return an int64 hash of each row, in [0, HASH_RANGE). It is the same in every process."""
    hashes = np.zeros(len(table), np.uint64)
    for column in table.columns:
        hashes = hashes * np.uint64(_HASH_MULTIPLIER) + _hash_column(column)
    return (hashes >> np.uint64(64 - _HASH_BIT_COUNT)).astype(np.int64)


def _hash_column(column: ArrowColumn) -> Array:
    if pa.types.is_integer(column.type):
        return pd.util.hash_array(column.fill_null(0).to_numpy())
    codes, dictionary = dictionary_encode(column)
    value_hashes = pd.util.hash_array(dictionary.to_numpy(zero_copy_only=False), categorize=False)
    null_hash = np.uint64(0)
    return np.append(value_hashes, null_hash)[codes]  # a null's code, -1, selects the last entry


def to_column_dict(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))
