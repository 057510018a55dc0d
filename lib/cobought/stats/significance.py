"""The productivity test for rules, and corrections for multiple testing.

A generalization of the rule X -> Y is that rule without one item of X. A rule is productive if its
confidence is higher than that of each generalization (Webb 2007).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb, gammainc, gammaln

from cobought.stats.fisher import compute_log_fisher_p
from cobought.stats.measures import BoolArray, ContingencyCounts, FloatArray

IntArray = NDArray[np.integer]

ALPHA_RELATIVE_TOLERANCE = 1e-9


class DesignEffects(NamedTuple):
    """For each of a rule's counts, the number of baskets per independent observation.

    The baskets of one customer are correlated. Without repeat customers, each effect is 1.
    """

    both: FloatArray
    antecedent: FloatArray
    consequent: FloatArray


@dataclass(frozen=True)
class Generalizations:
    """For each rule X -> Y and each item x in X, the counts of the rule without x."""

    offsets: IntArray  # the entries of rule i are offsets[i]:offsets[i + 1]
    antecedent: FloatArray  # the baskets that contain X without x
    both: FloatArray  # those of them that also contain Y

    def repeat_per_generalization(self, rule_values: np.ndarray) -> np.ndarray:
        """Expand an array with one entry per rule to one entry per generalization."""
        return rule_values.repeat(np.diff(self.offsets))

    def build_tables(self, rule_counts: ContingencyCounts) -> ContingencyCounts:
        """Build the 2x2 table of x against Y, among the baskets that contain the rest of X."""
        return ContingencyCounts(
            total=self.antecedent,
            antecedent=self.repeat_per_generalization(rule_counts.antecedent),
            consequent=self.both,
            both=self.repeat_per_generalization(rule_counts.both),
        )


def is_at_most_alpha(p: FloatArray, alpha: float) -> BoolArray:
    """Compare with a tolerance, so that a p-value equal to `alpha` passes despite rounding."""
    return p <= alpha * (1 + ALPHA_RELATIVE_TOLERANCE)


def is_significant(
    counts: ContingencyCounts, p_adjusted: FloatArray, customer_counts: FloatArray, alpha: float
) -> BoolArray:
    """Decide which rules are significant.

    Parameters
    ----------
    counts : ContingencyCounts
        The rules' 2x2 tables.
    p_adjusted : FloatArray
        The p-values, corrected for multiple testing.
    customer_counts : FloatArray
        The distinct customers of the baskets that contain both sides, or NaN if unknown.
    alpha : float
        The significance level.

    Returns
    -------
    BoolArray
        True where `p_adjusted` is at most `alpha`, the association is positive, and the customer
        count is not 1. However rare the items, one customer is no evidence about others.
    """
    return is_at_most_alpha(p_adjusted, alpha) & (counts.determinant > 0) & (customer_counts != 1)


def compute_max_per_rule(values: FloatArray, offsets: IntArray) -> FloatArray:
    """Return the maximum of `values[offsets[i]:offsets[i + 1]]` for each rule i."""
    return np.maximum.reduceat(values, offsets[:-1])


def compute_log_productivity_p(
    tables: ContingencyCounts, design_effect: FloatArray, offsets: IntArray
) -> FloatArray:
    """Test whether each rule has a higher confidence than all of its generalizations.

    Parameters
    ----------
    tables : ContingencyCounts
        One table per generalization, as from `Generalizations.build_tables`.
    design_effect : FloatArray
        For each table, the factor by which its counts are divided.
    offsets : IntArray
        The tables of rule i are `offsets[i]:offsets[i + 1]`. Each rule has at least one.

    Returns
    -------
    FloatArray
        For each rule, ln of the largest p-value of Fisher's test on its effective tables.
    """
    log_p = compute_log_fisher_p(tables.to_effective_counts(design_effect))
    return compute_max_per_rule(log_p, offsets)


@np.errstate(divide="ignore", invalid="ignore")
def compute_log_basket_size_p(
    effective_tables: ContingencyCounts,
    generalizations: Generalizations,
    size_inflation: FloatArray,
    is_tested: BoolArray,
) -> FloatArray:
    """Return each rule's largest Poisson ln p, with expected counts times `size_inflation`.

    `effective_tables` has one table per generalization. The result is 0 where not `is_tested`.
    """
    expected = effective_tables.antecedent * effective_tables.consequent / effective_tables.total
    expected = expected * generalizations.repeat_per_generalization(size_inflation)
    is_table_tested = generalizations.repeat_per_generalization(is_tested)
    p = np.where(np.isnan(expected), np.nan, 1.0)
    p[is_table_tested] = gammainc(effective_tables.both[is_table_tested], expected[is_table_tested])
    return np.log(compute_max_per_rule(p, generalizations.offsets))


def _compute_log_binomial(n: IntArray, k: IntArray) -> FloatArray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def count_rules_per_itemset(itemset_lengths: IntArray, max_consequent_length: int) -> FloatArray:
    """Count the ways to split an itemset of each length into an antecedent and a consequent."""
    # A look-up table, with a row per itemset length and a column per consequent length.
    lengths = np.arange(itemset_lengths.max(initial=0) + 1)[:, None]
    consequent_lengths = np.arange(1, min(max_consequent_length, len(lengths)) + 1)
    has_antecedent = consequent_lengths < lengths
    rule_counts = np.where(has_antecedent, comb(lengths, consequent_lengths), 0)
    return rule_counts.sum(axis=1).round()[itemset_lengths]


def compute_log_search_space(
    item_counts: IntArray,
    rule_lengths: IntArray,
    max_consequent_length: int = 1,
    target_counts: IntArray | None = None,
) -> FloatArray:
    """Compute a layered Bonferroni correction for all rules that the search could have found.

    The rules of k items share 1 / (k (k - 1)) of alpha. These fractions sum to at most 1, so no
    rule's significance depends on the maximum length of the search.

    Parameters
    ----------
    item_counts : IntArray
        For each rule, the number of distinct items that the search could combine.
    rule_lengths : IntArray
        For each rule, the number of items on both sides together.
    max_consequent_length : int
        The maximum number of items in a consequent.
    target_counts : IntArray, optional
        For each rule, the number of items that may be a consequent, if that is restricted.

    Returns
    -------
    FloatArray
        For each rule, ln of the factor by which to multiply its p-value.
    """
    rule_counts = count_rules_per_itemset(rule_lengths, max_consequent_length)
    # The two rules of a pair have the same p-value, so they are one test.
    tests_per_itemset = np.where(rule_lengths == 2, 1, rule_counts)
    log_test_counts = _compute_log_binomial(item_counts, rule_lengths) + np.log(tests_per_itemset)
    if target_counts is not None and max_consequent_length == 1:
        log_antecedent_counts = _compute_log_binomial(item_counts - 1, rule_lengths - 1)
        log_test_counts = np.minimum(log_test_counts, np.log(target_counts) + log_antecedent_counts)
    return log_test_counts + np.log(rule_lengths * (rule_lengths - 1))


def adjust_log_p_holm(log_p: FloatArray) -> FloatArray:
    """Apply Holm's step-down correction to one family of tests. Input and output are ln p."""
    order = np.argsort(log_p)
    # The smallest of m p-values is multiplied by m, the next by m - 1, and so on. All steps are
    # in place, as a family may have 20 million tests.
    sorted_log_p = np.arange(len(order), 0, -1.0)
    np.log(sorted_log_p, out=sorted_log_p)
    sorted_log_p += log_p[order]
    np.maximum.accumulate(sorted_log_p, out=sorted_log_p)
    np.minimum(sorted_log_p, 0, out=sorted_log_p)
    adjusted_log_p = np.empty_like(log_p)
    adjusted_log_p[order] = sorted_log_p
    return adjusted_log_p
