"""Rank the frequent items (PFP's F-list), and collect what every task needs to know about them.

FP-Growth grows each itemset from its highest rank, called its *root*, by adding lower ranks.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import find_indices
from cobought._kernels.compilation import Array
from cobought._kernels.key_packing import pack_keys
from cobought._kernels.limits import MAX_ITEMSET_LENGTH
from cobought._kernels.search_constraints import (
    MEAN_GEOMETRIC,
    MEAN_HARMONIC,
    MEAN_MAXIMUM,
    MEAN_MINIMUM,
    SearchConstraints,
)
from cobought._messages import OPTION
from cobought.fpm.search.criteria import SearchCriteria
from cobought.fpm.search.item_counts import ItemCounts, count_items
from cobought.fpm.search.sharding import MAX_RANKS_PER_TASK, plan_shards
from cobought.fpm.search.vocabulary import ItemVocabulary
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.stats.basket_size import Histogram, compute_size_inflation

# Each measure is an itemset's count divided by some mean of its items' counts. A shard does not see
# the whole union of an itemset's baskets, so jaccard is pruned by its upper bound, all_confidence.
_MEAN_TYPE_BY_MEASURE = {
    "max_confidence": MEAN_MINIMUM,
    "kulczynski": MEAN_HARMONIC,
    "cosine": MEAN_GEOMETRIC,
    "all_confidence": MEAN_MAXIMUM,
    "jaccard": MEAN_MAXIMUM,
}
_NO_MEASURE_THRESHOLD = ("all_confidence", 0.0)

# Consequent items count as common from this many occurrences per basket.
_COMMON_CONSEQUENT_RATE = 0.5

# A basket is reported as long if it exceeds both a multiple of the typical size and a minimum.
_TYPICAL_SIZE_QUANTILE = 0.9
_LONG_BASKET_FACTOR = 3
_MIN_LONG_BASKET_THRESHOLD = 20


@dataclass(frozen=True)
class SearchSpace:
    """The criteria and the ranked items of one search. Every task receives a copy.

    Attributes
    ----------
    criteria : SearchCriteria
    vocabulary : ItemVocabulary
        Its ranks are ordered by segment.
    item_counts : Array
        By rank, the number of baskets that contain the item.
    is_antecedent_allowed, is_consequent_allowed : Array
        By rank, whether the item may occur on that side of a rule.
    max_length : Array
        By rank, the maximum length of the itemsets with that root; 0 if it is not a root.
    basket_counts, frequent_item_counts : Array
        By segment, the number of baskets and of frequent items.
    size_statistics : (Histogram, Histogram) or None
        The histograms of basket sizes and of item counts; None if all baskets have the same size.
    group_by_rank : Array or None
        `criteria.item_groups`, by rank.
    long_basket_hint : str
        Appended to limit errors. It describes any baskets long enough to have caused the error.
    """

    criteria: SearchCriteria
    vocabulary: ItemVocabulary
    item_counts: Array
    is_antecedent_allowed: Array
    is_consequent_allowed: Array
    max_length: Array
    basket_counts: Array
    frequent_item_counts: Array
    size_statistics: tuple[Histogram, Histogram] | None
    group_by_rank: Array | None = None
    long_basket_hint: str = ""

    @property
    def is_root(self) -> Array:
        """By rank, whether FP-Growth grows itemsets from it."""
        return self.max_length > 0

    @property
    def skips_subsets(self) -> bool:
        """Whether FP-Growth can omit subsets of its itemsets, whose counts the rules still need."""
        return self.criteria.mine_by is not None or not self.is_root.all()

    def compute_forbidden_pair_keys(self) -> Array:
        """Return the forbidden pairs as sorted, packed keys of item indices, in both orders."""
        if self.criteria.forbidden_pairs is None:
            return np.zeros(0, np.int64)
        left_column, right_column = self.criteria.forbidden_pairs.columns
        left_items = find_indices(left_column, self.vocabulary.items)
        right_items = find_indices(right_column, self.vocabulary.items)
        keys = np.append(pack_keys(left_items, right_items), pack_keys(right_items, left_items))
        return np.unique(keys[keys >= 0])  # a negative key has an item without a rank

    def compute_size_inflation_table(self, max_antecedent_length: int) -> Array:
        """Return the basket-size inflation by [segment, antecedent length]; NaN if inapplicable."""
        if self.size_statistics is None:
            return np.full((len(self.basket_counts), max_antecedent_length + 1), np.nan)
        return compute_size_inflation(*self.size_statistics, max_antecedent_length + 1)

    def plan_shards(self, baskets: BasketDataset) -> Array:
        """Return each rank's shard, for the cores and the task memory that `baskets` has."""
        return plan_shards(
            segment_by_rank=self.vocabulary.segment_by_rank,
            item_counts=self.item_counts,
            is_root=self.is_root,
            basket_sizes=baskets.size_histogram,
            core_count=baskets.blocks.core_count,
            task_memory_bytes=baskets.blocks.task_memory_bytes,
        )

    def build_constraints(self) -> SearchConstraints:
        """Convert the criteria to the arrays and scalars that the FP-Growth kernel takes."""
        measure, min_strength = self.criteria.mine_by or _NO_MEASURE_THRESHOLD
        min_counts = self.criteria.compute_min_counts(self.basket_counts)
        return SearchConstraints(
            item_counts=self.item_counts,
            min_count=min_counts[self.vocabulary.segment_by_rank],
            max_length=self.max_length,
            mean_type=_MEAN_TYPE_BY_MEASURE[measure],
            min_strength=float(min_strength),
            item_by_rank=self.vocabulary.item_by_rank.astype(np.int64),
            forbidden_pairs=self.compute_forbidden_pair_keys(),
            is_consequent_only=~self.is_antecedent_allowed,
            max_consequent_length=self.criteria.max_consequent_length,
        )


def build_search_space(
    baskets: BasketDataset, criteria: SearchCriteria, *, has_variable_basket_size: bool, prune: bool
) -> SearchSpace:
    """Count the items, and rank each segment's frequent ones by descending count.

    Parameters
    ----------
    baskets : BasketDataset
    criteria : SearchCriteria
        An item that it allows on neither side of a rule gets no rank.
    has_variable_basket_size : bool
        Whether baskets can differ in size, so that the basket-size inflation applies.
    prune : bool
        Whether the allowed consequents may be ranked after all other items. Every itemset that
        contains one then has one as its root, so the search can skip the other roots.

    Returns
    -------
    SearchSpace

    Raises
    ------
    CoboughtError
        If there are too many frequent items.
    """
    basket_counts = baskets.basket_counts
    frequent = count_items(baskets, criteria.compute_min_counts(basket_counts))
    is_antecedent_allowed = _mark_allowed(baskets.items, criteria.antecedent_items)[frequent.item]
    is_consequent_allowed = _mark_allowed(baskets.items, criteria.consequent_items)[frequent.item]
    consequent_counts = frequent.counts[is_consequent_allowed]

    if prune and _can_rank_consequents_last(baskets, criteria, consequent_counts):
        is_antecedent_root = ~is_consequent_allowed
    else:
        is_antecedent_root = np.zeros(len(frequent.item), bool)
    max_length = _compute_max_lengths(baskets, criteria, consequent_counts, is_antecedent_root)

    # The last key is the primary one.
    rank_order = np.lexsort(
        (frequent.item, -frequent.counts, ~is_antecedent_root, frequent.segment)
    )
    is_allowed = is_antecedent_allowed | is_consequent_allowed
    rank_order = rank_order[is_allowed[rank_order]]

    group_by_rank = None
    if criteria.item_groups is not None:
        group_by_rank = criteria.item_groups[frequent.item[rank_order]]
    return SearchSpace(
        criteria=criteria,
        vocabulary=_build_vocabulary(baskets, frequent, rank_order),
        item_counts=frequent.counts[rank_order],
        is_antecedent_allowed=is_antecedent_allowed[rank_order],
        is_consequent_allowed=is_consequent_allowed[rank_order],
        max_length=max_length[rank_order],
        basket_counts=basket_counts,
        frequent_item_counts=np.bincount(frequent.segment, minlength=len(basket_counts)),
        size_statistics=(baskets.size_histogram, frequent.histogram)
        if has_variable_basket_size
        else None,
        group_by_rank=group_by_rank,
        long_basket_hint=_describe_long_baskets(baskets.size_histogram),
    )


def _mark_allowed(items: pa.Array, allowed_items: pa.Array | None) -> Array:
    if allowed_items is None:
        return np.ones(len(items), bool)
    return find_indices(items, allowed_items) >= 0


def _can_rank_consequents_last(
    baskets: BasketDataset, criteria: SearchCriteria, consequent_counts: Array
) -> bool:
    if criteria.mine_by is not None:
        return False  # pruning by a measure requires ranks in the order of counts
    # The task of a last-ranked root receives the whole of every basket that contains it.
    mean_basket_size = baskets.item_counts.sum() / baskets.basket_counts.sum()
    return consequent_counts.max(initial=0) * mean_basket_size <= MAX_RANKS_PER_TASK


def _compute_max_lengths(
    baskets: BasketDataset,
    criteria: SearchCriteria,
    consequent_counts: Array,
    is_antecedent_root: Array,
) -> Array:
    """`is_antecedent_root` marks the items whose itemsets, as a root, contain no consequent."""
    max_length = min(criteria.max_length or MAX_ITEMSET_LENGTH, MAX_ITEMSET_LENGTH)
    # Common consequents need most of the antecedents. Growing all antecedents is then cheaper than
    # counting only the needed ones in a second pass.
    has_common_consequents = (
        consequent_counts.sum() >= baskets.basket_counts.sum() * _COMMON_CONSEQUENT_RATE
    )
    max_antecedent_length = max_length - 1 if has_common_consequents else 0
    return np.where(is_antecedent_root, max_antecedent_length, max_length)


def _build_vocabulary(
    baskets: BasketDataset, frequent: ItemCounts, rank_order: Array
) -> ItemVocabulary:
    used_item_indices, item_by_rank = np.unique(frequent.item[rank_order], return_inverse=True)
    return ItemVocabulary(
        items=baskets.items.take(used_item_indices),
        segments=baskets.segments,
        segment_by_rank=frequent.segment[rank_order].astype(np.int32),
        item_by_rank=item_by_rank.astype(np.int32),
    )


def _describe_long_baskets(basket_sizes: Histogram) -> str:
    """Return a sentence with a leading space, or "" if no basket is unusually long."""
    cumulative_frequencies = np.bincount(basket_sizes.value, basket_sizes.frequency).cumsum()
    quantile_frequency = basket_sizes.frequency.sum() * _TYPICAL_SIZE_QUANTILE
    typical_size = int(np.searchsorted(cumulative_frequencies, quantile_frequency))
    size_threshold = max(_LONG_BASKET_FACTOR * typical_size, _MIN_LONG_BASKET_THRESHOLD)
    long_basket_count = basket_sizes.frequency[basket_sizes.value > size_threshold].sum()
    if not long_basket_count:
        return ""
    return (
        f" {long_basket_count:,} long baskets hold up to {basket_sizes.value.max():,} items, where "
        f"most hold at most {typical_size:,}: {OPTION.max_basket_size(size_threshold)} excludes "
        "them."
    )
