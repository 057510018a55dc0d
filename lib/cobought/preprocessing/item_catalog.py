"""The item catalog: each item's label, its group, and the names under which it is mined.

With the option `levels`, an item is mined under the names of its ancestors in a hierarchy, such as
``department=Dairy``. Those names are called level items.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import find_indices, flatten_lists, to_contiguous_array
from cobought._kernels.ragged import compute_offsets
from cobought._messages import suggest_closest
from cobought.exceptions import CoboughtError
from cobought.io.input_table import InputTable
from cobought.preprocessing.cleaning import ItemCleaner
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.preprocessing.item_table import collect_item_rows, resolve_item_table_columns

# The catalog is stored with a run, so these names must not change.
CATALOG_SCHEMA = pa.schema(
    {
        "item": pa.string(),
        "label": pa.string(),
        "mined_as": pa.list_(pa.string()),  # null without `levels`
        "group": pa.string(),
    }
)
MAX_SUGGESTION_CANDIDATES = 100_000  # bounds the time of a fuzzy match


def read_item_catalog(
    table: InputTable,
    cleaner: ItemCleaner,
    *,
    key_choices: Sequence[str],
    labels: Sequence[str],
    levels: Sequence[str],
    across: str | None,
) -> pa.Table:
    """Read the catalog from the user's item table.

    Parameters
    ----------
    table : InputTable
        The opened item table.
    cleaner : ItemCleaner
        Normalizes the keys like the items of the baskets.
    key_choices : sequence of str
        Names for the key column. The first that exists is used or, if none does, the first column.
    labels : sequence of str
        The label columns. If empty, one is detected by name.
    levels : sequence of str
        The columns of the hierarchy levels to mine. "item" or the key is the item itself.
    across : str or None
        The group column. If None, it is detected by name.

    Returns
    -------
    pyarrow.Table
        A row per item, with `CATALOG_SCHEMA`.

    Raises
    ------
    CoboughtError
        If a column is missing or not scalar, no column besides the key is usable, or an item has
        two values in one level.
    """
    table, columns = resolve_item_table_columns(
        table, key_choices=key_choices, labels=labels, levels=levels, across=across
    )
    rows = collect_item_rows(table, columns, cleaner)
    if levels:
        mined_as = _build_mined_as(rows, includes_item_level=len(columns.levels) < len(levels))
    else:
        mined_as = pa.nulls(len(rows))
    catalog_columns = {
        "item": rows["item"],
        "label": rows["label"],
        "mined_as": mined_as.cast(CATALOG_SCHEMA.field("mined_as").type),
        "group": rows["group"],
    }
    return pa.table(catalog_columns, schema=CATALOG_SCHEMA)


def describe_items(items: pa.Array, catalog: pa.Table | None) -> pd.DataFrame:
    """Look up the display label and the group of each item.

    Parameters
    ----------
    items : pyarrow.Array
        Distinct items, which can include level items.
    catalog : pyarrow.Table or None
        The item catalog. An item without a label there is its own label.

    Returns
    -------
    pandas.DataFrame
        A row per item. ``label`` is unique among `items`, and ``group`` is None if unknown.
    """
    if items.type == pa.binary():
        names = items.to_pandas().map(repr)
    else:
        names = items.cast(pa.string()).to_pandas()
    if catalog is None:
        return pd.DataFrame({"label": names, "group": None})
    entries = catalog.to_pandas().reindex(columns=CATALOG_SCHEMA.names).set_index("item")
    return pd.DataFrame(
        {"label": _look_up_labels(names, entries), "group": _look_up_groups(names, entries)}
    )


def build_item_name_table(items: pa.Array, catalog: pa.Table | None) -> pa.Table:
    """Return `describe_items` as a table with the columns ``item``, ``label`` and ``group``."""
    descriptions = describe_items(items, catalog)
    labels = pa.array(descriptions["label"], pa.string())
    groups = pa.array(descriptions["group"], pa.string())
    return pa.table({"item": items, "label": labels, "group": groups})


def find_items_by_name(
    names: Sequence[str], items: pa.Array, cleaner: ItemCleaner, option: str
) -> pa.Array:
    """Find the items that an option names.

    Parameters
    ----------
    names : sequence of str
        The option's values. A level item can be named without its ``level=`` prefix.
    items : pyarrow.Array
        The distinct items of the baskets.
    cleaner : ItemCleaner
        Normalizes both sides of the comparison.
    option : str
        The option's placeholder, for the error message.

    Returns
    -------
    pyarrow.Array
        The matching elements of `items`, in the order of `names`.

    Raises
    ------
    CoboughtError
        If a name matches no item.
    """
    normalized_items = cleaner.normalize_items(items.cast(pa.string()))
    matches = []
    for name in names:
        normalized_name = cleaner.normalize_items(pa.array([name]))[0].as_py() or name
        is_match = pc.equal(normalized_items, normalized_name)
        if not is_match.true_count and cleaner.levels is not None:
            is_match = pc.ends_with(normalized_items, f"={normalized_name}")
        if not is_match.true_count:
            suggestion = suggest_item(name, items)
            raise CoboughtError(f'no basket holds the item "{name}". Check {option}.{suggestion}')
        matches.append(items.filter(is_match))
    return pa.concat_arrays(matches)


def suggest_item(name: str, items: pa.Array) -> str:
    """Return a "Did you mean" sentence with a leading space, or "" if no item is similar."""
    return suggest_closest(name, items[:MAX_SUGGESTION_CANDIDATES].cast(pa.string()).to_pylist())


def list_ancestor_pairs(catalog: pa.Table) -> pa.Table:
    """List the pairs of names under which one item is mined, such as an item and its ancestor.

    Parameters
    ----------
    catalog : pyarrow.Table
        The item catalog.

    Returns
    -------
    pyarrow.Table
        Columns ``a`` and ``b``. A pair of level items is repeated for each item that has both.
    """
    name_counts, names = flatten_lists(to_contiguous_array(catalog["mined_as"]))
    list_offsets = compute_offsets(name_counts)[:-1]
    # At least two, so that there is always a table to give the result its schema.
    max_name_count = max(name_counts.max(initial=0), 2)
    pairs = []
    for first_index, second_index in combinations(range(max_name_count), 2):
        offsets = list_offsets[name_counts > second_index]
        first_names = names.take(offsets + first_index)
        second_names = names.take(offsets + second_index)
        pairs.append(pa.table({"a": first_names, "b": second_names}))
    return pa.concat_tables(pairs)


def describe_uncataloged_items(baskets: BasketDataset, catalog: pa.Table) -> list[str]:
    """Warn of the items that the catalog lacks, or mines under no name but their own.

    Parameters
    ----------
    baskets : BasketDataset
        The baskets, after any expansion to levels.
    catalog : pyarrow.Table
        The item catalog.

    Returns
    -------
    list of str
        One message for the summary, or none if there is no such item.
    """
    name_counts, names = flatten_lists(to_contiguous_array(catalog["mined_as"]))
    keys = to_contiguous_array(catalog["item"])
    is_unknown = find_indices(baskets.items, pa.concat_arrays([keys, names])) < 0
    sole_names = names.take(compute_offsets(name_counts)[:-1][name_counts == 1])
    is_key = find_indices(baskets.items, keys) >= 0
    is_ungrouped = is_key & (find_indices(baskets.items, sole_names) >= 0)
    is_affected = is_unknown | is_ungrouped
    if not is_affected.any():
        return []
    cause = "are not in the item table"
    if is_ungrouped.any():
        cause += f" ({is_unknown.sum():,}) or have no group there ({is_ungrouped.sum():,}),"
    line_count = baskets.item_counts[is_affected].sum()
    return [
        f"{is_affected.sum():,} items, on {line_count:,} lines, {cause} and were left unchanged."
    ]


def _build_mined_as(rows: pa.Table, includes_item_level: bool) -> pa.Array:
    """Each item's ancestors, preceded by the item if that level is mined or it has no ancestor."""
    ancestor_counts, ancestors = flatten_lists(to_contiguous_array(rows["ancestors"]))
    item_rows = np.flatnonzero((ancestor_counts == 0) | includes_item_level)
    names = pa.concat_arrays([to_contiguous_array(rows["item"]).take(item_rows), ancestors])
    row_indices = np.append(item_rows, np.arange(len(rows)).repeat(ancestor_counts))
    offsets = compute_offsets(np.bincount(row_indices, minlength=len(rows))).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, names.take(np.argsort(row_indices, kind="stable")))


def _look_up_labels(names: pd.Series, entries: pd.DataFrame) -> pd.Series:
    """`entries` is the catalog, indexed by item."""
    is_level_item = ~names.isin(entries.index) & names.isin(entries["mined_as"].explode())
    level_values = names.str.split("=", n=1).str[-1]
    default_labels = level_values.where(is_level_item, names)
    labels = names.map(entries["label"].where(entries["label"] != "")).astype(object)
    labels = labels.where(labels.notna(), default_labels)
    # A duplicated label becomes "label #item" for an item, and "level=value" for a level item.
    qualified_labels = (labels + " #" + names).where(~is_level_item & (labels != names), names)
    return labels.where(~labels.duplicated(keep=False), qualified_labels)


def _look_up_groups(names: pd.Series, entries: pd.DataFrame) -> pd.Series:
    """A level item gets the most frequent group of its items, or on a tie the first by name."""
    memberships = entries[["mined_as", "group"]].explode("mined_as")
    member_counts = memberships.value_counts().sort_index()
    ranked_groups = member_counts.sort_values(ascending=False, kind="stable").reset_index()
    modal_groups = ranked_groups.drop_duplicates("mined_as").set_index("mined_as")["group"]
    groups = names.map(entries["group"]).astype(object)
    groups = groups.where(groups.notna(), names.map(modal_groups))
    return groups.astype(object).where(groups.notna(), None)
