"""Pack rows of the wide layout, which has a column per item or attribute, and name its items.

Each column's `ColumnEncoding` defines its items, such as ``milk``, ``city=Oslo`` or ``age<30``.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import dictionary_encode, to_contiguous_array
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import RaggedArray, group_indices_by_key
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.config import ColumnEncoding
from cobought.preprocessing.counters import DroppedCounts
from cobought.preprocessing.numeric_values import to_float_array

_THRESHOLD_OPERATORS = ("<", ">=")
_SINGLE_BIN_SUFFIX = "=any"
_EDGE_PATTERN = r"(-?\d[\d.]*)"
_BIN_SUFFIX_PATTERN = re.compile(rf"(?:<|>=){_EDGE_PATTERN}|=\[{_EDGE_PATTERN},{_EDGE_PATTERN}\)")
_PAIR_SCHEMA = pa.schema({"a": pa.string(), "b": pa.string()})


def pack_wide_rows(
    table: pa.Table, encodings: Mapping[str, ColumnEncoding], attribute_columns: Sequence[str]
) -> BasketBlock:
    """Pack rows of the wide layout.

    Parameters
    ----------
    table : pyarrow.Table
        A row per basket.
    encodings : mapping of str to ColumnEncoding
        The columns that become items, and how.
    attribute_columns : sequence of str
        The columns that become attributes.

    Returns
    -------
    BasketBlock
        A basket per row. A missing value gives no item.

    Raises
    ------
    CoboughtError
        If a column with a numeric encoding does not hold numbers.
    """
    line_baskets = [np.zeros(0, np.int64)]
    line_codes = [np.zeros(0, np.int64)]
    dictionaries = []
    item_count = 0
    missing_cell_count = 0
    for name, encoding in encodings.items():
        codes, items = _encode_column(name, to_contiguous_array(table[name]), encoding)
        present_indices = np.nonzero(codes >= 0)
        line_baskets.append(present_indices[-1])  # the last axis of `codes` is the basket
        line_codes.append(codes[present_indices] + item_count)
        dictionaries.append(items)
        item_count += len(items)
        if encoding.method != "quantity":  # a null quantity means that the item is absent
            missing_cell_count += table[name].null_count
    lines_by_basket = group_indices_by_key(np.concatenate(line_baskets), len(table))
    ordered_codes = np.concatenate(line_codes).astype(np.int32)[lines_by_basket.values]
    return BasketBlock(
        item_codes=RaggedArray(lines_by_basket.offsets, ordered_codes),
        items=pa.concat_arrays(dictionaries),
        attributes=table.select(attribute_columns),
        dropped_counts=DroppedCounts(missing_cells=missing_cell_count),
    )


def list_threshold_items(column_name: str, encoding: ColumnEncoding) -> list[str]:
    """List the items ``column<edge`` and ``column>=edge``, in that order, for each edge."""
    return [
        _format_threshold_item(column_name, operator, edge)
        for edge in encoding.edges
        for operator in _THRESHOLD_OPERATORS
    ]


def list_redundant_pairs(encodings: Mapping[str, ColumnEncoding]) -> pa.Table:
    """List the pairs of threshold items of which one implies the other.

    Parameters
    ----------
    encodings : mapping of str to ColumnEncoding
        Only those with the method "thresholds" have such pairs.

    Returns
    -------
    pyarrow.Table
        Columns ``a`` and ``b``: two items with the same column and operator.
    """
    pairs = []
    for name, encoding in encodings.items():
        if encoding.method != "thresholds":
            continue
        for operator in _THRESHOLD_OPERATORS:
            items = [_format_threshold_item(name, operator, edge) for edge in encoding.edges]
            pairs += [{"a": first, "b": second} for first, second in combinations(items, 2)]
    return pa.Table.from_pylist(pairs, _PAIR_SCHEMA)


def infer_encodings(items: Sequence[str], columns: Sequence[str]) -> dict[str, ColumnEncoding]:
    """Infer from item names the encodings that produced them.

    Parameters
    ----------
    items : sequence of str
        Item names, such as ``age<30``.
    columns : sequence of str
        Column names, which match in any letter case.

    Returns
    -------
    dict of str to ColumnEncoding
        An encoding for each column that has an item, under the item's spelling of the column name.
        It has only the edges that occur in `items`.
    """
    encodings = {}
    for name in columns:
        spelling = _find_column_spelling(name, items)
        if spelling:
            suffixes = [
                item[len(name) :] for item in items if item.lower().startswith(name.lower())
            ]
            encodings[spelling] = _infer_encoding(suffixes)
    return encodings


def _find_column_spelling(column_name: str, items: Sequence[str]) -> str | None:
    pattern = re.compile(rf"{re.escape(column_name)}([<>=].*)?", re.IGNORECASE | re.DOTALL)
    for item in items:
        if pattern.fullmatch(item):
            return item[: len(column_name)]
    return None


def _infer_encoding(suffixes: Sequence[str]) -> ColumnEncoding:
    """`suffixes` are the item names of one column, without the column's name."""
    edges: set[float] = set()
    for suffix in suffixes:
        if match := _BIN_SUFFIX_PATTERN.fullmatch(suffix):
            edges.update(float(edge) for edge in match.groups() if edge)
    if edges or _SINGLE_BIN_SUFFIX in suffixes:
        method = "number"
    elif "" in suffixes:
        method = "quantity"
    else:
        method = "category"
    return ColumnEncoding(method, sorted(edges))


def _encode_column(name: str, values: pa.Array, encoding: ColumnEncoding) -> tuple[Array, pa.Array]:
    """Return each basket's code (-1 for no item), and the item names that the codes index.

    For "thresholds" a basket has a code per edge, in an array of shape (edges, baskets).
    """
    if encoding.method == "category":
        codes, categories = dictionary_encode(values)
        return codes, pc.binary_join_element_wise(f"{name}=", categories.cast(pa.string()), "")
    numbers = to_float_array(name, values)
    if encoding.method == "quantity":
        return np.where(numbers > 0, 0, -1), pa.array([name])
    if encoding.method == "thresholds":
        items = list_threshold_items(name, encoding)
        below_edge_codes = len(_THRESHOLD_OPERATORS) * np.arange(len(encoding.edges))
        reaches_edge = numbers >= np.array(encoding.edges)[:, None]
        codes = below_edge_codes[:, None] + reaches_edge
    else:
        items = _list_bin_items(name, encoding.edges)
        codes = np.searchsorted(encoding.edges, numbers, "right")
    return np.where(np.isnan(numbers), -1, codes), pa.array(items, pa.string())


def _list_bin_items(column_name: str, edges: Sequence[float]) -> list[str]:
    edge_texts = [_format_edge(edge) for edge in edges]
    if not edge_texts:
        return [column_name + _SINGLE_BIN_SUFFIX]
    inner_bins = [f"{column_name}=[{low},{high})" for low, high in pairwise(edge_texts)]
    return [f"{column_name}<{edge_texts[0]}", *inner_bins, f"{column_name}>={edge_texts[-1]}"]


def _format_threshold_item(column_name: str, operator: str, edge: float) -> str:
    return f"{column_name}{operator}{_format_edge(edge)}"


def _format_edge(edge: float) -> str:
    return np.format_float_positional(edge, trim="-")
