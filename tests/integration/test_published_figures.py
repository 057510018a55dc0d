"""Published figures. Groceries: Hahsler, Hornik and Reutterer 2006, as mined by R's arules."""

import csv
from collections import Counter

import pandas as pd
import pyarrow.parquet as pq
import pytest

import cobought
from support.baskets import create_basket_frame
from support.results import get_rule_counts

ARULES_THRESHOLDS = {"min_support": 0.001, "max_length": 0}


@pytest.fixture(scope="module")
def baskets(public_data):
    with open(public_data / "groceries_baskets.csv") as file:
        return list(csv.reader(file))


@pytest.fixture(scope="module")
def groceries(spark, baskets):
    return create_basket_frame(spark, baskets).coalesce(2)


@pytest.mark.parametrize("engine", ["numba", pytest.param("mllib", marks=pytest.mark.jvm)])
def test_mine_reproduces_arules_rule_counts_and_lift(groceries, engine):
    result = cobought.mine(groceries, min_confidence=0.5, engine=engine, **ARULES_THRESHOLDS)
    rules = result.rules.selectExpr("size(antecedent) + 1 as length", "lift").toPandas()
    assert Counter(rules.length) == {2: 11, 3: 1461, 4: 3211, 5: 939, 6: 46}
    assert rules.lift.max() == pytest.approx(18.99565, abs=5e-6)
    assert result.itemsets.count() == 13_492


def test_mine_reproduces_redundant_closed_and_maximal_counts(groceries):
    closed = cobought.mine(groceries, min_confidence=0.8, itemsets="closed", **ARULES_THRESHOLDS)
    maximal = cobought.mine(
        groceries, min_confidence=0.8, itemsets="maximal", drop_redundant=True, **ARULES_THRESHOLDS
    )
    assert (closed.itemsets.count(), closed.rules.count()) == (13_464, 410)
    assert (maximal.itemsets.count(), maximal.rules.count()) == (7794, 410 - 18)


@pytest.mark.parametrize(("levels", "rule_count"), [("level2", 243), ("item,level2", 838)])
def test_levels_reproduce_arules_rule_counts(cli, public_data, levels, rule_count):
    files = f"--input {public_data}/groceries_baskets.csv --item-table {public_data}/groceries_taxonomy.csv"
    cli(
        f"mine {files} --layout ragged --levels {levels} --min-support 0.005 --min-confidence 0.8 --max-length 0 --output @out"
    )
    assert len(pq.read_table("out/rules")) == rule_count


@pytest.mark.exhaustive
def test_all_layouts_give_same_rules(cli, baskets):
    lines = pd.Series(baskets, name="item").explode().rename_axis("id").reset_index()
    lines.sample(frac=1, random_state=0).to_csv("long.csv", index=False)
    pd.DataFrame({"items": map("|".join, baskets)}).to_csv("list.csv")
    pd.DataFrame(baskets).to_csv("ragged.csv", header=False, index=False)
    pd.crosstab(lines.id, lines.item).to_csv("wide.csv")
    flags = {
        "long": "--basket-col id --item-col item",
        "list": "--items-col items --item-separator |",
        "ragged": "",
        "wide": "--ignore-cols id",
    }
    for layout, layout_flags in flags.items():
        cli(
            f"mine --input @{layout}.csv --layout {layout} {layout_flags} --min-support 0.001 --min-confidence 0.5 --max-length 0 --output @out --run {layout}"
        )
    rules_by_layout = [
        get_rule_counts(pq.read_table(f"out/rules/run={layout}")) for layout in flags
    ]
    assert len(rules_by_layout[0]) == 5668
    assert all(rules == rules_by_layout[0] for rules in rules_by_layout)
