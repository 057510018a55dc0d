"""Format numbers, items and segments for display."""

import math
from collections.abc import Iterable, Mapping, Sequence

from cobought.reporting.summary import Row

MIN_WHOLE_NUMBER = 100  # from this magnitude, decimals are omitted


def format_number(value: float | None, decimal_count: int = 2) -> str:
    if value is None or math.isnan(value):
        return "-"
    if abs(value) >= MIN_WHOLE_NUMBER:
        return f"{value:,.0f}"
    return f"{value:.{decimal_count}f}"


def format_items(items: Iterable[object], labels: Mapping[str, str]) -> str:
    """Join the items' labels, or their ids where they have none: "tea + jam"."""
    return " + ".join(labels.get(str(item), str(item)) for item in items)


def format_segment(row: Row, segment_by: Iterable[str]) -> str:
    """Join the row's values of the segment columns, showing NULL and empty text explicitly."""
    return " / ".join(_format_segment_value(row[name]) for name in segment_by)


def format_rule_sides(rule: Row, segment_by: Sequence[str], labels: Mapping[str, str]) -> list[str]:
    """Return the cells under the headers that `list_side_headers` gives."""
    cells = [format_segment(rule, segment_by)] if segment_by else []
    cells.append(format_items(rule["antecedent"], labels))
    cells.append(format_items(rule["consequent"], labels))
    return cells


def list_side_headers(segment_by: Sequence[str]) -> list[str]:
    segment_headers = [" / ".join(segment_by)] if segment_by else []
    return [*segment_headers, "if", "then"]


def truncate_middle(text: str, max_length: int) -> str:
    """Shorten `text` but keep its end, where products that share a name differ."""
    if len(text) <= max_length:
        return text
    suffix_length = max_length // 3
    prefix_length = max_length - suffix_length - 1
    return f"{text[:prefix_length]}…{text[-suffix_length:]}"


def _format_segment_value(value: object) -> str:
    if value is None:
        return "NULL"
    return str(value) or '""'
