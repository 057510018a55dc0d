"""The same cases on both implementations of BlockDataset.

Transforms are lambdas or nested functions, because Spark's workers cannot import a test module.
"""

import numpy as np
import pytest

from cobought._execution.block_dataset import KeyedBlock, SideOutput
from cobought._execution.caching import CacheScope
from cobought._execution.cogroup import CoGroup, Tag
from cobought._execution.frames import parallelize_blocks
from cobought._execution.local_dataset import LocalBlockDataset

pytestmark = pytest.mark.core


@pytest.fixture(params=["local", "spark"])
def create_dataset(request):
    """A function that creates a dataset from a list of blocks per partition."""
    if request.param == "local":
        return LocalBlockDataset
    spark = request.getfixturevalue("spark")

    def create_spark_dataset(partitions):
        return parallelize_blocks(spark, partitions).map(
            lambda block_lists: (block for blocks in block_lists for block in blocks)
        )

    return create_spark_dataset


def test_map_applies_transforms_in_order_to_each_partition(create_dataset):
    dataset = create_dataset([[1, 2], [], [3]])
    squares = dataset.map(lambda numbers: (number**2 for number in numbers))
    partitions = squares.map(lambda numbers: [list(numbers)]).collect()
    assert sorted(partition for partition in partitions if partition) == [[1, 4], [9]]


def test_collect_returns_writable_arrays(create_dataset):
    (array,) = create_dataset([[np.arange(3)]]).collect()
    array[0] = 7
    assert array.tolist() == [7, 1, 2]


def test_union_applies_pending_transforms_only_to_their_input(create_dataset):
    uppercase = create_dataset([["a", "b"]]).map(lambda texts: map(str.upper, texts))
    union = uppercase.union(create_dataset([["c", "d"]]))
    assert sorted(union.collect()) == ["A", "B", "c", "d"]


def test_shuffle_by_key_runs_transform_once_per_key(create_dataset):
    keyed = create_dataset([[10, 21, 30], [11, 52, 20]]).map(
        lambda numbers: (KeyedBlock(number // 10, number) for number in numbers)
    )
    groups = keyed.shuffle_by_key(task_count=2).map(lambda numbers: [sorted(numbers)])
    assert sorted(groups.collect()) == [[10, 11], [20, 21], [30], [52]]


def test_shuffle_by_key_order_does_not_depend_on_task_count(create_dataset):
    keyed = create_dataset([list("cae"), list("dbf")]).map(
        lambda letters: (KeyedBlock(1, letter) for letter in letters)
    )

    def get_received_order(task_count):
        shuffled = keyed.shuffle_by_key(task_count)
        (letters,) = shuffled.map(lambda letters: [list(letters)]).collect()
        return letters

    single_task_order = get_received_order(task_count=1)
    assert sorted(single_task_order) == list("abcdef")
    assert single_task_order == get_received_order(task_count=2)


def test_shuffle_by_key_delivers_tagged_blocks_to_cogroup(create_dataset):
    names = Tag[str]("names")
    prices = Tag[int]("prices")

    def join_blocks(tagged_blocks):
        group = CoGroup(tagged_blocks)
        yield group.get_blocks(names), sorted(group.get_blocks(prices))

    keyed = create_dataset(
        [
            [KeyedBlock(0, names.wrap("tea")), KeyedBlock(1, names.wrap("jam"))],
            [KeyedBlock(0, prices.wrap(3)), KeyedBlock(0, prices.wrap(2))],
        ]
    )
    joined = keyed.shuffle_by_key(task_count=1).map(join_blocks)
    assert sorted(joined.collect()) == [(["jam"], []), (["tea"], [2, 3])]


def test_persist_separates_side_outputs_from_blocks(create_dataset):
    dataset = create_dataset([["a", SideOutput(2), "b"], [SideOutput(0)]])
    with CacheScope() as caches:
        persisted = dataset.persist(caches)
        assert sorted(persisted.blocks.collect()) == ["a", "b"]
        assert sorted(persisted.side_outputs.collect()) == [0, 2]


def test_persist_computes_each_partition_once(create_dataset, tmp_path):
    log_path = tmp_path / "calls.log"

    def log_blocks(blocks):
        for block in blocks:
            with open(log_path, "a") as log:
                log.write(block)
            yield block

    with CacheScope() as caches:
        persisted = create_dataset([["a"], ["b"]]).map(log_blocks).persist(caches)
        persisted.materialize()
        assert sorted(log_path.read_text()) == ["a", "b"]
        persisted.blocks.collect()
        assert sorted(log_path.read_text()) == ["a", "b"]
