"""Rank items by popularity alone, as rules with an empty antecedent."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import assign_group_ids, sum_last_column, to_contiguous_array
from cobought.recommendation.rankers import BestRuleRanker


def build_best_seller_ranker(
    item_counts: pa.Table, segment_by: Sequence[str], top_k: int
) -> BestRuleRanker:
    """Build a ranker that orders items by descending count, and then by ascending item.

    Parameters
    ----------
    item_counts : pyarrow.Table
        The segment columns, `items` as a list of one item, and `count`. Only the first row of an
        item in a segment is used. A null count is 0.
    segment_by : sequence of str
        The segment columns to rank within. Counts are summed over any others.
    top_k : int
        The maximum number of items per basket.

    Returns
    -------
    BestRuleRanker
        Its scores are NaN.
    """
    totals = _sum_item_counts(item_counts, segment_by)
    totals = totals.sort_by([("count", "descending"), ("items", "ascending")])
    items = to_contiguous_array(totals["items"])
    offsets = np.arange(len(items) + 1, dtype=np.int32)
    empty_lists = pa.ListArray.from_arrays(np.zeros_like(offsets), items[:0])
    single_item_lists = pa.ListArray.from_arrays(offsets, items)
    rules = totals.append_column("antecedent", empty_lists)
    rules = rules.append_column("consequent", single_item_lists)
    return BestRuleRanker.from_rules(rules, segment_by, top_k)


def _sum_item_counts(item_counts: pa.Table, segment_by: Sequence[str]) -> pa.Table:
    """Return one row per value of `segment_by` and item, with `items` as a scalar column."""
    items = to_contiguous_array(item_counts["items"]).flatten()
    item_counts = _replace_column(item_counts, "items", items)
    item_counts = _replace_column(item_counts, "count", item_counts["count"].fill_null(0))
    key_columns = [item_counts[name] for name in item_counts.column_names if name != "count"]
    _, first_row_indices = assign_group_ids(key_columns, len(item_counts))
    distinct_counts = item_counts.take(first_row_indices)
    return sum_last_column([distinct_counts.select([*segment_by, "items", "count"])])


def _replace_column(table: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, values)
