"""Tests of joining lines into baskets. A run is a basket id and a string of one-letter items."""

from collections import defaultdict

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cobought._execution.arrow import build_list_array
from cobought._execution.caching import CacheScope
from cobought._execution.local_dataset import LocalBlockDataset
from cobought.exceptions import RetryableError
from cobought.preprocessing import basket_assembly
from cobought.preprocessing.basket_assembly import assemble_baskets
from cobought.preprocessing.basket_block import ITEMS_COLUMN
from cobought.preprocessing.long_layout import pack_long_rows

SCHEMA = pa.schema({"id": pa.int64(), ITEMS_COLUMN: pa.string()})
RUNS = st.tuples(st.none() | st.integers(0, 12), st.text("abcd", min_size=1, max_size=4))
RUNS_BY_BLOCK = st.lists(st.lists(RUNS, min_size=1), min_size=1, max_size=4)


def pack_runs(runs):
    lines = [{"id": basket_id, ITEMS_COLUMN: item} for basket_id, items in runs for item in items]
    return pack_long_rows(pa.Table.from_pylist(lines, SCHEMA), ["id"])


def assemble_runs(runs_by_block, core_count=2):
    parts = LocalBlockDataset([[pack_runs(runs)] for runs in runs_by_block], core_count)
    return assemble_baskets(parts, ["id"], CacheScope()).collect()


def assemble_after_recomputation(runs_by_block):
    """Assemble a fixed partition, whose cache is then lost and recomputed as `runs_by_block`."""
    original_blocks = [pack_runs([(1, "abc"), (2, "ab")]), pack_runs([(3, "abc")])]
    baskets = assemble_baskets(LocalBlockDataset([original_blocks]), ["id"], CacheScope())
    *recomputed_blocks, _ = basket_assembly._hash_keys(map(pack_runs, runs_by_block), ["id"])
    baskets.partitions[0][:] = recomputed_blocks
    return baskets.collect()


def list_baskets(blocks):
    baskets = []
    for block in blocks:
        basket_ids = block.attributes["id"].to_pylist()
        item_lists = build_list_array(block.item_codes, block.items).to_pylist()
        baskets += zip(basket_ids, map(sorted, item_lists), strict=True)
    return sorted(baskets)


@pytest.mark.parametrize("max_fragmented_baskets", [0, 4, 100])
@given(RUNS_BY_BLOCK, st.integers(1, 3))
def test_assemble_baskets_matches_grouping_by_dictionary(
    max_fragmented_baskets, runs_by_block, core_count
):
    items_by_id = defaultdict(list)
    for runs in runs_by_block:
        for basket_id, items in runs:
            items_by_id[basket_id] += items
    null_id_line_count = len(items_by_id.pop(None, []))
    expected = sorted((basket_id, sorted(items)) for basket_id, items in items_by_id.items())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(basket_assembly, "MAX_FRAGMENTED_BASKETS", max_fragmented_baskets)
        blocks = assemble_runs(runs_by_block, core_count)

    assert list_baskets(blocks) == expected
    assert sum(block.dropped_counts.null_id_lines for block in blocks) == null_id_line_count


def test_assemble_baskets_shuffles_only_fragmented_baskets(monkeypatch):
    shuffled_ids = []
    merge_parts = basket_assembly.merge_parts

    def record_parts(parts, key_columns):
        shuffled_ids.extend(parts.attributes["id"].to_pylist())
        return merge_parts(parts, key_columns)

    monkeypatch.setattr(basket_assembly, "merge_parts", record_parts)
    assemble_runs([[(9, "ab"), (2, "ab"), (3, "ab")], [(3, "cd"), (7, "ab"), (2, "cd"), (5, "ab")]])
    assert sorted(shuffled_ids) == [2, 2, 3, 3]


def test_assemble_baskets_joins_lines_recomputed_in_another_order():
    blocks = assemble_after_recomputation(
        [[(1, "a"), (3, "c"), (1, "b")], [(3, "ab"), (2, "ab"), (1, "c")]]
    )
    assert list_baskets(blocks) == [(1, list("abc")), (2, list("ab")), (3, list("abc"))]


def test_assemble_baskets_raises_when_recomputed_lines_differ():
    with pytest.raises(RetryableError, match="rows changed"):
        assemble_after_recomputation([[(1, "ab"), (2, "ab")], [(3, "abc")]])
