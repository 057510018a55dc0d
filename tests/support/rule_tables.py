"""Build Arrow tables of rules from (antecedent, consequent) pairs."""

import pyarrow as pa

ITEM_NAMES = [f"item {index}" for index in range(100)]


def build_rule_table(rules):
    side_type = pa.list_(pa.string())
    return pa.table(
        {
            "rule_id": range(len(rules)),
            "antecedent": pa.array([antecedent for antecedent, _ in rules], side_type),
            "consequent": pa.array([consequent for _, consequent in rules], side_type),
        }
    )


def build_rule(antecedent_length, consequent_length):
    """Return a rule of the first and the last ITEM_NAMES."""
    return ITEM_NAMES[:antecedent_length], ITEM_NAMES[-consequent_length:]
