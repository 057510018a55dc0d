"""Tests of the options of `mine` that filter, rank and condense its rules and itemsets."""

import pytest

import cobought
from support import reference_implementation as reference
from support.baskets import parse_baskets
from support.mining import mine_baskets, parse_rule, parse_rules
from support.results import collect_rows, get_itemset_counts, get_rule_counts, index_by_sides

# The lift is 3.5 for the pair ab, and 7 for cd and ce.
THREE_PAIR_BASKETS = "ab*8, a*2, cd*3, ce*2, z*20"
# The pair ab has the higher cosine, but only xy is significant beyond basket size.
POPULAR_AND_RARE_PAIR_BASKETS = parse_baskets("ab*81, a*9, b*9, c") * 20 + parse_baskets(
    "xy*12, x*12, y*12"
)


@pytest.fixture(scope="module")
def top_rules_by_lift(spark):
    result = mine_baskets(
        spark,
        THREE_PAIR_BASKETS,
        measures="lift",
        rank_by="lift",
        top_k=2,
        keep="array_contains(antecedent, 'c') or lift < 5",
    )
    return collect_rows(result.rules)


def test_mine_applies_keep_before_top_k(top_rules_by_lift):
    assert set(index_by_sides(top_rules_by_lift)) == parse_rules("c->d", "c->e")


@pytest.mark.parametrize("column", ["cosine", "significant"])
def test_mine_leaves_unrequested_measures_null(top_rules_by_lift, column):
    assert {rule[column] for rule in top_rules_by_lift} == {None}


def test_mine_selects_top_k_per_antecedent(spark):
    result = mine_baskets(
        spark, THREE_PAIR_BASKETS, rank_by="confidence", top_k=1, top_k_per="antecedent"
    )
    assert set(index_by_sides(result.rules)) == parse_rules("a->b", "b->a", "c->d", "d->c", "e->c")


@pytest.mark.parametrize(
    ("rank_by", "expected_rules"),
    [(None, parse_rules("x->y", "y->x")), ("cosine", parse_rules("a->b", "b->a"))],
    ids=["default", "cosine"],
)
def test_mine_ranks_by_test_results_first_unless_rank_by_is_set(spark, rank_by, expected_rules):
    result = cobought.mine(POPULAR_AND_RARE_PAIR_BASKETS, top_k=2, rank_by=rank_by, min_count=5)
    assert set(index_by_sides(result.rules)) == expected_rules


def test_mine_summary_names_default_ranking(spark):
    summary = cobought.mine(POPULAR_AND_RARE_PAIR_BASKETS).summary()
    assert "by significance, then the lower bound of cosine" in summary


def test_mine_returns_closed_itemsets(spark):
    result = mine_baskets(spark, "abc*2, ab", min_count=2, itemsets="closed")
    assert get_itemset_counts(result.itemsets) == {("a", "b"): 3, ("a", "b", "c"): 2}


@pytest.fixture(scope="module")
def maximal_result(spark):
    return mine_baskets(spark, "abc*2, ab", min_count=2, itemsets="maximal")


def test_mine_returns_maximal_itemsets(maximal_result):
    assert get_itemset_counts(maximal_result.itemsets) == {("a", "b", "c"): 2}


def test_mine_keeps_rules_of_non_maximal_itemsets(maximal_result):
    assert index_by_sides(maximal_result.rules)[parse_rule("a->c")]["confidence"] == 2 / 3


# The three pairs give 6 rules. The triple gives 3 rules for each consequent length.
@pytest.mark.parametrize(("max_consequent_length", "expected_rule_count"), [(1, 9), (2, 12)])
def test_mine_limits_consequent_length(spark, max_consequent_length, expected_rule_count):
    result = mine_baskets(
        spark, "abc*2, d", min_count=2, max_consequent_length=max_consequent_length
    )
    assert result.rules.count() == expected_rule_count


def test_mine_drops_rule_no_more_confident_than_its_generalization(spark):
    result = mine_baskets(spark, "abc*2, ac*2, b, d", min_count=2, drop_redundant=True)
    rules = index_by_sides(result.rules)
    assert parse_rule("a->c") in rules
    assert parse_rule("ab->c") not in rules


@pytest.mark.jvm
def test_mine_restricts_consequent_items_with_both_engines(spark):
    options = {"min_count": 2, "consequent_items": ["c"]}
    numba_result = mine_baskets(spark, "abc*3, d", engine="numba", **options)
    mllib_result = mine_baskets(spark, "abc*3, d", engine="mllib", **options)

    numba_rules = collect_rows(numba_result.rules)
    expected_rules = parse_rules("a->c", "b->c", "ab->c")
    expected_counts = reference.RuleCounts(n=4, n_antecedent=3, n_consequent=3, n_both=3)
    assert get_rule_counts(numba_rules) == dict.fromkeys(expected_rules, expected_counts)
    assert index_by_sides(mllib_result.rules) == index_by_sides(numba_rules)
    assert get_itemset_counts(mllib_result.itemsets) == get_itemset_counts(numba_result.itemsets)


@pytest.mark.jvm
def test_mine_raises_when_consequent_item_is_unknown(spark):
    with pytest.raises(cobought.CoboughtError, match=r'"cc".* consequent_items.*Did you mean "c"'):
        mine_baskets(spark, "abc", consequent_items="cc")
