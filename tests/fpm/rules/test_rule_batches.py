"""The itemsets and the contingency cells of a batch of rules."""

import numpy as np

from cobought._execution.caching import CacheScope
from cobought._execution.local_dataset import LocalBlockDataset
from cobought.fpm.rules.recounting import recount_rules
from support.baskets import build_local_baskets, parse_baskets
from support.rule_tables import build_rule_table

# Of 15 baskets, 10 have a, 7 have b, 12 have c, 5 have ab, 8 have ac, 6 have bc and 4 have abc.
BASKETS = parse_baskets("abc*4, ab, ac*4, bc*2, a, c*2, d")
RULES = [(["a", "b"], ["c"]), (["a"], ["c"])]


def recount_one_batch(rules, baskets):
    """Return the batch, and its count vector."""
    rule_blocks = LocalBlockDataset([[build_rule_table(rules)]])
    recounted = recount_rules(rule_blocks, build_local_baskets(baskets), [], [], CacheScope())
    [(batch, aggregates)] = recounted.batches.collect()
    return batch, recounted.strata.compute_pooled_counts(batch, aggregates)


def list_tables(cells, count_vector):
    counts = cells.to_counts(count_vector)
    columns = [counts.total, counts.antecedent, counts.consequent, counts.both]
    return np.column_stack(columns).tolist()


def test_rule_cells_index_the_table_of_each_rule():
    batch, count_vector = recount_one_batch(RULES, BASKETS)
    assert list_tables(batch.rule_cells, count_vector) == [[15, 5, 12, 4], [15, 10, 12, 8]]


def test_generalization_cells_index_one_table_per_antecedent_item():
    batch, count_vector = recount_one_batch(RULES, BASKETS)
    assert batch.generalization_offsets.tolist() == [0, 2, 3]
    assert list_tables(batch.generalization_cells, count_vector) == [
        [10, 5, 8, 4],  # b against c, among the baskets with a
        [7, 5, 6, 4],  # a against c, among the baskets with b
        [15, 10, 12, 8],  # a against c, among all baskets
    ]


def test_all_cells_index_the_rules_and_then_the_generalizations():
    batch, count_vector = recount_one_batch(RULES, BASKETS)
    assert batch.all_cells.to_counts(count_vector).total.tolist() == [15, 15, 10, 7, 15]


def test_build_rule_batches_lists_a_linear_number_of_itemsets_per_rule():
    baskets = [[f"{rule} {index}" for index in range(24)] for rule in range(1000)]
    rules = [(items[1:], items[:1]) for items in baskets]
    batch, _ = recount_one_batch(rules, baskets)
    # The itemset and both sides; the itemset and the antecedent without each antecedent item.
    assert batch.itemsets.row_count == 1000 * (3 + 2 * 23)
