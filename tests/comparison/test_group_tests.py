"""`run_group_tests`, on local blocks."""

from functools import partial

import pyarrow as pa
import pytest

from cobought._execution.caching import CacheScope
from cobought._execution.local_dataset import LocalBlockDataset
from cobought.comparison.group_tests import compute_inflation_factors, run_group_tests
from cobought.fpm.rules.recounting import recount_rules
from cobought.io.column_names import GROUP_COLUMN
from support.baskets import build_local_baskets, parse_baskets
from support.rule_tables import build_rule_table


def compare_locally(texts_by_region_and_group):
    """Test a -> b in the region "north", and return the rows by group."""
    records = [
        (region, group, basket)
        for (region, group), text in texts_by_region_and_group.items()
        for basket in parse_baskets(text)
    ]
    attributes = {
        "region": [region for region, _, _ in records],
        GROUP_COLUMN: [group for _, group, _ in records],
    }
    item_lists = [basket for _, _, basket in records]
    baskets = build_local_baskets(item_lists, segment_by=list(attributes), **attributes)
    rules = build_rule_table([(["a"], ["b"])]).append_column("region", pa.array(["north"]))
    recounted = recount_rules(
        LocalBlockDataset([[rules]]), baskets, ["region"], [GROUP_COLUMN], CacheScope()
    )
    run_tests = partial(
        run_group_tests,
        strata=recounted.strata,
        inflation_factors=compute_inflation_factors(baskets, 1, has_variable_basket_size=False),
        test_count=1,
        alpha=0.05,
    )
    tables = recounted.batches.map(run_tests).collect()
    return {row["group"]: row for table in tables for row in table.to_pylist()}


def test_run_group_tests_sums_the_expected_counts_of_the_other_groups():
    rows = compare_locally(
        {
            ("north", "x"): "ab*4, z*4",  # 4 observed, 4 * 4 / 8 = 2 expected
            ("north", "y"): "ab, a, b, z",  # 1 observed, 2 * 2 / 4 = 1 expected
            ("north", "z"): "ab*2, a*4, b*4, z*2",  # 2 observed, 6 * 6 / 12 = 3 expected
        }
    )
    assert rows["x"]["ratio"] == pytest.approx((4 / 2) / (3 / 4))


def test_run_group_tests_omits_a_group_without_baskets_in_the_segment():
    rows = compare_locally({("north", "x"): "ab", ("north", "y"): "a, b", ("south", "z"): "ab"})
    assert set(rows) == {"x", "y"}


def test_run_group_tests_returns_nulls_when_the_rest_lacks_the_antecedent():
    rows = compare_locally({("north", "x"): "ab*9, z", ("north", "y"): "b*9, z"})
    expected = {"rest_confidence": None, "ratio": None, "p_adjusted": 1, "differs": False}
    assert {name: rows["x"][name] for name in expected} == expected
