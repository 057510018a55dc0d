"""The selection of one rule for each association in a summary."""

from cobought.reporting.mirror_rules import select_summary_itemsets, select_summary_rules
from cobought.reporting.summary import MAX_SUMMARY_ROWS


def create_rule(antecedent, consequent, **columns):
    return {"antecedent": list(antecedent), "consequent": list(consequent), **columns}


def test_select_summary_rules_puts_preferred_mirror_at_first_position():
    forward = create_rule("a", "b", confidence=0.2)
    unrelated = create_rule("c", "d", confidence=0.5)
    mirror = create_rule("b", "a", confidence=0.9)
    selected = select_summary_rules([forward, unrelated, mirror], [], ["confidence"])
    assert selected == [mirror, unrelated]


def test_select_summary_rules_breaks_tie_by_next_column():
    forward = create_rule("a", "b", lift=2, confidence=None)
    mirror = create_rule("b", "a", lift=2, confidence=0.1)
    assert select_summary_rules([forward, mirror], [], ["lift", "confidence"]) == [mirror]


def test_select_summary_rules_keeps_other_splits_of_itemset():
    rules = [create_rule("ab", "c"), create_rule("ac", "b")]
    assert select_summary_rules(rules, [], []) == rules


def test_select_summary_rules_keeps_mirror_in_other_segment():
    rules = [create_rule("a", "b", store="north"), create_rule("b", "a", store="south")]
    assert select_summary_rules(rules, ["store"], []) == rules


def test_select_summary_rules_limits_row_count():
    rules = [create_rule([item], "z") for item in range(MAX_SUMMARY_ROWS + 1)]
    assert select_summary_rules(rules, [], []) == rules[:-1]


def test_select_summary_itemsets_keeps_first_rule_of_each_itemset():
    first_split = create_rule("ab", "c")
    second_split = create_rule("ac", "b")
    subset_rule = create_rule("a", "b")
    selected = select_summary_itemsets([first_split, second_split, subset_rule], [])
    assert selected == [first_split, subset_rule]
