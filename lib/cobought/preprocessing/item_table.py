"""Resolve the columns of the user's item table, and collect one row per item from it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cobought._execution.arrow import assign_group_ids, dictionary_encode, to_contiguous_array
from cobought._execution.frames import collect_arrow_table
from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.column_names import normalize_column_name
from cobought.io.input_table import InputTable
from cobought.preprocessing.cleaning import ItemCleaner
from cobought.preprocessing.layouts import check_scalar_columns

ITEM_LEVEL = "item"  # the entry of `levels` that stands for the item itself
# Patterns for the end of a column's name, in order of preference.
_LABEL_SUFFIXES = ("label|name|description|title", "type")
_GROUP_SUFFIXES = ("category|group", "department|dept|aisle")


class ItemTableColumns(NamedTuple):
    """The role of each column of the item table that is used."""

    key: str
    labels: Sequence[str]  # joined with spaces, they are the item's label
    levels: Sequence[str]  # the hierarchy levels to mine, other than the item itself
    group: str | None  # groups the items for `across` and in reports


def resolve_item_table_columns(
    table: InputTable,
    *,
    key_choices: Sequence[str],
    labels: Sequence[str],
    levels: Sequence[str],
    across: str | None,
) -> tuple[InputTable, ItemTableColumns]:
    """Return the table with the user's spelling of its columns, and their roles.

    See `read_item_catalog` for the parameters and errors.
    """
    key = next(filter(table.has_column, key_choices), table.columns[0])
    item_level_names = (ITEM_LEVEL, normalize_column_name(key))
    level_columns = [name for name in levels if normalize_column_name(name) not in item_level_names]
    table = table.with_requested_names(
        {
            OPTION.item_key: [key],
            OPTION.item_label: labels,
            OPTION.levels: level_columns,
            OPTION.across: [across],
        }
    )
    other_columns = [name for name in table.columns if name != key]
    label_columns = labels or _infer_label_columns(other_columns, has_levels=bool(levels))
    if not label_columns and not levels and not across:
        raise CoboughtError(
            f"set {OPTION.item_label} to the columns of {table.name} that hold item names: "
            f"{', '.join(other_columns)}."
        )
    group_column = across or _find_column_by_suffix(other_columns, _GROUP_SUFFIXES)

    used_columns = [key, *label_columns, *level_columns]
    if group_column:
        used_columns.append(group_column)
    check_scalar_columns(table, used_columns, f"Check {OPTION.item_table}.")
    table.check_files(used_columns)
    columns = ItemTableColumns(
        key=key, labels=label_columns, levels=level_columns, group=group_column
    )
    return table, columns


def collect_item_rows(
    table: InputTable, columns: ItemTableColumns, cleaner: ItemCleaner
) -> pa.Table:
    """Collect one row per item to the driver.

    Parameters
    ----------
    table : InputTable
        The item table. It can have many rows per item, as a table of sales does.
    columns : ItemTableColumns
        The roles of its columns.
    cleaner : ItemCleaner
        Normalizes the keys like the items of the baskets.

    Returns
    -------
    pyarrow.Table
        Columns ``item``, ``label``, ``ancestors`` (a list of "level=value") and ``group``. Of an
        item's rows, the most frequent one with a non-empty label is used.

    Raises
    ------
    CoboughtError
        If the rows of one item disagree in a level.
    """
    frame = _select_item_columns(table.frame, columns)
    rows = collect_arrow_table(frame.groupBy(*frame.columns).count())
    rows = rows.append_column("is_unlabeled", pc.equal(rows["label"], ""))
    rows = rows.sort_by(
        [
            ("is_unlabeled", "ascending"),
            ("count", "descending"),
            ("label", "ascending"),
            ("group", "ascending"),
        ]
    )
    items = cleaner.normalize_items(to_contiguous_array(rows["item"]).cast(pa.string()))
    rows = rows.set_column(rows.column_names.index("item"), "item", items)
    rows = rows.filter(rows["item"].is_valid())
    _check_unique_ancestors(rows, table.name)
    _, first_rows = assign_group_ids([rows["item"]], len(rows))
    return rows.select(frame.columns).take(first_rows)


def _infer_label_columns(candidates: Sequence[str], has_levels: bool) -> Sequence[str]:
    if name := _find_column_by_suffix(candidates, _LABEL_SUFFIXES):
        return [name]
    if len(candidates) == 1 and not has_levels:
        return candidates
    return []


def _find_column_by_suffix(column_names: Sequence[str], suffixes: Sequence[str]) -> str | None:
    for suffix in suffixes:
        for name in column_names:
            if re.search(f"({suffix})$", normalize_column_name(name)):
                return name
    return None


def _select_item_columns(frame: DataFrame, columns: ItemTableColumns) -> DataFrame:
    # The literals in `concat_ws` and `array` keep them valid, and typed as text, without columns.
    label_texts = [to_column(name).cast("string") for name in columns.labels]
    label = F.trim(F.concat_ws(" ", F.lit(""), *label_texts))
    level_items = [
        F.concat(F.lit(f"{name}="), to_column(name).cast("string")) for name in columns.levels
    ]
    ancestors = F.array_compact(F.array(F.lit(None).cast("string"), *level_items))
    group = to_column(columns.group) if columns.group else F.lit(None)
    return frame.select(
        to_column(columns.key).alias("item"),
        label.alias("label"),
        ancestors.alias("ancestors"),
        group.cast("string").alias("group"),
    )


def _check_unique_ancestors(rows: pa.Table, table_name: str) -> None:
    ancestor_paths = pc.binary_join(rows["ancestors"].cast(pa.list_(pa.string())), "\0")
    _, distinct_rows = assign_group_ids([rows["item"], ancestor_paths], len(rows))
    codes, items = dictionary_encode(rows["item"].take(distinct_rows))
    if len(items) < len(codes):
        conflicting_item = items[np.bincount(codes).argmax()]
        raise CoboughtError(
            f'{table_name} puts item "{conflicting_item}" in two groups of one level. '
            f"Keep one row per item, or check {OPTION.item_key}."
        )
