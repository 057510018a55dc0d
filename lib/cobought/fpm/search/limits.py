"""Detect as early as possible that a search exceeds `max_itemsets` or `max_rules`."""

from collections.abc import Iterator

import numpy as np

from cobought._messages import OPTION
from cobought.exceptions import CoboughtError, TooManyItemsetsError
from cobought.fpm.search.itemset_index import ItemsetCounts
from cobought.fpm.search.search_space import SearchSpace

# The lower bound on the number of itemsets considers those of up to this many items.
_MAX_BOUNDED_LENGTH = 8
# Keeps floating-point error from raising the lower bound above the true number.
_BOUND_TOLERANCE = 1e-9


def build_itemset_limit_error(space: SearchSpace, hint: str) -> CoboughtError:
    """Build the error for exceeding `max_itemsets`. `hint` is the engine's remedy."""
    return TooManyItemsetsError(
        f"the search would exceed {OPTION.max_itemsets} ({space.criteria.max_itemsets:,}). "
        f"{hint}{space.long_basket_hint}"
    )


def build_rule_limit_error(space: SearchSpace) -> CoboughtError:
    """Build the error for exceeding `max_rules`."""
    return CoboughtError(
        f"the run would exceed {OPTION.max_rules} ({space.criteria.max_rules:,}). Raise that "
        f"limit, {OPTION.min_support}, {OPTION.min_count} or {OPTION.min_confidence}, "
        f"or lower {OPTION.max_length}.{space.long_basket_hint}"
    )


def compute_itemset_count_lower_bound(space: SearchSpace) -> float:
    """Bound the number of frequent itemsets from below, using only the item counts.

    Take a segment's m most frequent items. The counts of all their k-subsets sum to the number of
    k-subsets that occur in baskets, which is smallest if all baskets are equally long. Infrequent
    subsets account for at most `min_count` - 1 occurrences each. Frequent subsets account for the
    remainder, each for at most the count of the k-th item. The best m is used for each k.

    Parameters
    ----------
    space : SearchSpace

    Returns
    -------
    float
        The bound, summed over segments and lengths; 0 if the criteria exclude frequent itemsets.
    """
    if space.criteria.excludes_frequent_itemsets:
        return 0
    # Each array has one entry per rank, for the m items of its segment up to and including it.
    segment = space.vocabulary.segment_by_rank
    first_rank = np.searchsorted(segment, segment)
    top_item_count = np.arange(len(segment)) - first_rank + 1  # m
    basket_count = space.basket_counts[segment]
    cumulative_counts = np.append(0, space.item_counts.cumsum())
    mean_basket_length = (cumulative_counts[1:] - cumulative_counts[first_rank]) / basket_count
    max_infrequent_count = space.criteria.compute_min_counts(space.basket_counts)[segment] - 1
    segment_starts = np.flatnonzero(top_item_count == 1)

    occurrence_count = basket_count.astype(float)  # baskets * C(mean_basket_length, length)
    subset_count = np.ones(len(segment))  # C(m, length)
    lower_bound = 0.0
    for length in range(1, min(space.max_length.max(initial=0), _MAX_BOUNDED_LENGTH) + 1):
        occurrence_count *= np.maximum(mean_basket_length - length + 1, 0) / length
        subset_count *= np.maximum(top_item_count - length + 1, 0) / length
        remainder = occurrence_count * (1 - _BOUND_TOLERANCE) - subset_count * max_infrequent_count
        max_subset_count = space.item_counts[first_rank + np.minimum(length, top_item_count) - 1]
        bounds = np.maximum(remainder, 0) / max_subset_count
        lower_bound += np.maximum.reduceat(bounds, segment_starts).sum()
    return lower_bound


def enforce_limits(
    blocks: Iterator[ItemsetCounts], space: SearchSpace, hint: str
) -> Iterator[ItemsetCounts]:
    """Pass one task's itemsets through, and stop as soon as they alone exceed a limit.

    Parameters
    ----------
    blocks : iterator of ItemsetCounts
    space : SearchSpace
    hint : str
        The remedy to suggest if `max_itemsets` is exceeded.

    Yields
    ------
    ItemsetCounts
        The non-empty blocks.

    Raises
    ------
    CoboughtError
        If the result is certain to exceed `max_itemsets` or `max_rules`.
    """
    criteria = space.criteria
    itemset_count = 0
    min_rule_count = 0
    for block in blocks:
        itemset_count += len(block.counts)
        # An itemset of length k implies 2^k - 1 subsets, all of which must be counted.
        implied_itemset_count = 2 ** int(block.itemsets.lengths.max(initial=0)) - 1
        if max(itemset_count, implied_itemset_count) > criteria.max_itemsets:
            raise build_itemset_limit_error(space, hint)
        if not criteria.excludes_confident_rules:
            min_rule_count += _count_guaranteed_rules(block, space)
            if min_rule_count > criteria.max_rules:
                raise build_rule_limit_error(space)
        if len(block.counts):
            yield block


def _count_guaranteed_rules(block: ItemsetCounts, space: SearchSpace) -> int:
    """Count the rules that reach `min_confidence` whatever the counts of their antecedents."""
    roots = block.itemsets.first_values
    lengths = block.itemsets.lengths
    # A k-itemset has k - 1 rules with a single consequent item and the root in the antecedent.
    # The count of such an antecedent is at most the count of the root.
    is_confident = block.counts > float(space.criteria.min_confidence) * space.item_counts[roots]
    is_confident &= lengths <= space.max_length[roots]
    return int((lengths[is_confident] - 1).sum())
