from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cobought._execution import aggregation
from cobought._execution.aggregation import KeyedCounts, merge_counts, sum_by_group
from cobought._execution.local_dataset import LocalBlockDataset

GROUP_STRIDE = 2**32

keys = st.builds(
    lambda group, member: group * GROUP_STRIDE + member,
    group=st.integers(0, 4),
    member=st.sampled_from([0, 1, GROUP_STRIDE - 1]),
)
count_dicts = st.lists(st.dictionaries(keys, st.integers(1, 100)), min_size=1, max_size=4)


def to_keyed_counts(count_by_key):
    return KeyedCounts(
        keys=np.array(list(count_by_key), np.int64),
        counts=np.array(list(count_by_key.values()), np.int64),
    )


def to_sorted_pairs(blocks):
    return sorted(pair for block in blocks for pair in zip(block.keys, block.counts, strict=True))


def sum_naively(partial_counts):
    return sorted(sum(map(Counter, partial_counts), Counter()).items())


def run_sum_by_group(partial_counts):
    partitions = [[to_keyed_counts(counts)] for counts in partial_counts]
    return sum_by_group(LocalBlockDataset(partitions, core_count=3)).collect()


@settings(max_examples=30)
@given(count_dicts, st.sampled_from([0, 1000]))
def test_merge_counts_equals_naive_sum_for_any_merge_threshold(partial_counts, threshold):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(aggregation, "MERGE_THRESHOLD_ROWS", threshold)
        blocks = list(merge_counts(map(to_keyed_counts, partial_counts)))
    assert to_sorted_pairs(blocks) == sum_naively(partial_counts)


def test_merge_counts_yields_empty_block_without_input():
    (block,) = merge_counts([])
    assert len(block.keys) == len(block.counts) == 0


@settings(max_examples=30)
@given(count_dicts)
def test_sum_by_group_equals_naive_sum(partial_counts):
    assert to_sorted_pairs(run_sum_by_group(partial_counts)) == sum_naively(partial_counts)


@settings(max_examples=30)
@given(count_dicts)
def test_sum_by_group_keeps_each_group_in_one_block(partial_counts):
    blocks = run_sum_by_group(partial_counts)
    groups = [group for block in blocks for group in set(block.keys // GROUP_STRIDE)]
    assert len(groups) == len(set(groups))
