"""Convert output tables to dictionaries that tests can compare."""

import pyarrow as pa

COUNT_COLUMNS = ("n", "n_antecedent", "n_consequent", "n_both")


def collect_rows(table):
    if isinstance(table, pa.Table):
        return table.to_pylist()
    return [row.asDict() for row in table.collect()]


def index_by_sides(rules):
    rules = rules if isinstance(rules, list) else collect_rows(rules)
    index = {(tuple(rule["antecedent"]), tuple(rule["consequent"])): rule for rule in rules}
    assert len(index) == len(rules)
    return index


def get_rule_counts(rules):
    return {
        sides: tuple(rule[name] for name in COUNT_COLUMNS)
        for sides, rule in index_by_sides(rules).items()
    }


def get_itemset_counts(itemsets):
    itemsets = itemsets if isinstance(itemsets, list) else collect_rows(itemsets)
    index = {tuple(row["items"]): row["count"] for row in itemsets}
    assert len(index) == len(itemsets)
    return index
