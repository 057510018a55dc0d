"""Tests of the itemsets and rules that `mine` finds: engines, thresholds, segments and limits."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.sql import functions as F

import cobought
from support import reference_implementation as reference
from support.baskets import basket_lists, create_basket_frame
from support.mining import ENGINES, NO_THRESHOLDS, mine_baskets, mine_segments, parse_rules
from support.results import collect_rows, get_itemset_counts, get_rule_counts, index_by_sides

TWO_BASKETS_OF_30_ITEMS = [[str(item) for item in range(30)]] * 2


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    return request.param


def select_store_rows(table_rows, store):
    return [row for row in table_rows if row["store"] == store]


def collect_sorted_tables(frame, **options):
    result = cobought.mine(frame, **options)
    tables = {
        "itemsets": sorted(collect_rows(result.itemsets), key=str),
        "rules": sorted(collect_rows(result.rules), key=str),
    }
    result.unpersist()
    return tables


def build_baskets_with_long_basket(item_count):
    """Return one basket of all items and one basket per item, so that each item occurs twice."""
    single_item_baskets = [[item] for item in range(item_count)]
    return [list(range(item_count)), *single_item_baskets]


@pytest.mark.core
@pytest.mark.jvm
@settings(max_examples=5)
@given(
    baskets_by_store=st.lists(basket_lists, min_size=3, max_size=3),
    min_count=st.integers(1, 2),
    max_length=st.sampled_from([0, 3]),
)
def test_mine_matches_reference_with_both_engines(spark, baskets_by_store, min_count, max_length):
    min_confidence = 0.4
    data = [(store, basket) for store, baskets in enumerate(baskets_by_store) for basket in baskets]
    frame = spark.createDataFrame(data, "store int, items array<string>")
    options = {
        "min_count": min_count,
        "max_length": max_length,
        "min_confidence": min_confidence,
        "segment_by": "store",
    }

    numba_tables = collect_sorted_tables(frame, engine="numba", **options)
    mllib_tables = collect_sorted_tables(frame, engine="mllib", **options)

    assert numba_tables == mllib_tables
    for store, baskets in enumerate(baskets_by_store):
        expected_itemsets = reference.find_itemsets(baskets, min_count, max_length)
        expected_rules = reference.generate_rules(baskets, expected_itemsets, min_confidence)
        assert (
            get_itemset_counts(select_store_rows(numba_tables["itemsets"], store))
            == expected_itemsets
        )
        assert get_rule_counts(select_store_rows(numba_tables["rules"], store)) == expected_rules


def test_mine_keeps_rules_exactly_at_thresholds(spark, engine):
    # a -> b has support 7/100 and confidence 7/10. In floating point, 0.07 * 100 exceeds 7.
    baskets = "ab*7, a*3, b*2, c*88"
    result = mine_baskets(spark, baskets, min_support=0.07, min_confidence=0.7, engine=engine)
    assert set(index_by_sides(result.rules)) == parse_rules("a->b", "b->a")


@pytest.mark.parametrize(
    ("thresholds", "expected_items"),
    [({}, "cz"), ({"min_count": 9}, "bcz"), ({"min_support": 0.002}, "abcz")],
    ids=["defaults", "min_count", "min_support"],
)
def test_mine_applies_default_thresholds_only_when_none_is_set(spark, thresholds, expected_items):
    result = cobought.mine(create_basket_frame(spark, "a*4, b*9, c*10, z*1977"), **thresholds)
    assert set(get_itemset_counts(result.itemsets)) == {(item,) for item in expected_items}


@pytest.mark.core
def test_mine_by_finds_rare_pair_at_default_min_count(spark):
    # All of xy, pq and ab are rare. pq occurs fewer than 5 times, and ab has a cosine of 0.01.
    frame = create_basket_frame(spark, "xy*5, pq*4, ab*20, a*2000, b*2000")
    result = cobought.mine(frame, mine_by="cosine=0.5")
    expected_counts = reference.RuleCounts(n=4029, n_antecedent=5, n_consequent=5, n_both=5)
    assert get_rule_counts(result.rules) == dict.fromkeys(
        parse_rules("x->y", "y->x"), expected_counts
    )


@pytest.fixture(scope="module")
def empty_result(spark, engine):
    return mine_baskets(spark, "a, b, c", min_support=0.5, engine=engine)


@pytest.mark.core
def test_mine_keeps_table_schemas_when_nothing_is_frequent(spark, engine, empty_result):
    nonempty_result = mine_baskets(spark, "ab", engine=engine)
    assert empty_result.rules.dtypes == nonempty_result.rules.dtypes
    assert empty_result.itemsets.dtypes == nonempty_result.itemsets.dtypes


@pytest.mark.core
def test_mine_suggests_lower_thresholds_when_nothing_is_frequent(empty_result):
    summary = empty_result.summary()
    assert "0 itemsets; 0 rules found" in summary
    assert "Lower min_support" in summary


def test_mine_gives_same_rules_and_ids_for_any_partitioning(spark):
    frame = create_basket_frame(spark, "ba, ab")
    single_partition_rules = index_by_sides(
        cobought.mine(frame.repartition(1), **NO_THRESHOLDS).rules
    )
    multi_partition_rules = index_by_sides(
        cobought.mine(frame.repartition(7), **NO_THRESHOLDS).rules
    )
    assert single_partition_rules == multi_partition_rules
    assert len({rule["rule_id"] for rule in single_partition_rules.values()}) == 2


@pytest.mark.core
@pytest.mark.parametrize(
    ("item_type", "sorted_items"),
    [
        ("bigint", [9, 2**62 + 1]),
        ("binary", [b"\x00", b"\xff"]),
        ("date", [datetime.date(1999, 1, 1), datetime.date(2027, 1, 1)]),
        ("decimal(4,2)", [Decimal("1.10"), Decimal("10.00")]),
        ("string", [" a", "a "]),
    ],
)
def test_mine_preserves_item_values_and_drops_nulls(spark, item_type, sorted_items):
    baskets = [sorted_items[::-1], [*sorted_items, None], [], None]
    result = cobought.mine(create_basket_frame(spark, baskets, item_type), **NO_THRESHOLDS)
    assert result.itemsets.where("length = 2").first()["items"] == sorted_items
    assert result.record.n_baskets == 3
    assert result.record.dropped == {"null list": 1, "null item": 1}


@pytest.fixture(scope="module")
def hierarchy_result(spark, engine):
    """A result at three levels. Item c has no department, and u is not in the item table."""
    item_table = pd.DataFrame({"item": list("abc"), "group": list("XXY"), "dept": ["X", "X", None]})
    return mine_baskets(
        spark, "abc, a, u", item_table=item_table, levels="item,group,dept", engine=engine
    )


def test_mine_counts_levels_without_joining_items_to_their_ancestors(hierarchy_result):
    counts = get_itemset_counts(hierarchy_result.itemsets)
    expected_counts = {
        ("group=X",): 2,
        ("dept=X",): 2,
        ("group=Y",): 1,
        ("group=X", "group=Y"): 1,
        ("u",): 1,
    }
    itemsets_with_ancestor = {("a", "group=X"), ("a", "dept=X"), ("dept=X", "group=X")}
    assert {itemset: counts[itemset] for itemset in expected_counts} == expected_counts
    assert itemsets_with_ancestor.isdisjoint(counts)


def test_mine_warns_of_items_missing_from_item_table(hierarchy_result):
    assert "1 items, on 1 lines, are not in the item table" in hierarchy_result.record.remarks[-1]


@pytest.fixture(scope="module")
def segmented_result(spark):
    baskets_by_store = {
        "007": "ab*5",
        "7": "ab*6",
        None: "ab*7",
        "": "ab*8",
        # With a minimum count of 1, this one basket would have 2^25 - 1 frequent itemsets.
        "kiosk": "abcdefghijklmnopqrstuvwxy",
    }
    return mine_segments(spark, baskets_by_store, min_support=0.5, top_k=1)


def test_mine_preserves_segment_values(segmented_result):
    basket_counts = {rule["store"]: rule["n"] for rule in collect_rows(segmented_result.rules)}
    assert basket_counts == {"007": 5, "7": 6, None: 7, "": 8}


def test_mine_warns_of_segments_without_frequent_items(segmented_result):
    assert "too small to mine, with no frequent item: kiosk" in segmented_result.summary()


def test_mine_matches_reference_with_5000_segments(spark):
    store_count = 5000
    basket_count = 50_000
    sampled_stores = list(range(0, store_count, 250))
    items = np.random.default_rng(1).integers(5, size=(basket_count, 3))
    data = pd.DataFrame({"store": np.arange(basket_count) % store_count, "items": items.tolist()})

    result = cobought.mine(data, segment_by="store", min_count=3, min_confidence=0.5)

    sampled_rules = collect_rows(result.rules.where(F.col("store").isin(sampled_stores)))
    for store in sampled_stores:
        baskets = data.loc[data["store"] == store, "items"].tolist()
        expected_rules = reference.generate_rules(baskets, reference.find_itemsets(baskets, 3), 0.5)
        assert get_rule_counts(select_store_rows(sampled_rules, store)) == expected_rules


def test_mine_stops_search_at_max_length(spark):
    # An unlimited search would have to enumerate 2^30 - 1 itemsets.
    result = mine_baskets(spark, TWO_BASKETS_OF_30_ITEMS, min_count=2, max_length=3)
    assert result.itemsets.count() == 30 + 435 + 4060  # C(30, 1) + C(30, 2) + C(30, 3)
    assert "limit of 3 items was reached" in result.record.remarks[0]


def test_mine_raises_when_long_itemset_implies_max_itemsets_exceeded(spark, engine):
    with pytest.raises(cobought.CoboughtError, match=r"exceed max_itemsets.*max_length"):
        mine_baskets(spark, TWO_BASKETS_OF_30_ITEMS, min_count=2, engine=engine)


def test_mine_raises_when_max_itemsets_exceeded(spark, engine):
    # Each basket has 7 itemsets, which is 21 in total.
    with pytest.raises(cobought.CoboughtError, match=r"exceed max_itemsets \(20\)"):
        mine_baskets(spark, "abc, def, ghi", max_itemsets=20, engine=engine)


def test_mine_accepts_basket_of_1200_frequent_items(spark, engine):
    baskets = [*build_baskets_with_long_basket(1200), [0, 1]]
    result = cobought.mine(create_basket_frame(spark, baskets, "int"), min_count=2, engine=engine)
    assert set(index_by_sides(result.rules)) == {((0,), (1,)), ((1,), (0,))}


@pytest.mark.jvm
def test_mine_raises_when_basket_exceeds_item_limit(spark):
    frame = spark.range(2).select(F.sequence(F.lit(0), F.lit(50_000)).alias("items"))
    with pytest.raises(cobought.CoboughtError, match="50,001 items; the limit is 50,000"):
        cobought.mine(frame)


@pytest.mark.jvm
def test_mine_raises_when_basket_would_overflow_mllib_stack(spark):
    frame = create_basket_frame(spark, build_baskets_with_long_basket(4000), "int")
    with pytest.raises(cobought.CoboughtError, match=r"overflow MLlib's stack.*engine=.numba"):
        cobought.mine(frame, min_count=2, engine="mllib")


def is_cache_empty(spark):
    return spark._jsparkSession.sharedState().cacheManager().isEmpty()


@pytest.mark.jvm
def test_mine_leaves_nothing_cached_after_unpersist(spark):
    spark.catalog.clearCache()
    mine_baskets(spark, "ab*6", mine_by={"cosine": 0.5}).unpersist()
    assert is_cache_empty(spark)


@pytest.mark.jvm
def test_mine_leaves_nothing_cached_after_failure(spark):
    spark.catalog.clearCache()
    with pytest.raises(cobought.CoboughtError):
        mine_baskets(spark, "abcd", max_itemsets=3)
    assert is_cache_empty(spark)
