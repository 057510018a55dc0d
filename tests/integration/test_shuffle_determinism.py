"""Tests that a recomputed task writes the same bytes, which Spark's shuffle checksums require."""

import pyarrow as pa

from cobought._execution.block_dataset import KeyedBlock
from cobought._execution.serialization import deserialize_by_key, serialize_blocks
from cobought.preprocessing.basket_assembly import join_parts
from cobought.preprocessing.basket_block import ITEMS_COLUMN
from cobought.preprocessing.long_layout import pack_long_rows
from support import all_jobs

KEY_COLUMNS = ["receipt"]
LINES_PER_BLOCK = 50
SHUFFLE_KEY = 0


def serialize_map_output(lines):
    """Pack `lines` into blocks for one reduce task, and return their serialized batches."""
    keyed_blocks = []
    for offset in range(0, len(lines), LINES_PER_BLOCK):
        block = pack_long_rows(lines.slice(offset, LINES_PER_BLOCK), KEY_COLUMNS)
        keyed_blocks.append(KeyedBlock(SHUFFLE_KEY, block))
    return list(serialize_blocks(keyed_blocks))


def run_reduce_task(batches):
    """Join the parts of each basket, and return the serialized output for each shuffle key."""
    return [
        list(serialize_blocks(join_parts(blocks, KEY_COLUMNS)))
        for blocks in deserialize_by_key(batches)
    ]


def test_join_parts_serializes_to_same_bytes_for_any_arrival_order():
    shuffled_sales = all_jobs.build_sales().sample(frac=1, random_state=0)
    lines = pa.Table.from_pandas(shuffled_sales, preserve_index=False)
    lines = lines.select(["receipt", "sku"]).rename_columns(["receipt", ITEMS_COLUMN])
    batches = serialize_map_output(lines)
    assert run_reduce_task(batches) == run_reduce_task(batches[::-1])
