"""The Mantel-Haenszel odds ratio and the Cochran-Mantel-Haenszel test, for stratified 2x2 tables.

Both are functions of terms that are summed over the strata, so the margins are never pooled.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammainc, log_ndtr

from cobought.stats.measures import ContingencyCounts, FloatArray

CONTINUITY_CORRECTION = 0.5
MIN_EXPECTED_FOR_NORMAL_TAIL = 5


class _Terms(NamedTuple):
    """The rows of an array of terms."""

    observed: FloatArray  # co-occurrences
    expected: FloatArray  # their mean under independence
    variance: FloatArray  # their variance under independence
    concordant: FloatArray  # both * neither / total
    discordant: FloatArray  # antecedent_only * consequent_only / total


TERM_COUNT = len(_Terms._fields)


def compute_stratum_terms(counts: ContingencyCounts) -> FloatArray:
    """Compute one stratum's contribution to the statistics.

    Parameters
    ----------
    counts : ContingencyCounts
        The 2x2 tables within the stratum.

    Returns
    -------
    FloatArray of shape (TERM_COUNT, tables)
        Its sum over the strata is the `terms` argument of the other functions in this module.
    """
    total = np.maximum(counts.total, 1)
    expected = counts.antecedent * counts.consequent / total
    variance = expected * (total - counts.antecedent) * (total - counts.consequent)
    variance /= total * np.maximum(total - 1, 1)
    # A table that is determined by its margins carries no evidence.
    is_informative = variance > 0
    terms = _Terms(
        observed=counts.both * is_informative,
        expected=expected * is_informative,
        variance=variance,
        concordant=counts.both * counts.neither / total,
        discordant=counts.antecedent_only * counts.consequent_only / total,
    )
    return np.array(terms)


@np.errstate(divide="ignore", invalid="ignore")
def compute_common_odds_ratio(terms: FloatArray) -> FloatArray:
    """Return the Mantel-Haenszel estimate of the odds ratio that the strata share."""
    sums = _Terms(*terms)
    return sums.concordant / sums.discordant


@np.errstate(divide="ignore", invalid="ignore")
def compute_log_cmh_p(terms: FloatArray) -> FloatArray:
    """Return ln p of the one-sided test for a positive association, with continuity correction."""
    sums = _Terms(*terms)
    deviation = sums.observed - sums.expected - CONTINUITY_CORRECTION
    normal_log_p = log_ndtr(-deviation / np.sqrt(sums.variance))
    # For a small expected count the normal tail is far too small. The Poisson tail is conservative.
    poisson_log_p = np.log(gammainc(sums.observed, sums.expected))
    is_sparse = sums.expected < MIN_EXPECTED_FOR_NORMAL_TAIL
    log_p = np.where(is_sparse, np.fmax(normal_log_p, poisson_log_p), normal_log_p)
    return np.where((sums.variance > 0) & (sums.observed > 0), log_p, 0)
