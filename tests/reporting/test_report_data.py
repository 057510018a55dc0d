"""The encoding of a report's rules."""

import base64
import gzip
import json

import pyarrow as pa

from cobought.reporting import report_data
from cobought.reporting.report_data import encode_report_data
from cobought.reporting.report_selection import RuleSelection


def create_selection(antecedents, **value_columns):
    """Create rules with the consequent 0, in which each rule is worse than the one before."""
    rule_count = len(antecedents)
    rules = {
        "antecedent": antecedents,
        "consequent": [[0]] * rule_count,
        "_segment": [""] * rule_count,
        "_rule_key": list(range(rule_count)),
        "_passes_filter": [True] * rule_count,
    }
    totals = {"_segment": [""], "_item": ["0"], "rule_count": [9], "passing_count": [9]}
    return RuleSelection(pa.table(rules | value_columns), pa.table(totals), sort_columns=[])


def decode_document(data):
    return json.loads(gzip.decompress(base64.b64decode(data.encoded)))


def test_encode_report_data_stores_items_as_indexes_of_labels():
    labels = pa.table({"item": ["7"], "label": ["tea"]})
    document = decode_document(encode_report_data(create_selection([[7, 8], [8]]), labels))
    assert document["item_labels"] == ["tea", "8", "0"]
    assert document["item_ids"] == ["7", "8", "0"]
    assert document["antecedent_items"] == [0, 1, 1]
    assert document["rules"]["antecedent_length"] == [2, 1]
    assert document["consequent_items"] == [2, 2]
    assert document["item_totals"]["item_index"] == [2]


def test_encode_report_data_rounds_floats_to_finite_numbers():
    values = [1234.567, float("inf"), None]
    selection = create_selection([[1], [2], [3]], ratio=values, extra_value=values)
    columns = decode_document(encode_report_data(selection, labels=None))["rules"]
    assert columns["ratio"] == [1230, 1e300, None]
    assert columns["extra_value"] == [1234.57, 1e300, None]


def test_encode_report_data_drops_last_rules_to_fit_size_limit(monkeypatch):
    monkeypatch.setattr(report_data, "MAX_ENCODED_BYTES", 2000)
    selection = create_selection([[item] for item in range(1, 1001)], n_both=list(range(1000)))
    data = encode_report_data(selection, labels=None)
    assert len(data.encoded) <= 2000
    assert 0 < data.rule_count < 1000
    assert decode_document(data)["rules"]["n_both"] == list(range(data.rule_count))
