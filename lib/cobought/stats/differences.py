"""Test whether a rule's association differs between one group of baskets and the rest."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from cobought.stats.fisher import compute_log_fisher_p
from cobought.stats.measures import BoolArray, ContingencyCounts, FloatArray
from cobought.stats.significance import DesignEffects, is_at_most_alpha


class GroupCounts(NamedTuple):
    """Each rule's counts in one group of baskets."""

    counts: ContingencyCounts
    expected: FloatArray  # of `counts.both` under independence, adjusted for basket size


class DifferenceTestResult(NamedTuple):
    """One entry per rule. The field names are those of output columns."""

    ratio: FloatArray  # observed / expected in the group, divided by the same in the rest
    p_adjusted: FloatArray
    differs: BoolArray


@np.errstate(divide="ignore", invalid="ignore")
def run_difference_test(
    group: GroupCounts,
    rest: GroupCounts,
    design_effects: DesignEffects,
    test_count: int,
    alpha: float,
) -> DifferenceTestResult:
    """Run a two-sided conditional binomial test on each rule's co-occurrences.

    Under the null hypothesis, the group's fraction of the observed co-occurrences equals its
    fraction of the expected ones.

    Parameters
    ----------
    group, rest : GroupCounts
        The counts of the same rules in two disjoint sets of baskets.
    design_effects : DesignEffects
        Of each rule, over both sets.
    test_count : int
        The size of the family of tests, for the Bonferroni correction.
    alpha : float
        The significance level.

    Returns
    -------
    DifferenceTestResult
        `differs` is true if `p_adjusted` is at most `alpha`, and the rule's confidence in both
        directions also differs significantly, with the same sign.
    """
    pooled_both = group.counts.both + rest.counts.both
    expected_fraction = group.expected / (group.expected + rest.expected)
    is_group_stronger = group.counts.both > pooled_both * expected_fraction
    stronger = _select_counts(is_group_stronger, group.counts, rest.counts)
    weaker = _select_counts(is_group_stronger, rest.counts, group.counts)
    stronger_fraction = np.where(is_group_stronger, expected_fraction, 1 - expected_fraction)

    design_effect = _combine_design_effects(design_effects, group.counts, rest.counts)
    # The binomial upper tail, as an incomplete beta function because the counts are fractional.
    one_sided_p = betainc(
        stronger.both / design_effect, weaker.both / design_effect + 1, stronger_fraction
    )
    p_adjusted = np.fmin(2 * one_sided_p * test_count, 1)
    # If one set of baskets lacks the antecedent or the consequent, there is nothing to compare.
    p_adjusted[(expected_fraction == 0) | (expected_fraction == 1)] = 1

    # Lift falls when both sides merely become more frequent, so both confidences must differ too.
    differs = is_at_most_alpha(p_adjusted, alpha)
    for stronger_side, weaker_side in (
        (stronger.antecedent, weaker.antecedent),
        (stronger.consequent, weaker.consequent),
    ):
        # Among the baskets with this side: being in the stronger set, against having the other.
        tables = ContingencyCounts(
            total=(stronger_side + weaker_side)[differs],
            antecedent=stronger_side[differs],
            consequent=pooled_both[differs],
            both=stronger.both[differs],
        )
        log_p = compute_log_fisher_p(tables.to_effective_counts(design_effects.both[differs]))
        differs[differs] = is_at_most_alpha(np.exp(log_p), alpha)

    ratio = group.counts.both / group.expected / (rest.counts.both / rest.expected)
    return DifferenceTestResult(ratio, p_adjusted, differs)


def _select_counts(
    condition: BoolArray, if_true: ContingencyCounts, if_false: ContingencyCounts
) -> ContingencyCounts:
    return ContingencyCounts(
        total=np.where(condition, if_true.total, if_false.total),
        antecedent=np.where(condition, if_true.antecedent, if_false.antecedent),
        consequent=np.where(condition, if_true.consequent, if_false.consequent),
        both=np.where(condition, if_true.both, if_false.both),
    )


def _combine_design_effects(
    design_effects: DesignEffects, group: ContingencyCounts, rest: ContingencyCounts
) -> FloatArray:
    """Return the design effect of observed / expected, by the delta method.

    Repeat purchases of one side alone add variance through the expected count.
    """
    pooled_both = group.both + rest.both

    def compute_side_term(side_effect: FloatArray, side_count: FloatArray) -> FloatArray:
        excess_effect = np.maximum(side_effect - 2 * design_effects.both, 0)
        return excess_effect * pooled_both / np.maximum(side_count, 1)

    antecedent_term = compute_side_term(
        design_effects.antecedent, group.antecedent + rest.antecedent
    )
    consequent_term = compute_side_term(
        design_effects.consequent, group.consequent + rest.consequent
    )
    return design_effects.both + (antecedent_term + consequent_term)
