from itertools import permutations

import numpy as np

from cobought._execution.block_dataset import KeyedBlock
from cobought._execution.serialization import (
    deserialize_blocks,
    deserialize_by_key,
    serialize_blocks,
)


def test_serialize_blocks_ignores_object_identity():
    """It fails if a Python version stops honouring `Pickler.fast`."""
    shared_list = [1, 2]
    aliased_row, copied_row = serialize_blocks([(shared_list, shared_list), ([1, 2], [1, 2])])
    assert aliased_row.equals(copied_row)


def test_deserialize_blocks_makes_read_only_arrays_writable():
    array = np.arange(3)
    array.flags.writeable = False
    (restored_array,) = deserialize_blocks(serialize_blocks([array]))
    assert restored_array.flags.writeable


def test_deserialize_by_key_ignores_arrival_order():
    blocks = [KeyedBlock(7, "a"), KeyedBlock(2, "b"), KeyedBlock(7, "c"), KeyedBlock(7, "d")]
    for batches in permutations(serialize_blocks(blocks)):
        assert [list(group) for group in deserialize_by_key(batches)] == [["b"], ["d", "c", "a"]]
