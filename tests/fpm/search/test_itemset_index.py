"""The criteria that the index applies to the two sides of a rule."""

import numpy as np

from cobought.fpm.search.criteria import SearchCriteria
from support import reference_implementation as reference
from support.baskets import build_local_baskets, mine_locally, parse_baskets
from support.results import get_rule_counts


def test_iterate_rules_keeps_only_sides_from_different_groups():
    baskets = parse_baskets("abcde*2, ace")
    group_by_item = {"a": 0, "b": 0, "c": 1, "d": 2, "e": -1}
    dataset = build_local_baskets(baskets)
    item_groups = np.array([group_by_item[item] for item in dataset.items.to_pylist()])
    criteria = SearchCriteria(item_groups=item_groups, max_consequent_length=2)
    _, rules = mine_locally(dataset, criteria)

    all_rules = reference.generate_rules(baskets, reference.find_itemsets(baskets), 0, 2)
    assert set(get_rule_counts(rules)) == {
        (antecedent, consequent)
        for antecedent, consequent in all_rules
        if "e" not in antecedent + consequent
        and set(map(group_by_item.get, antecedent)).isdisjoint(map(group_by_item.get, consequent))
    }


def test_iterate_rules_keeps_one_rule_per_pair():
    criteria = SearchCriteria(max_length=2, has_one_rule_per_pair=True)
    _, rules = mine_locally(build_local_baskets(parse_baskets("abc, bc, c")), criteria)
    assert set(get_rule_counts(rules)) == {(("a",), ("b",)), (("a",), ("c",)), (("b",), ("c",))}
