"""Encoding rules as ranks."""

import pytest

from cobought.exceptions import CoboughtError
from cobought.fpm.rules.encoding import encode_rules
from support.rule_tables import build_rule_table

RULES = [(["d", "b"], ["a"]), (["c"], ["b"])]


def test_encode_rules_ranks_by_use_count_and_then_by_first_occurrence():
    vocabulary = encode_rules(build_rule_table(RULES), ()).vocabulary
    assert vocabulary.items.take(vocabulary.item_by_rank).to_pylist() == ["b", "d", "c", "a"]


def test_encode_rules_keeps_the_order_of_each_side():
    rules = encode_rules(build_rule_table(RULES), ())
    assert rules.antecedents.values.tolist() == [1, 0, 2]
    assert rules.consequents.values.tolist() == [3, 0]


def test_encode_rules_ranks_an_item_once_per_segment():
    table = build_rule_table(RULES).append_column("store", [["south", "north"]])
    rules = encode_rules(table, ["store"])
    assert rules.segment.tolist() == [1, 0]
    assert len(rules.vocabulary) == 5  # b has a rank in both stores


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ((["a", "b", "b"], ["c"]), 'the item "b" more than once'),
        ((["a"], ["c", "c"]), 'the item "c" more than once'),
        ((["a", "b"], ["b"]), 'the item "b" more than once'),
        ((["a", None], ["c"]), "a null item"),
        ((["a"], [None]), "a null item"),
    ],
)
def test_encode_rules_raises_on_repeated_or_null_items(rule, message):
    with pytest.raises(CoboughtError, match=message):
        encode_rules(build_rule_table([(["a"], ["b"]), rule]), ())
