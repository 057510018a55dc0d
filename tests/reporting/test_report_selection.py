"""The selection of the rules that a report contains."""

import numpy as np
import pandas as pd

import cobought
from cobought.reporting import report_selection
from cobought.reporting.report_selection import select_report_rules
from cobought.reporting.view import create_view


def build_content(result):
    return create_view(result.runs["mine"]).build_report_content()


def test_select_report_rules_covers_every_item_within_max_rules(spark, monkeypatch):
    monkeypatch.setattr(report_selection, "MAX_RULES", 30)
    pairs = [[f"p{index}", f"q{index}"] for index in range(10)]
    # The eight letters alone have hundreds of rules.
    baskets = pairs * 6 + [list("abcdefgh")] * 50 + [["z"]] * 5000
    content = build_content(cobought.mine(baskets, min_count=5))

    rules = select_report_rules(content, validations=None).rules.to_pylist()
    selected_itemsets = [sorted(rule["antecedent"] + rule["consequent"]) for rule in rules]
    assert len(rules) == 30
    assert [pair for pair in pairs if pair not in selected_itemsets] == []


def test_select_report_rules_does_not_depend_on_sample(spark, monkeypatch):
    monkeypatch.setattr(report_selection, "MAX_RULES_PER_ITEM", 3)
    incidence = np.random.default_rng(0).random((400, 9)) < 0.5
    result = cobought.mine(pd.DataFrame(incidence), layout="wide", min_confidence=0.1)
    content = build_content(result)

    monkeypatch.setattr(report_selection, "SAMPLING_INTERVAL", 4)
    with_sample = select_report_rules(content, validations=None)
    monkeypatch.setattr(report_selection, "SAMPLING_INTERVAL", 2**62)  # the sample is empty
    without_sample = select_report_rules(content, validations=None)

    assert with_sample == without_sample
    assert 6 <= len(with_sample.rules) <= 27  # at most 3 rules for each of 9 items
