"""Confidence intervals for a rule's confidence and its five null-invariant strength measures.

Like those measures, the intervals do not depend on the total number of baskets.
"""

import numpy as np
from scipy.special import ndtri

from cobought.stats.measures import (
    MEASURES,
    STRENGTH_MEASURES,
    ContingencyCounts,
    FloatArray,
    OverlapCounts,
)
from cobought.stats.significance import DesignEffects


def compute_wilson_interval(
    successes: FloatArray, trials: FloatArray, alpha: float
) -> tuple[FloatArray, FloatArray]:
    """Return the bounds of Wilson's score interval for a proportion, at level 1 - `alpha`."""
    z = -ndtri(alpha / 2)
    center = successes + z**2 / 2
    half_width = z * np.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    lower_bound = (center - half_width) / (trials + z**2)
    upper_bound = (center + half_width) / (trials + z**2)
    # Despite rounding, the interval must be within [0, 1] and contain the estimate.
    proportion = successes / trials
    return np.clip(lower_bound, 0, proportion), np.clip(upper_bound, proportion, 1)


@np.errstate(divide="ignore", invalid="ignore")
def compute_intervals(
    counts: ContingencyCounts, design_effects: DesignEffects, alpha: float
) -> dict[str, FloatArray]:
    """Compute the confidence intervals of each rule.

    Parameters
    ----------
    counts : ContingencyCounts
        The rules' 2x2 tables.
    design_effects : DesignEffects
        The factors by which repeat customers reduce the effective counts.
    alpha : float
        One minus the confidence level.

    Returns
    -------
    dict of str to FloatArray
        The `*_low` and `*_high` columns of `confidence` and of STRENGTH_MEASURES.
    """
    # Repeat customers also add variance to a proportion through its denominator. There is one row
    # for each direction of the rule, as in `OverlapCounts.sides`.
    side_effects = np.maximum(
        design_effects.both, [design_effects.antecedent, design_effects.consequent]
    )
    confidence_bounds = compute_wilson_interval(
        counts.both / side_effects, counts.overlap.sides / side_effects, alpha
    )
    union_effect = side_effects.max(axis=0)
    jaccard_bounds = compute_wilson_interval(
        counts.both / union_effect, counts.overlap.union / union_effect, alpha
    )
    columns = {}
    for suffix, confidences, jaccard in zip(
        ("low", "high"), confidence_bounds, jaccard_bounds, strict=True
    ):
        forward_confidence, _ = confidences
        columns[f"confidence_{suffix}"] = forward_confidence
        # Each measure increases with these proportions, so its bound is its value at their bounds.
        overlap = OverlapCounts(
            both=np.ones_like(jaccard), sides=1 / confidences, union=1 / jaccard
        )
        for name in STRENGTH_MEASURES:
            columns[f"{name}_{suffix}"] = MEASURES[name](overlap)
    return columns
