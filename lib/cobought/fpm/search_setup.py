"""Convert options to search criteria, and record what a search used."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa

from cobought._messages import OPTION, format_list
from cobought.exceptions import CoboughtError
from cobought.fpm.metadata import SearchMetadata
from cobought.fpm.options import AssociationOptions, RuleOptions, SearchOptions
from cobought.fpm.rules.ranking import RuleOrder
from cobought.fpm.search.criteria import SearchCriteria
from cobought.fpm.search.search_space import SearchSpace
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.preprocessing.item_catalog import (
    describe_items,
    find_items_by_name,
    list_ancestor_pairs,
)
from cobought.reporting.formatting import format_segment

DEFAULT_MIN_SUPPORT = Fraction(5, 1000)
DEFAULT_MIN_COUNT = 5


def build_threshold_criteria(
    options: SearchOptions,
    max_length: int,
    *,
    default_min_support: Fraction = DEFAULT_MIN_SUPPORT,
    always_applies_default_count: bool = False,
) -> SearchCriteria:
    """Resolve `min_support` and `min_count`.

    Both defaults apply if the user gave neither threshold. With `always_applies_default_count`,
    that of `min_count` also applies beside an explicit `min_support`, which in a small segment
    could otherwise amount to one basket.
    """
    if options.min_support is None and options.min_count is None:
        min_support = default_min_support
        min_count = DEFAULT_MIN_COUNT
    else:
        min_support = Fraction(options.min_support or 0)
        min_count = options.min_count or (DEFAULT_MIN_COUNT if always_applies_default_count else 1)
    return SearchCriteria(
        min_count=min_count,
        min_support=min_support,
        max_length=max_length,
        max_itemsets=options.max_itemsets,
    )


def build_rule_criteria(
    options: RuleOptions, resolved: ResolvedInput, baskets: BasketDataset
) -> SearchCriteria:
    """Return the criteria for itemsets and rules, without a limit on the number of rules."""

    def find_allowed_items(names: tuple[str, ...], option: str) -> pa.Array | None:
        return find_items_by_name(names, baskets.items, resolved.cleaner, option) if names else None

    thresholds = build_threshold_criteria(
        options,
        options.max_length,
        default_min_support=Fraction(0) if options.mine_by else DEFAULT_MIN_SUPPORT,
        always_applies_default_count=bool(options.segment_by or options.mine_by),
    )
    criteria = replace(
        thresholds,
        mine_by=next(iter(options.mine_by.items()), None),
        antecedent_items=find_allowed_items(options.antecedent_items, OPTION.antecedent_items),
        consequent_items=find_allowed_items(options.consequent_items, OPTION.consequent_items),
        min_confidence=Fraction(options.min_confidence),
        max_consequent_length=options.max_consequent_length,
        drop_redundant=options.drop_redundant,
    )
    return with_catalog_constraints(criteria, options, resolved, baskets)


def with_catalog_constraints(
    criteria: SearchCriteria,
    options: AssociationOptions,
    resolved: ResolvedInput,
    baskets: BasketDataset,
) -> SearchCriteria:
    """Forbid an item together with its own ancestor and, for `across`, with its own group."""
    if resolved.config.has_levels:
        criteria = replace(criteria, forbidden_pairs=list_ancestor_pairs(resolved.catalog))
    if options.across:
        group_codes, _ = pd.factorize(describe_items(baskets.items, resolved.catalog)["group"])
        criteria = replace(criteria, item_groups=group_codes)
    return criteria


def check_customers_known(options: AssociationOptions, baskets: BasketDataset) -> None:
    """Raise if `min_customers` is set, but no basket has a customer."""
    if options.min_customers and not baskets.has_customers:
        raise CoboughtError(
            f"{OPTION.min_customers} needs customer ids. Set {OPTION.customer_col}."
        )


def record_search(
    metadata: SearchMetadata,
    space: SearchSpace,
    computed_columns: tuple[str, ...],
    order: RuleOrder,
) -> None:
    """Store the search's effective thresholds, its warnings and the rules' order in `metadata`."""
    min_counts = space.criteria.compute_min_counts(space.basket_counts)
    pair_inflation = np.nan_to_num(space.compute_size_inflation_table(1)[:, 1], nan=1)
    metadata.n_segments = len(min_counts)
    metadata.min_counts = (int(min_counts.min()), int(min_counts.max()))
    metadata.size_inflation = float(np.median(pair_inflation))
    metadata.computed_columns = computed_columns
    metadata.ranking = order.ranking_column
    metadata.ranking_tests = order.test_columns

    if not space.frequent_item_counts.any():
        metadata.remarks.append(
            f"No item is in {min_counts.min():,} baskets, as the thresholds require. "
            f"Lower {OPTION.min_support} or {OPTION.min_count}."
        )
    empty_segments = np.flatnonzero(space.frequent_item_counts == 0)
    if metadata.segment_by and len(empty_segments):
        rows = space.vocabulary.segments.take(empty_segments).to_pylist()
        names = format_list(format_segment(row, metadata.segment_by) for row in rows)
        metadata.remarks.append(f"Segments too small to mine, with no frequent item: {names}.")
