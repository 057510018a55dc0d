"""The detection of rules that have changed between two runs."""

import numpy as np
import pandas as pd

import cobought
from cobought.reporting.view import create_view
from support.baskets import parse_baskets


def detect_changes(result, previous_result):
    view = create_view(result.runs["mine"])
    return view.detect_changes(create_view(previous_result.runs["mine"]))


def test_detect_changes_finds_none_between_samples_of_one_distribution(spark):
    incidence = np.random.default_rng(0).random((2, 3000, 30)) < 0.12  # sample, basket, item
    incidence[:, :100, :2] = True  # an association that both samples have
    result, previous_result = (
        cobought.mine(pd.DataFrame(sample), layout="wide", min_count=40) for sample in incidence
    )
    changes = detect_changes(result, previous_result)
    assert changes.compared_count > 200
    assert changes.changed_count == 0
    assert changes.descriptions == []


def test_detect_changes_describes_only_rule_that_became_stronger(spark):
    # Each run has 1,000 baskets. The association of c and d is the same in both.
    previous_result = cobought.mine(parse_baskets("ab*20, a*80, b*80, cd*40, c*10, d*10, z*760"))
    result = cobought.mine(parse_baskets("ab*90, a*10, b*30, cd*40, c*10, d*10, z*810"))
    changes = detect_changes(result, previous_result)
    assert changes.compared_count == 4
    assert changes.changed_count == 2  # a -> b and b -> a
    # The lift was 1000 * 20 / (100 * 100) = 2, and is 1000 * 90 / (100 * 120) = 7.5.
    assert changes.descriptions == [
        "a with b is stronger now. Baskets with the first that contain both: "
        "90 of 100 (lift 7.5), against 20 of 100 (lift 2.0) then."
    ]
