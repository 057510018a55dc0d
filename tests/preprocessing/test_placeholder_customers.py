"""Tests of detecting customer ids that stand for many customers."""

from cobought.io.column_names import CUSTOMER_COLUMN
from cobought.preprocessing.counters import CustomerCounts
from cobought.preprocessing.placeholder_customers import anonymize_placeholder_customers

# Id 0 is on 20 of 120 baskets, and each other id on one.
CUSTOMERS = [0] * 20 + list(range(1, 101))


def anonymize_customers(build_dataset, customers):
    dataset = build_dataset([["a"]] * len(customers), {CUSTOMER_COLUMN: customers})
    return anonymize_placeholder_customers(dataset)


def test_anonymize_replaces_placeholder_id_by_null(build_dataset):
    blocks = anonymize_customers(build_dataset, CUSTOMERS).blocks.collect()
    actual = [value for block in blocks for value in block.attributes[CUSTOMER_COLUMN].to_pylist()]
    assert actual == [None] * 20 + list(range(1, 101))


def test_anonymize_corrects_customer_counts(build_dataset):
    expected = CustomerCounts(customers=100, identified_baskets=100, placeholder_ids=1)
    assert anonymize_customers(build_dataset, CUSTOMERS).customer_counts == expected


def test_anonymize_keeps_frequent_id_among_few_customers(build_dataset):
    expected = CustomerCounts(customers=11, identified_baskets=30)
    assert anonymize_customers(build_dataset, CUSTOMERS[:30]).customer_counts == expected
