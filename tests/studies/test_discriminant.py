"""The discriminant study."""

import re
from math import log

import pytest

import cobought


@pytest.fixture(scope="module")
def study():
    return cobought.study("discriminant")["discriminant"]


def test_run_study_finds_that_opposite_signs_imply_real_root(study):
    rules, _ = study.tables.values()
    exact_rules = rules[rules["share with a root"] == 1]
    assert set(exact_rules["if"]) == {"a<0 and c>=0", "a>=0 and c<0"}


def test_run_study_accuracies_match_closed_forms(study):
    _, accuracy_table = study.tables.values()
    constant_accuracy, sign_rule_accuracy, *_ = accuracy_table["accuracy"]
    root_probability = 41 / 72 + log(2) / 12  # 0.6272
    assert constant_accuracy == pytest.approx(root_probability, abs=0.01)
    # The sign rules miss only the real roots where a and c have the same sign.
    assert sign_rule_accuracy == pytest.approx(1 - (root_probability - 0.5), abs=0.01)


def test_run_study_recovers_discriminant_coefficients(study):
    (note,) = study.notes
    terms = re.search(r"terms: (?P<b_squared>\S+) b\^2 (?P<ac>\S+) a c\.$", note)
    assert float(terms["b_squared"]) == pytest.approx(1, abs=0.05)
    assert float(terms["ac"]) == pytest.approx(-4, abs=0.05)
