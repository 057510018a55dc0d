"""Match the column names that a user gave, and infer a column's role from its name."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

# True for the empty rows of a text file, which are kept so that they can be counted as dropped.
BLANK_COLUMN = "_blank"
CUSTOMER_COLUMN = "_customer"  # a hash of the customer id; null for an anonymous customer
SPLIT_COLUMN = "_split"
GROUP_COLUMN = "_group"
VALUE_COLUMN = "_value"
RETURNED_COLUMN = "_returned"
INTERNAL_COLUMNS = (
    BLANK_COLUMN,
    CUSTOMER_COLUMN,
    SPLIT_COLUMN,
    GROUP_COLUMN,
    VALUE_COLUMN,
    RETURNED_COLUMN,
)

_ID_SUFFIX = "(id|no|nr|num|number|key|code)"
# Each pattern is matched against a whole name, in lower case and without punctuation.
_NAME_PATTERN_BY_ROLE = {
    "basket": r"(.*(invoice|order|transaction|basket|receipt|bill|ticket|cart|session|txn|trans)s?"
    rf"{_ID_SUFFIX}?|tid|bon)",
    "item": rf"(.*(item|product|sku|article|artikel|stock|upc|ean)s?({_ID_SUFFIX}|name|title)?"
    "|.*description)",
    "customer": "(customer|cust|household|member|membership|shopper|user|loyalty(card)?"
    rf"|loyalty(member|customer)){_ID_SUFFIX}?",
    "row": rf"({_ID_SUFFIX}|index|idx|row{_ID_SUFFIX}?|unnamed0|sno|record{_ID_SUFFIX}?|)",
    "date": ".*(date|day|time|timestamp)",
    "quantity": "(.*quantity|qty|units)",
}
_PUNCTUATION = re.compile(r"[\W_]")
_NUMBERED_NAME = re.compile(r"(?P<prefix>\D*)\d+\)?")
_SQL_STRING_LITERAL = re.compile(r"'(?:[^'\\]|\\.)*'")


def normalize_column_name(name: str) -> str:
    """Return the form in which names are compared: case-folded, without surrounding whitespace."""
    return name.strip().casefold()


def normalize_column_names(names: Iterable[str]) -> set[str]:
    """Return the set of the normalized `names`."""
    return {normalize_column_name(name) for name in names}


def find_columns_by_role(role: str, names: Iterable[str]) -> list[str]:
    """Find the columns that have a conventional name for `role`, such as "InvoiceNo" for a basket.

    Parameters
    ----------
    role : {"basket", "item", "customer", "row", "date", "quantity"}
        What the column contains. "row" is a row number or index.
    names : iterable of str
        The candidates. Their letter case and punctuation are ignored.

    Returns
    -------
    list of str
        The matching names, in their original order and spelling.
    """
    pattern = _NAME_PATTERN_BY_ROLE[role]
    return [
        name
        for name in names
        if re.fullmatch(pattern, _PUNCTUATION.sub("", normalize_column_name(name)))
    ]


def find_numbered_columns(names: Iterable[str]) -> tuple[str, list[str]]:
    """Find the longest series of names that differ only in a final number: "Item 1", "Item 2", ...

    Returns
    -------
    prefix : str
        The text before the number.
    series : list of str
        The names in the series. Both results are empty unless it has at least two.
    """
    series_by_prefix: dict[str, list[str]] = {}
    for name in names:
        if match := _NUMBERED_NAME.fullmatch(name):
            series_by_prefix.setdefault(match["prefix"], []).append(name)
    longest_prefix = max(
        series_by_prefix, key=lambda prefix: len(series_by_prefix[prefix]), default=""
    )
    series = series_by_prefix.get(longest_prefix, [])
    return (longest_prefix, series) if len(series) > 1 else ("", [])


def find_referenced_columns(sql: str | None, columns: Iterable[str]) -> list[str]:
    """Find the columns that a SQL expression may reference.

    Parameters
    ----------
    sql : str or None
        The expression. It is not parsed, so a function with a column's name also matches.
    columns : iterable of str
        The candidates.

    Returns
    -------
    list of str
        The `columns` that occur as whole words outside string literals, in any letter case.
    """
    sql_without_literals = _SQL_STRING_LITERAL.sub("", sql or "")
    return [
        name
        for name in columns
        if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql_without_literals, re.IGNORECASE)
    ]


def match_item_columns(items_col: str, names: Sequence[str]) -> list[str]:
    """Find the columns that the `items_col` option selects.

    Parameters
    ----------
    items_col : str
        A column name, the path of a nested field such as "lines.sku", or a glob pattern such as
        "Item *". These interpretations are tried in that order.
    names : sequence of str
        The candidates. They are compared in normalized form.

    Returns
    -------
    list of str
        The matching names; for a nested field, that of its top-level column.
    """
    requested = normalize_column_name(items_col)
    exact_matches = [name for name in names if normalize_column_name(name) == requested]
    if exact_matches:
        return exact_matches
    for name in names:
        if requested.startswith(f"{normalize_column_name(name)}."):
            return [name]
    return [name for name in names if fnmatchcase(normalize_column_name(name), requested)]
