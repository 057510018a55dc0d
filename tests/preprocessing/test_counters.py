"""Tests of the counters that travel with basket blocks."""

from cobought.preprocessing.counters import DroppedCounts, InputCounts


def test_dropped_counts_add_by_field():
    total = DroppedCounts(null_items=1, blank_rows=2) + DroppedCounts(null_items=3, null_lists=5)
    assert total == DroppedCounts(null_items=4, blank_rows=2, null_lists=5)


def test_to_labeled_counts_uses_stored_labels():
    counts = DroppedCounts(
        null_id_lines=1,
        null_lists=2,
        missing_cells=3,
        blank_rows=4,
        null_items=5,
        excluded_items=6,
        repeated_items=7,
        oversized_baskets=8,
        filtered_rows=9,
    )
    assert counts.to_labeled_counts() == {
        "null basket id": 1,
        "null list": 2,
        "missing value": 3,
        "blank, title or totals row": 4,
        "null item": 5,
        "excluded item": 6,
        "repeated item": 7,
        "basket over --max-basket-size": 8,
        "--where": 9,
    }


def test_to_labeled_counts_omits_zero_counts():
    assert DroppedCounts(null_items=2).to_labeled_counts() == {"null item": 2}


def test_input_counts_add_by_field():
    counts = InputCounts(
        rows=1,
        returned_lines=2,
        missing_value_lines=3,
        negative_value_lines=4,
        absolute_value_sum=5,
    )
    assert counts + counts == InputCounts(
        rows=2,
        returned_lines=4,
        missing_value_lines=6,
        negative_value_lines=8,
        absolute_value_sum=10,
    )


def test_input_counts_add_exclusions_as_sorted_union():
    total = InputCounts(matched_exclusions=("c", "b")) + InputCounts(matched_exclusions=("a", "c"))
    assert total.matched_exclusions == ("a", "b", "c")
