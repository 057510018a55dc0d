import numpy as np
import pytest
from scipy.stats import binom

from cobought.stats.differences import GroupCounts, run_difference_test
from cobought.stats.measures import ContingencyCounts
from cobought.stats.significance import DesignEffects


def create_group(side_count, both, expected):
    counts = ContingencyCounts.from_columns(10_000, side_count, side_count, [both])
    return GroupCounts(counts, np.array([expected], np.float64))


def compare_groups(group, rest):
    design_effects = DesignEffects(both=np.ones(1), antecedent=np.ones(1), consequent=np.ones(1))
    return run_difference_test(group, rest, design_effects, test_count=3, alpha=0.05)


@pytest.mark.parametrize(
    ("group_both", "rest_both", "expected_ratio"), [(60, 20, 3), (20, 60, 1 / 3)]
)
def test_run_difference_test_matches_binomial_test(group_both, rest_both, expected_ratio):
    result = compare_groups(create_group(100, group_both, 1), create_group(100, rest_both, 1))
    assert result.ratio.item() == pytest.approx(expected_ratio)
    assert result.p_adjusted.item() == pytest.approx(3 * 2 * binom.sf(59, 80, 0.5))
    assert result.differs.item()


def test_run_difference_test_ignores_lift_change_with_equal_confidence():
    result = compare_groups(create_group(100, 50, 1), create_group(1000, 500, 100))
    assert result.p_adjusted.item() < 0.05
    assert not result.differs.item()


def test_run_difference_test_gives_p_of_1_when_group_lacks_items():
    assert compare_groups(create_group(0, 0, 0), create_group(100, 50, 1)).p_adjusted.item() == 1
