"""Messages for a run's summary about how the input was interpreted.

Like error messages, they name options through `OPTION` placeholders.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import assign_group_ids
from cobought._messages import OPTION, format_list
from cobought.io.column_names import find_columns_by_role
from cobought.io.text.values import MISSING_VALUE_TOKENS
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.config import ColumnEncoding
from cobought.preprocessing.counters import InputCounts
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.preprocessing.item_catalog import suggest_item
from cobought.preprocessing.placeholder_customers import MAX_CUSTOMER_SHARE

_METHOD_DESCRIPTIONS = {
    "quantity": "present or absent",
    "category": "categories",
    "number": "bins",
    "thresholds": "thresholds",
}
_MAX_LISTED_COLUMNS = 8
_MAX_LISTED_CASE_VARIANTS = 4


def describe_input_warnings(resolved: ResolvedInput, baskets: BasketDataset) -> Iterator[str]:
    """Describe how the input was interpreted, and what looks unintended in it.

    Parameters
    ----------
    resolved : ResolvedInput
        The input and its configuration.
    baskets : BasketDataset
        The baskets that were built from it.

    Yields
    ------
    str
        A message, with option placeholders.
    """
    yield from resolved.warnings
    if pa.types.is_string(baskets.items.type):
        lower_case_items = pc.utf8_lower(baskets.items)
        yield from _describe_case_variants(baskets.items, lower_case_items)
        yield from _describe_missing_value_items(baskets.items, lower_case_items)
    if baskets.largest_basket_size <= 1 and baskets.basket_count > 1:
        yield f"No basket holds two items. Check {OPTION.basket_col} or {OPTION.item_separator}."
    for item in resolved.config.excluded_items:
        if item not in baskets.input_counts.matched_exclusions:
            suggestion = suggest_item(item, baskets.items)
            yield f'No basket holds "{item}", which {OPTION.exclude_items} names.{suggestion}'
    yield from _describe_line_counts(resolved, baskets.input_counts)
    yield from _describe_encodings(resolved.config.encodings)


def describe_sampling_unit(resolved: ResolvedInput, baskets: BasketDataset) -> str:
    """Say whether significance tests treat baskets or customers as independent.

    Parameters
    ----------
    resolved : ResolvedInput
        The input and its configuration.
    baskets : BasketDataset
        The baskets that were built from it.

    Returns
    -------
    str
        A message, with option placeholders.
    """
    if not baskets.has_customers:
        return (
            "Baskets were taken as independent observations. "
            f"If a customer can have several baskets, set {OPTION.customer_col}."
        )
    counts = baskets.customer_counts
    message = (
        f"The sampling unit is the customer: {counts.customers:,} ids in column "
        f"{resolved.config.customer_col}"
    )
    if anonymous_count := baskets.basket_count - counts.identified_baskets:
        message += f", and {anonymous_count:,} anonymous baskets"
    if counts.placeholder_ids:
        message += (
            f" (placeholder ids, each on over {MAX_CUSTOMER_SHARE:.0%} of the baskets: "
            f"{counts.placeholder_ids})"
        )
    return f"{message}."


def _describe_case_variants(items: pa.Array, lower_case_items: pa.Array) -> Iterator[str]:
    group_ids, _ = assign_group_ids([lower_case_items], len(items))
    has_variant = np.bincount(group_ids)[group_ids] > 1
    if has_variant.any():
        variants = items.filter(pa.array(has_variant)).to_pandas()
        variant_groups = variants.groupby(group_ids[has_variant]).agg("/".join)
        yield (
            "These items differ only in letter case: "
            f"{format_list(variant_groups, _MAX_LISTED_CASE_VARIANTS)}. "
            f"{OPTION.fold_case} merges them."
        )


def _describe_missing_value_items(items: pa.Array, lower_case_items: pa.Array) -> Iterator[str]:
    tokens = pa.array([token for token in MISSING_VALUE_TOKENS if token])
    if token_items := items.filter(pc.is_in(lower_case_items, tokens)).to_pylist():
        yield (
            f"Read as items: {format_list(token_items)}. "
            f"If they denote missing values, add them to {OPTION.exclude_items}."
        )


def _describe_line_counts(resolved: ResolvedInput, counts: InputCounts) -> Iterator[str]:
    if counts.returned_lines:
        quantity_column = find_columns_by_role("quantity", resolved.table.columns)[0]
        row_filter = OPTION.where(f"{quantity_column} > 0")
        yield (
            f"{counts.returned_lines:,} lines have a negative {quantity_column}, which usually "
            f"marks a return, and were counted as purchases. To exclude them, add {row_filter}."
        )
    if resolved.attributes.value_sql:
        yield (
            f"Line values are {resolved.attributes.value_sql}: "
            f"{counts.missing_value_lines:,} are missing and count as 0; "
            f"{counts.negative_value_lines:,} are negative and reduce the sums."
        )


def _describe_encodings(encodings: Mapping[str, ColumnEncoding]) -> Iterator[str]:
    for method, description in _METHOD_DESCRIPTIONS.items():
        column_names = [name for name, encoding in encodings.items() if encoding.method == method]
        if column_names:
            listed_columns = format_list(column_names, _MAX_LISTED_COLUMNS)
            yield f"Columns read as {description}: {listed_columns}."
