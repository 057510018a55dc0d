"""Brute-force implementations that give the tests their expected values.

This module imports nothing from cobought, and compares thresholds in exact fractions. A basket is
an iterable of items, an itemset is a sorted tuple, and a rule is (antecedent, consequent). A
maximum length of 0 means no limit.
"""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import comb, prod
from typing import NamedTuple


class RuleCounts(NamedTuple):
    """The numbers of baskets in total, with each side of a rule, and with both sides."""

    n: int
    n_antecedent: int
    n_consequent: int
    n_both: int

    @property
    def confidence(self):
        return Fraction(self.n_both, self.n_antecedent)


def iterate_subsets(items, max_length=0):
    """Yield the non-empty subsets of `items` as itemsets, shortest first."""
    length_limit = min(len(items), max_length or len(items))
    for length in range(1, length_limit + 1):
        yield from combinations(sorted(items), length)


def count_baskets(baskets, items):
    """Count the baskets that contain all of `items`."""
    return sum(set(items) <= set(basket) for basket in baskets)


def count_baskets_with_any(baskets, items):
    """Count the baskets that contain any of `items`."""
    return sum(not set(items).isdisjoint(basket) for basket in baskets)


def find_itemsets(baskets, min_count=1, max_length=0):
    """Return the count of each frequent itemset."""
    counts = Counter()
    for basket in baskets:
        counts.update(iterate_subsets(set(basket), max_length))
    return {itemset: counts[itemset] for itemset in counts if counts[itemset] >= min_count}


def condense_itemsets(itemset_counts, itemset_type):
    """Keep the "closed" or the "maximal" itemsets of `itemset_counts`."""

    def is_subsumed(itemset):
        superset_counts = [
            itemset_counts[superset] for superset in itemset_counts if set(itemset) < set(superset)
        ]
        if itemset_type == "maximal":
            return bool(superset_counts)
        return itemset_counts[itemset] in superset_counts

    return {
        itemset: itemset_counts[itemset] for itemset in itemset_counts if not is_subsumed(itemset)
    }


def compute_itemset_measures(baskets, items):
    """Return the null-invariant measures of an itemset as floats, by name."""
    itemset_count = count_baskets(baskets, items)
    union_count = count_baskets_with_any(baskets, items)
    item_counts = [count_baskets(baskets, [item]) for item in items]
    confidences = [itemset_count / item_count for item_count in item_counts]
    return {
        "all_confidence": min(confidences),
        "max_confidence": max(confidences),
        "kulczynski": sum(confidences) / len(items),
        "cosine": prod(confidences) ** (1 / len(items)),
        "jaccard": itemset_count / union_count,
        "imbalance_ratio": (max(item_counts) - min(item_counts)) / union_count,
    }


def meets_threshold(baskets, items, measure, threshold):
    """Return whether a null-invariant measure of an itemset is at least `threshold`, exactly."""
    exact_threshold = _to_decimal_fraction(threshold)
    itemset_count = count_baskets(baskets, items)
    confidences = [Fraction(itemset_count, count_baskets(baskets, [item])) for item in items]
    outcome_by_measure = {
        "all_confidence": min(confidences) >= exact_threshold,
        "max_confidence": max(confidences) >= exact_threshold,
        "kulczynski": sum(confidences) / len(items) >= exact_threshold,
        # Both sides are raised to the itemset's length, because a root is not exact.
        "cosine": prod(confidences) >= exact_threshold ** len(items),
        "jaccard": Fraction(itemset_count, count_baskets_with_any(baskets, items))
        >= exact_threshold,
    }
    return outcome_by_measure[measure]


def generate_rules(baskets, itemset_counts, min_confidence=0, max_consequent_length=1):
    """Return the `RuleCounts` of each rule that partitions an itemset of `itemset_counts`."""
    exact_min_confidence = _to_decimal_fraction(min_confidence)
    counts_by_rule = {}
    for itemset, itemset_count in itemset_counts.items():
        for consequent in iterate_subsets(itemset, max_consequent_length):
            antecedent = tuple(item for item in itemset if item not in consequent)
            if not antecedent:
                continue
            counts = RuleCounts(
                n=len(baskets),
                n_antecedent=count_baskets(baskets, antecedent),
                n_consequent=count_baskets(baskets, consequent),
                n_both=itemset_count,
            )
            if counts.confidence >= exact_min_confidence:
                counts_by_rule[antecedent, consequent] = counts
    return counts_by_rule


def drop_redundant_rules(counts_by_rule):
    """Drop each rule that has a generalization of at least the same confidence.

    A generalization has the same consequent and a proper subset of the antecedent.
    """

    def is_redundant(antecedent, consequent):
        confidence = counts_by_rule[antecedent, consequent].confidence
        return any(
            other_consequent == consequent
            and set(other_antecedent) < set(antecedent)
            and other_counts.confidence >= confidence
            for (other_antecedent, other_consequent), other_counts in counts_by_rule.items()
        )

    return {rule: counts for rule, counts in counts_by_rule.items() if not is_redundant(*rule)}


def compute_fisher_p_value(n, n_antecedent, n_consequent, n_both):
    """Return the one-sided p-value of Fisher's exact test: the hypergeometric upper tail."""
    max_overlap = min(n_antecedent, n_consequent)
    tail = sum(
        comb(n_antecedent, overlap) * comb(n - n_antecedent, n_consequent - overlap)
        for overlap in range(n_both, max_overlap + 1)
    )
    return Fraction(tail, comb(n, n_consequent))


def compute_productivity_p_value(baskets, antecedent, consequent):
    """Return the p-value of the test that every antecedent item raises the rule's confidence.

    Each item is tested against the consequent in the baskets that contain the rest of the
    antecedent. The result is the largest of those p-values.
    """
    p_values = []
    for item in antecedent:
        other_items = set(antecedent) - {item}
        conditional_baskets = [basket for basket in baskets if other_items <= set(basket)]
        p_value = compute_fisher_p_value(
            n=len(conditional_baskets),
            n_antecedent=count_baskets(conditional_baskets, [item]),
            n_consequent=count_baskets(conditional_baskets, consequent),
            n_both=count_baskets(conditional_baskets, [item, *consequent]),
        )
        p_values.append(p_value)
    return max(p_values)


def recommend_items(ranked_rules, basket, top_k):
    """Return up to `top_k` of (item, index of the first rule that recommends it), best first."""
    rule_index_by_item = {}
    for rule_index, (antecedent, consequent) in enumerate(ranked_rules):
        if not set(antecedent) <= set(basket):
            continue
        for item in consequent:
            if item not in basket:
                rule_index_by_item.setdefault(item, rule_index)
    return list(rule_index_by_item.items())[:top_k]


def count_baskets_per_customer(baskets, customers, items):
    """Return, for each customer who has any, the number of baskets that contain `items`.

    `customers` has each basket's customer id. A basket whose id is None is a separate customer.
    """
    basket_counts = Counter()
    for basket_index, (basket, customer) in enumerate(zip(baskets, customers, strict=True)):
        if set(items) <= set(basket):
            customer_key = ("anonymous", basket_index) if customer is None else customer
            basket_counts[customer_key] += 1
    return list(basket_counts.values())


def compute_design_effect(baskets, customers, items):
    """Return Σk² / Σk, where k is the number of a customer's baskets that contain `items`."""
    basket_counts = count_baskets_per_customer(baskets, customers, items)
    return sum(basket_count**2 for basket_count in basket_counts) / sum(basket_counts)


def _to_decimal_fraction(number):
    """Convert a number as it is written, so that 0.7 is 7/10 and not the nearest double."""
    return Fraction(str(number))
