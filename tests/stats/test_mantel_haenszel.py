"""Bickel, Hammel and O'Connell 1975: admissions to Berkeley, stratified by department."""

import numpy as np
import pytest

from cobought.stats.mantel_haenszel import (
    compute_common_odds_ratio,
    compute_log_cmh_p,
    compute_stratum_terms,
)
from cobought.stats.measures import ContingencyCounts

ADMITTED = {"men": [512, 353, 120, 138, 53, 22], "women": [89, 17, 202, 131, 94, 24]}
REJECTED = {"men": [313, 207, 205, 279, 138, 351], "women": [19, 8, 391, 244, 299, 317]}


def sum_admission_terms(sex):
    """Sum the terms of the rule `sex` -> admitted over the departments."""
    admitted = np.add(*ADMITTED.values())
    total = admitted + np.add(*REJECTED.values())
    applicants = np.add(ADMITTED[sex], REJECTED[sex])
    counts = ContingencyCounts.from_columns(total, applicants, admitted, ADMITTED[sex])
    return compute_stratum_terms(counts).sum(axis=1)


def test_compute_common_odds_ratio_matches_berkeley_admissions():
    assert compute_common_odds_ratio(sum_admission_terms("men")) == pytest.approx(0.9047, abs=5e-5)


def test_compute_log_cmh_p_matches_berkeley_admissions():
    two_sided_p = 2 * np.exp(compute_log_cmh_p(sum_admission_terms("women")))
    assert two_sided_p == pytest.approx(0.2323, abs=5e-5)
