"""Compute the measures, confidence intervals and tests of a batch of rules from their counts."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cobought.stats.columns import COLUMN_GROUPS, TEST_RESULT_COLUMNS
from cobought.stats.intervals import compute_intervals
from cobought.stats.measures import MEASURES, ContingencyCounts, FloatArray
from cobought.stats.significance import (
    DesignEffects,
    Generalizations,
    compute_log_basket_size_p,
    compute_log_productivity_p,
    is_significant,
)


@dataclass(frozen=True)
class RuleEvidence:
    """The inputs of scoring other than the 2x2 tables. Each array has one entry per rule.

    NaN marks an unknown input, and makes the scores that need it null.
    """

    generalizations: Generalizations | None
    log_search_space: FloatArray  # ln of the multiple-testing correction factor
    size_inflation: FloatArray  # the factor on the expected count, from variation in basket size
    design_effects: DesignEffects
    value: FloatArray  # the sales of both sides, in the baskets that contain both
    customer_counts: FloatArray  # the distinct customers of the baskets that contain both sides


def score_counts(
    counts: ContingencyCounts, columns: Collection[str], alpha: float, evidence: RuleEvidence
) -> pd.DataFrame:
    """Score a batch of rules.

    Parameters
    ----------
    counts : ContingencyCounts
        The rules' 2x2 tables.
    columns : collection of str
        The columns to compute: any of SCORED_COLUMNS, and "extra_value". The significance columns
        require `evidence.generalizations`, and are computed only together with "log_p".
    alpha : float
        The significance level of the tests, and one minus the level of the intervals.
    evidence : RuleEvidence
        The other inputs.

    Returns
    -------
    pandas.DataFrame
        One row per rule, with `columns`. TEST_RESULT_COLUMNS are nullable booleans, and the others
        are floats with NaN for null.
    """
    scores = {name: MEASURES[name](counts) for name in columns if name in MEASURES}
    if set(columns) & set(COLUMN_GROUPS["intervals"]):
        scores |= compute_intervals(counts, evidence.design_effects, alpha)
    if evidence.generalizations is not None and "log_p" in columns:
        scores |= _compute_significance_columns(counts, evidence.generalizations, evidence, alpha)
    if "extra_value" in columns:
        scores["extra_value"] = _compute_extra_value(counts, evidence)
    return pd.DataFrame({name: _to_column_type(name, scores[name]) for name in columns})


def _compute_significance_columns(
    counts: ContingencyCounts,
    generalizations: Generalizations,
    evidence: RuleEvidence,
    alpha: float,
) -> dict[str, FloatArray]:
    tables = generalizations.build_tables(counts)
    design_effect = generalizations.repeat_per_generalization(evidence.design_effects.both)
    log_p = compute_log_productivity_p(tables, design_effect, generalizations.offsets)
    p_adjusted = np.exp(np.minimum(log_p + evidence.log_search_space, 0))
    significant = is_significant(counts, p_adjusted, evidence.customer_counts, alpha)

    basket_size_log_p = compute_log_basket_size_p(
        tables.to_effective_counts(design_effect),
        generalizations,
        evidence.size_inflation,
        is_tested=significant,
    )
    adjusted_basket_size_log_p = basket_size_log_p + evidence.log_search_space
    beyond_basket_size = significant & (adjusted_basket_size_log_p <= np.log(alpha))
    is_untestable = np.isnan(p_adjusted)
    return {
        "log_p": log_p,
        "p_adjusted": p_adjusted,
        "significant": np.where(is_untestable, np.nan, significant),
        "beyond_basket_size": np.where(
            is_untestable | np.isnan(basket_size_log_p), np.nan, beyond_basket_size
        ),
    }


def _compute_extra_value(counts: ContingencyCounts, evidence: RuleEvidence) -> FloatArray:
    """Return the part of `evidence.value` that exceeds its expectation under independence."""
    expected_fraction = np.nan_to_num(evidence.size_inflation, nan=1) / MEASURES["lift"](counts)
    extra_value = evidence.value * np.maximum(0, 1 - expected_fraction)
    return extra_value + 0  # converts -0.0 to 0.0


def _to_column_type(name: str, values: FloatArray) -> FloatArray | pd.arrays.BooleanArray:
    if name in TEST_RESULT_COLUMNS:
        return pd.arrays.BooleanArray(values == 1, mask=np.isnan(values))
    return values
