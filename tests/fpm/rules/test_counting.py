"""The customer totals of rules, on local blocks."""

import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from cobought.fpm.search.criteria import SearchCriteria
from support import reference_implementation as reference
from support.baskets import basket_lists, build_local_baskets, mine_locally

CUSTOMER_IDS = st.sampled_from([-7, 3, 4, None])


@given(
    baskets=basket_lists,
    data=st.data(),
    mine_by=st.sampled_from([None, ("cosine", 0.4)]),
    core_count=st.integers(1, 4),
)
def test_aggregate_itemsets_gives_brute_force_customer_counts_and_design_effects(
    baskets, data, mine_by, core_count
):
    customers = data.draw(st.lists(CUSTOMER_IDS, min_size=len(baskets), max_size=len(baskets)))
    assume(any(customers))
    dataset = build_local_baskets(baskets, core_count, _customer=pa.array(customers, pa.int64()))
    _, rules = mine_locally(dataset, SearchCriteria(mine_by=mine_by))

    for rule in rules:
        itemset = rule["antecedent"] + rule["consequent"]
        assert rule["n_customers"] == len(
            reference.count_baskets_per_customer(baskets, customers, itemset)
        )
        items_by_column = {
            "_effect_both": itemset,
            "_effect_antecedent": rule["antecedent"],
            "_effect_consequent": rule["consequent"],
        }
        for column, items in items_by_column.items():
            assert rule[column] == pytest.approx(
                reference.compute_design_effect(baskets, customers, items)
            )
