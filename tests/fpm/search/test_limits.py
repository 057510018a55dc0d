"""The early detection of searches that are too large."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cobought._messages import Interface
from cobought.exceptions import CoboughtError, TooManyItemsetsError
from cobought.fpm.search import numba_engine
from cobought.fpm.search.criteria import SearchCriteria
from cobought.fpm.search.limits import build_rule_limit_error, compute_itemset_count_lower_bound
from cobought.fpm.search.search_space import build_search_space
from support import reference_implementation as reference
from support.baskets import basket_lists, build_local_baskets, mine_locally, parse_baskets


@given(
    north_baskets=basket_lists,
    south_baskets=basket_lists,
    min_count=st.integers(1, 3),
    max_length=st.integers(0, 4),
)
def test_compute_itemset_count_lower_bound_never_exceeds_the_true_count(
    north_baskets, south_baskets, min_count, max_length
):
    stores = ["north"] * len(north_baskets) + ["south"] * len(south_baskets)
    dataset = build_local_baskets(north_baskets + south_baskets, 1, ["store"], store=stores)
    criteria = SearchCriteria(min_count=min_count, max_length=max_length)
    space = build_search_space(dataset, criteria, has_variable_basket_size=True, prune=True)

    true_count = sum(
        len(reference.find_itemsets(baskets, min_count, max_length))
        for baskets in (north_baskets, south_baskets)
    )
    assert compute_itemset_count_lower_bound(space) <= true_count


def test_find_itemsets_raises_before_searching_a_dense_table(monkeypatch):
    table = np.random.default_rng(0).integers(3, size=(1000, 300))
    baskets = [[f"{column}={value}" for column, value in enumerate(row)] for row in table]
    monkeypatch.delattr(numba_engine, "grow_itemsets")
    with pytest.raises(TooManyItemsetsError, match="max_itemsets"):
        mine_locally(build_local_baskets(baskets), SearchCriteria(min_count=5, max_length=4))


def test_enforce_limits_raises_when_guaranteed_rules_exceed_max_rules():
    # abc has three pairs and one triple, so 3 * 1 + 1 * 2 rules have the root in the antecedent.
    with pytest.raises(CoboughtError, match=r"max_rules \(4\)"):
        mine_locally(build_local_baskets(parse_baskets("abc")), SearchCriteria(max_rules=4))


def test_build_rule_limit_error_suggests_excluding_long_baskets():
    baskets = [*parse_baskets("ab*99"), [str(item) for item in range(40)]]
    space = build_search_space(
        build_local_baskets(baskets), SearchCriteria(), has_variable_basket_size=True, prune=True
    )
    message = build_rule_limit_error(space).format_message(Interface.COMMAND_LINE)
    assert "up to 40 items, where most hold at most 2: --max-basket-size 20" in message
