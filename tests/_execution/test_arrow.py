"""The column functions, against naive versions on Python lists and worked examples."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cobought._execution import arrow
from cobought._kernels.ragged import RaggedArray

pytestmark = pytest.mark.core

limit_examples = settings(max_examples=30)
nullable_texts = st.sampled_from([None, "", "a", "b"])
row_lists = st.lists(st.tuples(nullable_texts, st.sampled_from([None, -1, 0, 7])), max_size=12)


def build_table(rows):
    """The table has two chunks, and a dot in a column name."""
    table = pa.table(
        {
            "store.name": pa.array([text for text, _ in rows], pa.string()),
            "week": pa.array([number for _, number in rows], pa.int64()),
        }
    )
    middle = len(rows) // 2
    return pa.concat_tables([table.slice(0, middle), table.slice(middle)])


def to_tuples(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def remove_duplicates(values):
    return list(dict.fromkeys(values))


def find_naively(values, candidates):
    return [candidates.index(value) if value in candidates else -1 for value in values]


def test_to_int_array_fills_nulls_across_chunks():
    column = pa.chunked_array([[1, None], [3]])
    assert arrow.to_int_array(column, null_value=9).tolist() == [1, 9, 3]


def test_to_int_array_is_writable():
    assert arrow.to_int_array(pa.array([1, 2])).flags.writeable


@limit_examples
@given(st.lists(nullable_texts, max_size=12))
def test_dictionary_encode_masks_nulls_by_default(texts):
    codes, dictionary = arrow.dictionary_encode(pa.array(texts, pa.string()))
    expected_dictionary = remove_duplicates(text for text in texts if text is not None)
    assert dictionary.to_pylist() == expected_dictionary
    assert codes.tolist() == find_naively(texts, expected_dictionary)


@pytest.mark.parametrize("dictionary", [[30, 10], ["30", "10"]])
def test_find_indices_matches_values_of_same_or_different_type(dictionary):
    indices = arrow.find_indices(pa.array([10, 20, None, 30]), pa.array(dictionary))
    assert indices.tolist() == [1, -1, -1, 0]


@limit_examples
@given(row_lists)
def test_assign_group_ids_numbers_rows_by_first_occurrence(rows):
    group_ids, first_row_indices = arrow.assign_group_ids(build_table(rows).columns, len(rows))
    distinct_rows = remove_duplicates(rows)
    assert group_ids.tolist() == find_naively(rows, distinct_rows)
    assert first_row_indices.tolist() == find_naively(distinct_rows, rows)


def test_assign_group_ids_forms_one_group_without_columns():
    group_ids, first_row_indices = arrow.assign_group_ids([], row_count=3)
    assert group_ids.tolist() == [0, 0, 0]
    assert first_row_indices.tolist() == [0]


@limit_examples
@given(row_lists)
def test_get_distinct_rows_sorts_with_nulls_last(rows):
    expected = sorted(set(rows), key=lambda row: [(value is None, value) for value in row])
    assert to_tuples(arrow.get_distinct_rows(build_table(rows))) == expected


@limit_examples
@given(row_lists, row_lists.map(remove_duplicates))
def test_find_rows_equals_linear_search(rows, distinct_rows):
    indices = arrow.find_rows(build_table(rows), build_table(distinct_rows), len(rows))
    assert indices.tolist() == find_naively(rows, distinct_rows)


def test_find_rows_compares_different_types_as_text():
    indices = arrow.find_rows(pa.table({"week": [2, 3]}), pa.table({"week": ["1", "2"]}), 2)
    assert indices.tolist() == [1, -1]


@limit_examples
@given(row_lists, st.integers(1, 3))
def test_sum_last_column_equals_counter(rows, table_count):
    table = build_table(rows).append_column("count", [np.arange(len(rows))])
    expected = Counter()
    for count, row in enumerate(rows):
        expected[row] += count * table_count
    sums = arrow.sum_last_column([table] * table_count)
    assert to_tuples(sums) == [(*row, total) for row, total in expected.items()]


def test_build_list_array_decodes_each_row():
    codes = RaggedArray(offsets=np.array([0, 2, 2, 3]), values=np.array([1, 0, 1], np.int32))
    lists = arrow.build_list_array(codes, pa.array(["jam", "tea"]))
    assert lists.to_pylist() == [["tea", "jam"], [], ["tea"]]


def test_flatten_lists_treats_null_as_empty_in_sliced_column():
    lengths, values = arrow.flatten_lists(pa.array([[9], [1, 2], None, [], [3]]).slice(1))
    assert lengths.tolist() == [2, 0, 0, 1]
    assert values.to_pylist() == [1, 2, 3]


def test_join_item_names_joins_each_list():
    names = arrow.join_item_names(np.array([2, 0, 1]), pa.array(["tea", "jam", "milk"]))
    assert names.to_pylist() == ["tea + jam", "", "milk"]


def test_apply_labels_keeps_items_without_label():
    labels = pa.table({"item": ["2", "1"], "label": [None, "tea"]})
    assert arrow.apply_labels(pa.array(["1", "2", "3"]), labels).to_pylist() == ["tea", "2", "3"]


def test_to_nullable_floats_replaces_only_nan():
    values = arrow.to_nullable_floats(np.array([0.5, np.nan, np.inf]))
    assert values.to_pylist() == [0.5, None, np.inf]


@pytest.mark.parametrize(
    ("data_type", "expected_type"),
    [
        (pa.int16(), pa.int16()),
        (pa.large_binary(), pa.binary()),
        (pa.dictionary(pa.int8(), pa.large_string()), pa.string()),
        (pa.large_list(pa.large_string()), pa.list_(pa.string())),
        (pa.list_(pa.int32(), 2), pa.list_(pa.int32())),
        (pa.struct({"sku": pa.large_string()}), pa.struct({"sku": pa.string()})),
    ],
)
def test_to_plain_type_converts_nested_types(data_type, expected_type):
    assert arrow.to_plain_type(data_type) == expected_type


def test_with_plain_types_renames_and_casts():
    batch = pa.record_batch([pa.array(["tea"], pa.large_string())], names=["c0"])
    assert arrow.with_plain_types(batch, ["sku"]).equals(pa.table({"sku": ["tea"]}))


def test_coalesce_tables_concatenates_up_to_target_bytes():
    tables = [pa.table({"id": np.array([index])}) for index in range(5)]
    coalesced = arrow.coalesce_tables(tables, target_bytes=2 * tables[0].nbytes)
    assert [table["id"].to_pylist() for table in coalesced] == [[0, 1], [2, 3], [4]]


@limit_examples
@given(row_lists)
def test_hash_rows_does_not_depend_on_other_rows(rows):
    expected = [arrow.hash_rows(build_table([row])).item() for row in rows]
    assert arrow.hash_rows(build_table(rows)).tolist() == expected


def test_hash_rows_spreads_distinct_rows_over_hash_range():
    rows = [(str(store), week) for store in range(40) for week in range(50)]
    hashes = arrow.hash_rows(build_table(rows))
    quartile_counts, _ = np.histogram(hashes, bins=4, range=(0, arrow.HASH_RANGE))
    assert len(set(hashes)) == quartile_counts.sum() == 2000
    assert quartile_counts.tolist() == pytest.approx([500] * 4, abs=80)
