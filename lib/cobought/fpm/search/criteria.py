"""The thresholds and constraints that itemsets and rules must satisfy."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pyarrow as pa

from cobought._kernels.compilation import Array
from cobought._kernels.rule_generation import RuleFilter

NO_RULE_LIMIT = 2**62


@dataclass(frozen=True)
class SearchCriteria:
    """What to search for. Support and confidence thresholds are exact fractions.

    Attributes
    ----------
    min_count : int
        The minimum number of baskets that contain an itemset.
    min_support : Fraction
        The minimum fraction of its segment's baskets that contain an itemset.
    max_length : int
        The maximum number of items in an itemset; 0 for no limit.
    max_itemsets, max_rules : int
        The search raises an error if its result would be larger.
    mine_by : (str, float) or None
        A null-invariant measure, and the minimum value that an itemset must have.
    antecedent_items, consequent_items : pyarrow.Array or None
        The items allowed on that side of a rule; None allows all.
    forbidden_pairs : pyarrow.Table or None
        Two columns of items. No itemset may contain both items of a row.
    itemset_type : {"all", "closed", "maximal"}
        Which itemsets the itemset table lists. It does not affect the rules.
    min_confidence : Fraction
        The minimum confidence of a rule.
    max_consequent_length : int
        The maximum number of items in a consequent.
    drop_redundant : bool
        Whether to drop a rule if a generalization of it in the result is at least as confident.
    has_one_rule_per_pair : bool
        Whether to keep only a -> b of a pair's two rules, where item a sorts before item b.
    item_groups : Array or None
        The group of each of the dataset's items, or -1. Every item of a rule must have a group,
        and no group may occur on both sides.
    """

    min_count: int = 1
    min_support: Fraction = Fraction(0)
    max_length: int = 0
    max_itemsets: int = 20_000_000
    mine_by: tuple[str, float] | None = None
    antecedent_items: pa.Array | None = None
    consequent_items: pa.Array | None = None
    forbidden_pairs: pa.Table | None = None
    itemset_type: str = "all"
    min_confidence: Fraction = Fraction(0)
    max_consequent_length: int = 1
    drop_redundant: bool = False
    max_rules: int = NO_RULE_LIMIT
    has_one_rule_per_pair: bool = False
    item_groups: Array | None = None

    @property
    def excludes_frequent_itemsets(self) -> bool:
        """Whether an itemset that satisfies the count and length limits can still be excluded."""
        return (
            self.mine_by is not None
            or self.antecedent_items is not None
            or self.consequent_items is not None
            or self.forbidden_pairs is not None
        )

    @property
    def excludes_confident_rules(self) -> bool:
        """Whether a frequent rule that reaches `min_confidence` can still be excluded."""
        return (
            self.excludes_frequent_itemsets
            or self.drop_redundant
            or self.has_one_rule_per_pair
            or self.item_groups is not None
        )

    def compute_min_counts(self, basket_counts: Array) -> Array:
        """Return the effective minimum count (int64) of segments with these numbers of baskets."""
        numerator, denominator = self.min_support.as_integer_ratio()
        scaled_counts = basket_counts.astype(object) * numerator  # Python integers cannot overflow
        support_counts = (scaled_counts + denominator - 1) // denominator  # rounded up
        return np.maximum(support_counts.astype(np.int64), self.min_count)

    def build_rule_filter(self, max_basket_count: int) -> RuleFilter:
        """Convert the rule criteria for the kernel, given the size of the largest segment."""
        # A confidence has a denominator of at most max_basket_count, so none lies between the
        # threshold and the nearest such fraction. That fraction is therefore an equivalent
        # threshold, and its products with counts cannot overflow.
        threshold = self.min_confidence.limit_denominator(max_basket_count)
        return RuleFilter(
            numerator=threshold.numerator,
            denominator=threshold.denominator,
            strict=int(threshold < self.min_confidence),
            max_consequent_length=self.max_consequent_length,
            drop_redundant=self.drop_redundant,
        )
