"""Fisher's one-sided exact test, vectorized and in log space, so that p never underflows.

The cells of a 2x2 table have their conventional names:

                    consequent   no consequent
    antecedent          a              b
    no antecedent       c              d
"""

import numpy as np
from scipy.special import gammaln, log_ndtr

from cobought.stats.measures import ContingencyCounts, FloatArray

# If every cell is at least this large, the saddlepoint approximation is within 0.01 in ln p.
MIN_SADDLEPOINT_CELL = 50
ZERO_CELL_TOLERANCE = 1e-6  # the rounding error of a cell that is a difference of fractions
MIN_COMPLEMENT_P = 1e-9  # a floor on a p-value that is computed as 1 - q
SERIES_TOLERANCE = 1e-9  # relative to the first term of the hypergeometric series
TERMS_PER_CONVERGENCE_CHECK = 4  # removing the converged tables costs more than adding a term
MIN_CORRECTED_ROOT = 0.001  # nearer to 0, the saddlepoint correction is numerically 0 / 0


def compute_log_fisher_p(counts: ContingencyCounts) -> FloatArray:
    """Test each 2x2 table for a positive association.

    Parameters
    ----------
    counts : ContingencyCounts
        The tables. Cells may be fractional, as effective counts are.

    Returns
    -------
    FloatArray
        ln P(at least `counts.both` co-occurrences), given the margins and independence. It is NaN
        where a count is NaN.
    """
    cells = np.maximum(
        [counts.both, counts.antecedent_only, counts.consequent_only, counts.neither], 0
    )
    # If a or d is 0, then a is the minimum that the margins allow, and p stays 1.
    log_p = np.where(np.isnan(counts.neither), np.nan, 0.0)
    is_large = cells.min(axis=0) >= MIN_SADDLEPOINT_CELL
    is_small = ~is_large & (counts.both > 0) & (counts.neither > ZERO_CELL_TOLERANCE)
    is_above_mean = is_small & (counts.determinant >= 0)
    is_below_mean = is_small & (counts.determinant < 0)
    log_p[is_large] = _approximate_log_tail(*cells[:, is_large])
    log_p[is_above_mean] = _compute_log_tail(*cells[:, is_above_mean])
    log_p[is_below_mean] = _compute_log_tail_by_complement(*cells[:, is_below_mean])
    return np.minimum(log_p, 0)


def _compute_log_tail(a: FloatArray, b: FloatArray, c: FloatArray, d: FloatArray) -> FloatArray:
    """Sum the hypergeometric terms from `a` upward. They decrease, as `a` is above its mean."""
    log_numerator = sum(gammaln(margin + 1) for margin in (a + b, c + d, a + c, b + d))
    log_denominator = sum(gammaln(count + 1) for count in (a, b, c, d, a + b + c + d))
    log_first_term = log_numerator - log_denominator

    # Terms are relative to the first. All arrays but `series_sum` cover only the active tables.
    series_sum = np.ones_like(a)
    term = np.ones_like(a)
    active_indices = np.arange(len(a))
    while len(active_indices):
        partial_sum = np.zeros_like(term)
        for _ in range(TERMS_PER_CONVERGENCE_CHECK):
            a = a + 1
            d = d + 1
            term = term * (b * c) / (a * d)
            b = np.maximum(b - 1, 0)
            c = np.maximum(c - 1, 0)
            partial_sum += term
        series_sum[active_indices] += partial_sum
        unconverged = np.flatnonzero(term > SERIES_TOLERANCE)
        active_indices = active_indices[unconverged]
        term = term[unconverged]
        a, b, c, d = (cell[unconverged] for cell in (a, b, c, d))
    return log_first_term + np.log(series_sum)


def _compute_log_tail_by_complement(
    a: FloatArray, b: FloatArray, c: FloatArray, d: FloatArray
) -> FloatArray:
    """Use 1 - P(fewer than `a`), which is an upper tail of the table with its columns swapped."""
    lower_tail = np.exp(_compute_log_tail(b + 1, a - 1, d - 1, c + 1))
    return np.log1p(-np.minimum(lower_tail, 1 - MIN_COMPLEMENT_P))


@np.errstate(divide="ignore", invalid="ignore")
def _approximate_log_tail(a: FloatArray, b: FloatArray, c: FloatArray, d: FloatArray) -> FloatArray:
    """Use the saddlepoint approximation, with a continuity correction.

    It is the normal tail at the signed root of G-squared, corrected by that of chi-square.
    """
    a = a - 0.5
    b = b + 0.5
    c = c + 0.5
    d = d - 0.5
    total = a + b + c + d
    determinant = a * d - b * c
    top_sum = a + b
    bottom_sum = c + d
    left_sum = a + c
    right_sum = b + d
    half_g_squared = (
        a * np.log1p(determinant / (top_sum * left_sum))
        + b * np.log1p(-determinant / (top_sum * right_sum))
        + c * np.log1p(-determinant / (bottom_sum * left_sum))
        + d * np.log1p(determinant / (bottom_sum * right_sum))
    )
    g_root = np.sign(determinant) * np.sqrt(np.maximum(2 * half_g_squared, 0))
    chi_root = determinant * np.sqrt(total / (top_sum * bottom_sum * left_sum * right_sum))
    is_near_zero = np.abs(g_root) < MIN_CORRECTED_ROOT
    correction = np.where(is_near_zero, 0, np.log(chi_root / g_root) / g_root)
    return log_ndtr(-g_root - correction)
