import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cobought
from cobought.stats.intervals import compute_intervals
from cobought.stats.measures import MEASURES, STRENGTH_MEASURES, ContingencyCounts
from cobought.stats.significance import DesignEffects

cell_counts = st.integers(0, 10**6)

# Newcombe 1998 gives Wilson's 95% interval for 81 successes in 263 trials.
NEWCOMBE_COUNTS = {"n": [263], "n_antecedent": [263], "n_consequent": [81], "n_both": [81]}
NEWCOMBE_INTERVAL = [0.2553, 0.3662]


def create_design_effects(value):
    effect = np.array([value], np.float64)
    return DesignEffects(both=effect, antecedent=effect, consequent=effect)


def get_confidence_interval(columns):
    return [columns["confidence_low"].item(), columns["confidence_high"].item()]


def test_confidence_interval_matches_newcombe_1998():
    interval = get_confidence_interval(cobought.score(pd.DataFrame(NEWCOMBE_COUNTS)))
    assert interval == pytest.approx(NEWCOMBE_INTERVAL, abs=5e-5)


def test_confidence_interval_widens_with_smaller_alpha():
    low, high = get_confidence_interval(cobought.score(pd.DataFrame(NEWCOMBE_COUNTS), alpha=0.01))
    assert low < 0.25
    assert high > 0.37


def test_compute_intervals_divides_counts_by_design_effect():
    tripled_counts = ContingencyCounts.from_columns(*3 * np.array(list(NEWCOMBE_COUNTS.values())))
    columns = compute_intervals(tripled_counts, create_design_effects(3), alpha=0.05)
    assert get_confidence_interval(columns) == pytest.approx(NEWCOMBE_INTERVAL, abs=5e-5)


@given(st.integers(1, 10**6), cell_counts, cell_counts)
def test_compute_intervals_contain_their_measures(both, antecedent_only, consequent_only):
    total = both + antecedent_only + consequent_only
    counts = ContingencyCounts.from_columns(
        [total], both + antecedent_only, both + consequent_only, both
    )
    columns = compute_intervals(counts, create_design_effects(1), alpha=0.05)
    for name in ("confidence", *STRENGTH_MEASURES):
        low = columns[f"{name}_low"].item()
        high = columns[f"{name}_high"].item()
        assert (np.diff([0, low, MEASURES[name](counts).item(), high, 1]) >= -1e-12).all()
