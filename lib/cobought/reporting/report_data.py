"""Encode the selected rules as the compressed, columnar JSON that `assets/data.js` decodes."""

import base64
import gzip
import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from cobought._execution.arrow import dictionary_encode, flatten_lists, to_contiguous_array
from cobought.reporting.formatting import truncate_middle
from cobought.reporting.report_selection import RuleSelection

MAX_ENCODED_BYTES = 4_000_000  # the JavaScript libraries take the rest of the file's 10 MB
MAX_LABEL_LENGTH = 90  # characters
_TRUNCATION_FRACTION = 0.75  # of the rules are kept each time the data is too large
_COMPRESSION_LEVEL = 6
_MAX_MAGNITUDE = 1e300  # JSON has no infinity
_DEFAULT_FLOAT_FORMAT = "%.3g"
_FLOAT_FORMAT_BY_COLUMN = {"extra_value": "%.2f"}
_NON_VALUE_PREFIXES = ("_", "antecedent", "consequent")


class ReportData(NamedTuple):
    """The data that a report embeds."""

    encoded: str  # JSON, compressed with gzip, in Base64
    rule_count: int


class _SharedDictionary(NamedTuple):
    """Several text columns, encoded with one dictionary."""

    codes: dict[str, pa.Array]  # for each column, the index of each row's text in `values`
    values: pa.Array


def encode_report_data(selection: RuleSelection, labels: pa.Table | None) -> ReportData:
    """Encode as many of the selected rules as fit in MAX_ENCODED_BYTES.

    Parameters
    ----------
    selection : RuleSelection
        The rules, in order of priority. The last are dropped first.
    labels : Table or None
        The text columns `item` and `label`. An item without a label is shown by its id.

    Returns
    -------
    ReportData
        The encoded data, and its number of rules.
    """
    label_by_item = pd.Series(dtype=object)
    if labels is not None:
        label_by_item = labels.to_pandas().set_index("item")["label"]

    while True:
        document = _build_document(selection.sort_rules(), selection.item_totals, label_by_item)
        encoded = _compress_json(document)
        if len(encoded) <= MAX_ENCODED_BYTES:
            return ReportData(encoded, len(selection.rules))
        selection = selection.truncate(_TRUNCATION_FRACTION)


def _build_document(
    rules: pa.Table, item_totals: pa.Table, label_by_item: pd.Series
) -> dict[str, Any]:
    """Store the tables by column, with items and segments as indexes into lists of names."""
    antecedent_lengths, antecedent_items = flatten_lists(to_contiguous_array(rules["antecedent"]))
    consequent_lengths, consequent_items = flatten_lists(to_contiguous_array(rules["consequent"]))
    items = _encode_with_shared_dictionary(
        antecedents=antecedent_items, consequents=consequent_items, totals=item_totals["_item"]
    )
    segments = _encode_with_shared_dictionary(
        rules=rules["_segment"], totals=item_totals["_segment"]
    )

    rule_columns = {
        name: rules[name] for name in rules.column_names if not name.startswith(_NON_VALUE_PREFIXES)
    }
    rule_columns |= {
        "passes_filter": rules["_passes_filter"],
        "segment_index": segments.codes["rules"],
        "antecedent_length": pa.array(antecedent_lengths),
        "consequent_length": pa.array(consequent_lengths),
    }
    total_columns = {
        "item_index": items.codes["totals"],
        "segment_index": segments.codes["totals"],
        "rule_count": item_totals["rule_count"],
        "passing_count": item_totals["passing_count"],
    }

    item_ids = items.values.to_pandas()
    has_label = item_ids.isin(label_by_item.index)
    item_labels = item_ids.map(label_by_item).astype(object).where(has_label, item_ids)
    searchable_ids = None  # without labels, `item_labels` already has the ids
    if len(label_by_item):
        searchable_ids = [item_id[:MAX_LABEL_LENGTH] for item_id in item_ids]
    segment_labels = segments.values.to_pylist()
    return {
        "item_labels": [truncate_middle(label, MAX_LABEL_LENGTH) for label in item_labels],
        "item_ids": searchable_ids,
        "segment_labels": [truncate_middle(label, MAX_LABEL_LENGTH) for label in segment_labels],
        "antecedent_items": items.codes["antecedents"].to_pylist(),
        "consequent_items": items.codes["consequents"].to_pylist(),
        "rules": _to_json_columns(rule_columns),
        "item_totals": _to_json_columns(total_columns),
    }


def _encode_with_shared_dictionary(**columns: pa.Array | pa.ChunkedArray) -> _SharedDictionary:
    texts = [to_contiguous_array(column).cast(pa.string()) for column in columns.values()]
    all_codes, values = dictionary_encode(pa.concat_arrays(texts))
    codes = {}
    start = 0
    for name, column in columns.items():
        end = start + len(column)
        codes[name] = pa.array(all_codes[start:end])
        start = end
    return _SharedDictionary(codes, values)


def _to_json_columns(columns: dict[str, pa.Array | pa.ChunkedArray]) -> dict[str, list[Any]]:
    json_columns = {}
    for name, column in columns.items():
        values = to_contiguous_array(column)
        if pa.types.is_floating(values.type):
            values = _round_floats(values, _FLOAT_FORMAT_BY_COLUMN.get(name, _DEFAULT_FLOAT_FORMAT))
        json_columns[name] = values.to_pylist()
    return json_columns


def _round_floats(values: pa.Array, float_format: str) -> pa.Array:
    """Keep only the digits that `float_format` prints, to save space. NaN becomes null."""
    clipped = np.clip(values.to_numpy(zero_copy_only=False), -_MAX_MAGNITUDE, _MAX_MAGNITUDE)
    rounded = np.array(np.char.mod(float_format, clipped), float)
    return pa.array(rounded, from_pandas=True)


def _compress_json(document: dict[str, Any]) -> str:
    text = json.dumps(document, separators=(",", ":"), allow_nan=False)
    compressed = gzip.compress(text.encode(), _COMPRESSION_LEVEL, mtime=0)  # reproducible
    return base64.b64encode(compressed).decode()
