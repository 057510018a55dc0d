"""Step 3 of reading input: build cached, cleaned baskets from a `ResolvedInput`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from cobought._execution.block_dataset import BlockDataset
from cobought._execution.caching import CacheScope
from cobought._execution.session import disable_batch_size_tracking
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._execution.sql import to_column
from cobought._messages import OPTION, format_list
from cobought.exceptions import CoboughtError
from cobought.io.column_names import (
    BLANK_COLUMN,
    CUSTOMER_COLUMN,
    GROUP_COLUMN,
    RETURNED_COLUMN,
    SPLIT_COLUMN,
    VALUE_COLUMN,
)
from cobought.preprocessing.basket_assembly import assemble_baskets
from cobought.preprocessing.basket_block import (
    ITEMS_COLUMN,
    BasketBlock,
    pack_list_rows,
    pack_tables,
)
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.dataset_statistics import BasketDataset, compute_dataset_statistics
from cobought.preprocessing.item_expressions import build_items_column
from cobought.preprocessing.layouts import check_scalar_columns
from cobought.preprocessing.long_layout import pack_long_rows
from cobought.preprocessing.placeholder_customers import anonymize_placeholder_customers
from cobought.preprocessing.splits import compute_split_values
from cobought.preprocessing.wide_layout import pack_wide_rows

MAX_ABSOLUTE_VALUE_SUM = 9e12  # a larger sum would overflow int64 in millionths
# The internal columns that the input can have: attributes of a basket, and properties of a row.
_INTERNAL_ATTRIBUTE_COLUMNS = (CUSTOMER_COLUMN, SPLIT_COLUMN, GROUP_COLUMN)
_INTERNAL_ROW_COLUMNS = (BLANK_COLUMN, VALUE_COLUMN, RETURNED_COLUMN)


def build_baskets(resolved: ResolvedInput, caches: CacheScope) -> BasketDataset:
    """Read the input rows, and pack, clean, cache and count their baskets.

    Parameters
    ----------
    resolved : ResolvedInput
        The rows and their column configuration. A wide table's encodings must be fitted.
    caches : CacheScope
        Owns the cache of the baskets.

    Returns
    -------
    BasketDataset
        Baskets with the columns of ``resolved.attributes`` and ``resolved.passthrough_columns``.
        Its segments are the combinations of the segment, stratum and group columns.

    Raises
    ------
    NoBasketsError
        If the input has no basket.
    CoboughtError
        If a column has an unsuitable type or inconsistent values, or a limit is exceeded.
    """
    with CacheScope() as part_caches:
        if resolved.config.layout.name == "long":
            blocks = _pack_and_assemble_lines(resolved, part_caches)
        else:
            blocks = _pack_rows(resolved, _list_attribute_columns(resolved))
        baskets = compute_dataset_statistics(
            blocks.map(resolved.cleaner),
            _list_grouping_columns(resolved),
            resolved.table.name,
            caches,
        )
    _validate_baskets(resolved, baskets)
    if resolved.unfiltered_row_count:
        filtered_row_count = resolved.unfiltered_row_count - baskets.input_counts.rows
        dropped_counts = replace(baskets.dropped_counts, filtered_rows=filtered_row_count)
        baskets = replace(baskets, dropped_counts=dropped_counts)
    return anonymize_placeholder_customers(baskets)


def select_split(
    resolved: ResolvedInput,
    baskets: BasketDataset,
    split_range: tuple[float, float],
    name: str,
    caches: CacheScope,
) -> BasketDataset:
    """Cache and count the baskets on one side of a split.

    Parameters
    ----------
    resolved : ResolvedInput
        The input of `baskets`. Its attributes define the segments of the result.
    baskets : BasketDataset
        All baskets.
    split_range : tuple of float
        The half-open interval of split values to select, within [0, 1].
    name : str
        Names this side of the split in error messages.
    caches : CacheScope
        Owns the cache of the result.

    Returns
    -------
    BasketDataset
        The selected baskets. The counts of input rows, dropped rows and placeholder ids still
        describe the whole input.

    Raises
    ------
    NoBasketsError
        If no basket is selected.
    """
    select = partial(
        _filter_by_split_value, split_range=split_range, by_customer=resolved.is_split_by_customer
    )
    input_name = f"{resolved.table.name} ({name})"
    selected = compute_dataset_statistics(
        baskets.blocks.map(select), _list_grouping_columns(resolved), input_name, caches
    )
    placeholder_id_count = baskets.customer_counts.placeholder_ids
    return replace(
        selected,
        dropped_counts=baskets.dropped_counts,
        input_counts=baskets.input_counts,
        customer_counts=replace(selected.customer_counts, placeholder_ids=placeholder_id_count),
    )


def _list_attribute_columns(resolved: ResolvedInput) -> list[str]:
    """The columns that each finished basket has."""
    frame_columns = resolved.table.frame.columns
    names = [
        *resolved.attributes.segments,
        *resolved.attributes.strata,
        *resolved.passthrough_columns,
        *(name for name in _INTERNAL_ATTRIBUTE_COLUMNS if name in frame_columns),
    ]
    return list(dict.fromkeys(names))


def _list_grouping_columns(resolved: ResolvedInput) -> list[str]:
    """The columns by which the dataset's statistics are segmented."""
    names = [*resolved.attributes.segments, *resolved.attributes.strata]
    if resolved.attributes.group_sql:
        names.append(GROUP_COLUMN)
    return list(dict.fromkeys(names))


def _pack_rows(resolved: ResolvedInput, attribute_columns: Sequence[str]) -> BlockDataset:
    """Pack the rows lazily, into baskets or, in the long layout, into parts of baskets."""
    table = resolved.table
    layout = resolved.config.layout
    check_scalar_columns(table, resolved.attributes.segments, f"Check {OPTION.segment_by}.")
    check_scalar_columns(
        table, attribute_columns, f"Check {OPTION.basket_col} and {OPTION.control_for}."
    )
    if layout.name == "wide":
        encodings = resolved.config.encodings
        item_columns = [to_column(name) for name in encodings if name not in attribute_columns]
        pack_rows = partial(
            pack_wide_rows, encodings=encodings, attribute_columns=attribute_columns
        )
    else:
        items = build_items_column(table, layout, resolved.item_columns)
        item_columns = [items.alias(ITEMS_COLUMN)]
        if layout.name == "long":
            pack_rows = partial(pack_long_rows, basket_cols=layout.basket_cols)
        else:
            pack_rows = partial(pack_list_rows)
    row_columns = [name for name in _INTERNAL_ROW_COLUMNS if name in table.frame.columns]
    rows = table.frame.select(*map(to_column, attribute_columns), *item_columns, *row_columns)
    return SparkBlockDataset(rows).map(partial(pack_tables, pack_rows=pack_rows))


def _pack_and_assemble_lines(resolved: ResolvedInput, part_caches: CacheScope) -> BlockDataset:
    """Build the baskets of the long layout. `part_caches` must outlive their computation."""
    attribute_columns = _list_attribute_columns(resolved)
    basket_cols = resolved.config.layout.basket_cols
    key_columns = list(dict.fromkeys([*basket_cols, *resolved.attributes.segments]))
    parts = _pack_rows(resolved, list(dict.fromkeys([*key_columns, *attribute_columns])))
    with ExitStack() as settings:
        if resolved.table.format == "parquet":
            settings.enter_context(disable_batch_size_tracking(resolved.table.frame.sparkSession))
        blocks = assemble_baskets(parts, key_columns, part_caches)
    unused_columns = [name for name in key_columns if name not in attribute_columns]
    return blocks.map(partial(_drop_attributes, column_names=unused_columns))


def _validate_baskets(resolved: ResolvedInput, baskets: BasketDataset) -> None:
    if baskets.dropped_counts.null_id_lines and baskets.largest_basket_size <= 1:
        raise CoboughtError(
            f"{format_list(resolved.config.layout.basket_cols)} is blank on some lines of "
            f"{resolved.table.name}, and no basket holds two items. If only each basket's first "
            "line has its id, copy the id to the other lines."
        )
    if baskets.input_counts.absolute_value_sum > MAX_ABSOLUTE_VALUE_SUM:
        raise CoboughtError(
            f"the absolute values of {OPTION.value_col} sum to over "
            f"{MAX_ABSOLUTE_VALUE_SUM:,.0f}, the limit. Divide it by 1000."
        )


def _drop_attributes(
    blocks: Iterator[BasketBlock], column_names: list[str]
) -> Iterator[BasketBlock]:
    for block in blocks:
        yield replace(block, attributes=block.attributes.drop_columns(column_names))


def _filter_by_split_value(
    blocks: Iterator[BasketBlock], split_range: tuple[float, float], by_customer: bool
) -> Iterator[BasketBlock]:
    lower_bound, upper_bound = split_range
    for block in blocks:
        split_values = compute_split_values(block, by_customer)
        is_selected = (lower_bound <= split_values) & (split_values < upper_bound)
        yield block.take_baskets(np.flatnonzero(is_selected))
