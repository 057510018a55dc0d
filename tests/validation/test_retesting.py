"""`retest_rules` on local blocks, against brute force and worked examples."""

from math import log

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cobought._execution.caching import CacheScope
from cobought._execution.local_dataset import LocalBlockDataset
from cobought.fpm.rules import recounting
from cobought.validation.retesting import retest_rules
from support import reference_implementation as reference
from support.baskets import basket_lists, build_local_baskets, parse_baskets
from support.results import COUNT_COLUMNS
from support.rule_strategies import RULE_LISTS
from support.rule_tables import build_rule_table

A_TO_B = (["a"], ["b"])
C_TO_D = (["c"], ["d"])


def retest_locally(rules, baskets, *, segment_by=(), control_for=(), alpha=0.05):
    """Return one row per row of the table `rules`, in the same order."""
    rule_blocks = LocalBlockDataset([[rules]], core_count=2)
    retested = retest_rules(rule_blocks, baskets, segment_by, control_for, alpha, CacheScope())
    return pa.concat_tables(retested.tables.collect()).sort_by("rule_id").to_pylist()


@given(RULE_LISTS, basket_lists, st.sampled_from([[], ["week"]]))
def test_retest_rules_counts_and_p_values_equal_brute_force(rules, baskets, control_for):
    weeks = np.arange(len(baskets)) % 3
    dataset = build_local_baskets(baskets, 2, control_for, week=weeks)
    rows = retest_locally(build_rule_table(rules), dataset, control_for=control_for)

    for (antecedent, consequent), row in zip(rules, rows, strict=True):
        itemsets = ([], antecedent, consequent, antecedent + consequent)
        expected_counts = [reference.count_baskets(baskets, itemset) for itemset in itemsets]
        expected_p = reference.compute_productivity_p_value(baskets, antecedent, consequent)
        assert [row[name] for name in COUNT_COLUMNS] == expected_counts
        assert row["log_p"] == pytest.approx(log(expected_p), abs=1e-6)


def retest_in_stores(rule_stores):
    """Retest a -> b in each of `rule_stores`, on baskets of the store "x" and the null store."""
    baskets = build_local_baskets(
        parse_baskets("ab*3, a, ab"), 2, ["store"], store=["x", "x", "x", None, None]
    )
    rules = build_rule_table([A_TO_B] * len(rule_stores)).append_column("store", [rule_stores])
    return retest_locally(rules, baskets, segment_by=["store"])


def test_retest_rules_counts_each_rule_in_its_segment():
    rows = retest_in_stores(["x", None])
    assert [(row["n"], row["n_both"]) for row in rows] == [(3, 3), (2, 1)]


def test_retest_rules_keeps_a_rule_whose_segment_has_no_baskets():
    _, _, row = retest_in_stores(["x", None, "closed"])
    assert [row[name] for name in COUNT_COLUMNS] == [0, 0, 0, 0]
    assert row["confirmed"] is False


@pytest.mark.parametrize("max_rules_per_batch", [1, 1000])
def test_retest_rules_applies_holm_correction_across_batches(monkeypatch, max_rules_per_batch):
    monkeypatch.setattr(recounting, "_MAX_RULES_PER_BATCH", max_rules_per_batch)
    baskets = build_local_baskets(parse_baskets("ab*6, cd*3, e*11"))
    rows = retest_locally(build_rule_table([A_TO_B, C_TO_D]), baskets, alpha=0.0005)

    # Fisher's p-values are 1 / C(20, 6) and 1 / C(20, 3). The smaller one is doubled.
    assert [row["p_adjusted"] for row in rows] == pytest.approx([2 / 38_760, 1 / 1140])
    assert [row["confirmed"] for row in rows] == [True, False]
