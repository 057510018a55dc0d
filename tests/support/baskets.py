"""Build small sets of baskets, and mine them without Spark."""

import re
from functools import partial

import pyarrow as pa
from hypothesis import strategies as st

from cobought._execution.caching import CacheScope
from cobought._execution.local_dataset import LocalBlockDataset
from cobought.fpm.rules.counting import aggregate_itemsets
from cobought.fpm.rules.tables import build_rule_tables
from cobought.fpm.search.itemset_tables import build_itemset_tables
from cobought.fpm.search.numba_engine import find_itemsets
from cobought.fpm.search.search_space import build_search_space
from cobought.preprocessing.basket_block import ITEMS_COLUMN, pack_list_rows
from cobought.preprocessing.cleaning import ItemCleaner
from cobought.preprocessing.dataset_statistics import compute_dataset_statistics
from cobought.stats.columns import SCORED_COLUMNS
from support.results import (
    collect_rows,
)

basket_lists = st.lists(st.lists(st.sampled_from("abcdef"), max_size=7), min_size=1, max_size=25)


def parse_baskets(text):
    """Convert "ab*2, c" to [["a", "b"], ["a", "b"], ["c"]]."""
    entries = re.findall(r"(\w+)(?:\*(\d+))?", text)
    return [list(items) for items, repeat_count in entries for _ in range(int(repeat_count or 1))]


def create_basket_frame(spark, baskets, item_type="string"):
    baskets = parse_baskets(baskets) if isinstance(baskets, str) else baskets
    return spark.createDataFrame([(basket,) for basket in baskets], f"items array<{item_type}>")


def build_local_baskets(baskets, cores=1, segment_by=(), **columns):
    """Pack baskets without Spark, in two partitions."""
    table = pa.table({ITEMS_COLUMN: pa.array(baskets, pa.list_(pa.string())), **columns})
    halves = [
        [pack_list_rows(half)] for half in (table[: len(table) // 2], table[len(table) // 2 :])
    ]
    return compute_dataset_statistics(
        LocalBlockDataset(halves, cores).map(ItemCleaner()), segment_by, "the test", CacheScope()
    )


def mine_locally(baskets, criteria, *, prune=True):
    """Run the mining stages on local blocks. Return the rows of itemsets and of unscored rules."""
    space = build_search_space(baskets, criteria, has_variable_basket_size=True, prune=prune)
    itemsets = find_itemsets(baskets, space, CacheScope())
    aggregated = aggregate_itemsets(
        itemsets.batches, itemsets.indexed_itemset_count, baskets, space.vocabulary
    )
    tables = (
        build_itemset_tables(itemsets, SCORED_COLUMNS),
        aggregated.map(partial(build_rule_tables, space=space, include_test_evidence=True)),
    )
    return [[row for table in blocks.collect() for row in collect_rows(table)] for blocks in tables]
