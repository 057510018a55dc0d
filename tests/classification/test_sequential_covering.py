"""Sequential covering on a sample of 100 rows, of which rows 0 to 49 are positive."""

from cobought.classification.sequential_covering import CoveringSample, SampledRule, select_rules


def to_bitset(rows):
    return sum(1 << row for row in rows)


def select_from(candidates, min_coverage=5, max_antecedent_length=2, max_rules=10):
    """Each candidate predicts the positive class, and is (rows of each condition, score)."""
    rules = [
        SampledRule(
            candidate_index=index,
            condition_bitsets=[to_bitset(rows) for rows in conditions],
            class_bitset=to_bitset(range(50)),
            class_prior=0.5,
            initial_score=score,
        )
        for index, (conditions, score) in enumerate(candidates)
    ]
    sample = CoveringSample(rules, min_coverage)
    return select_rules(sample, max_antecedent_length, max_rules).tolist()


# The m-estimate adds 10 rows, of which 5 are positive.
ROWS_0_TO_29 = ([range(30)], 35 / 40)
ROWS_0_TO_32 = ([range(33)], 38 / 43)
ROWS_30_TO_39 = ([range(30, 40)], 15 / 20)
ROWS_30_TO_39_BY_TWO_CONDITIONS = ([range(40), range(30, 100)], 15 / 20)


def test_select_rules_orders_disjoint_rules_by_score():
    assert select_from([ROWS_30_TO_39, ROWS_0_TO_29]) == [1, 0]


def test_select_rules_scores_rule_again_on_uncovered_rows():
    # This rule starts in second position. Without rows 0 to 29 it has only negative rows, and its
    # score falls from 35 / 45 to 5 / 15.
    overlapping_rule = ([[*range(30), *range(50, 55)]], 35 / 45)
    assert select_from([ROWS_0_TO_29, overlapping_rule, ROWS_30_TO_39]) == [0, 2, 1]


def test_select_rules_drops_rule_below_min_coverage():
    # Rows 0 to 32 leave 7 of the rows 30 to 39 uncovered.
    assert select_from([ROWS_0_TO_32, ROWS_30_TO_39], min_coverage=7) == [0, 1]
    assert select_from([ROWS_0_TO_32, ROWS_30_TO_39], min_coverage=8) == [0]


def test_select_rules_ignores_rule_over_max_antecedent_length():
    candidates = [ROWS_0_TO_29, ROWS_30_TO_39_BY_TWO_CONDITIONS]
    assert select_from(candidates, max_antecedent_length=2) == [0, 1]
    assert select_from(candidates, max_antecedent_length=1) == [0]


def test_select_rules_raises_min_coverage_to_satisfy_max_rules():
    # The rule with 10 rows is dropped, although its score is higher than that of the wider rule.
    wide_rule = ([range(40, 100)], 15 / 70)
    assert select_from([ROWS_30_TO_39, wide_rule], max_rules=1) == [1]
