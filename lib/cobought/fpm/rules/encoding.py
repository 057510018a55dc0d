"""Encode existing rules as ranks, so that they can be matched against baskets.

Items are ranked by descending *use count*, the number of a segment's rules that contain them.
Matching starts from an itemset's highest rank, which is then its least used item.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from cobought._execution.arrow import (
    dictionary_encode,
    find_rows,
    flatten_lists,
    get_distinct_rows,
    to_contiguous_array,
)
from cobought._execution.frames import collect_arrow_table
from cobought._execution.sql import to_column
from cobought._kernels.compilation import Array
from cobought._kernels.key_packing import pack_keys, unpack_high, unpack_low
from cobought._kernels.ragged import RaggedArray, build_ragged_array, find_repeated_value
from cobought._messages import OPTION, escape_control_characters
from cobought.exceptions import CoboughtError
from cobought.fpm.search.vocabulary import ItemVocabulary

MAX_RULES = 3_000_000  # every recommendation task loads all the rules
INVALID_RULE_HINT = f"Exclude that rule with {OPTION.keep}, or mine the rules again."


class EncodedRules(NamedTuple):
    """Rules as ranks. Row i of each array is rule i, and a side keeps the order of its items."""

    vocabulary: ItemVocabulary
    segment: Array  # index in `vocabulary.segments`
    antecedents: RaggedArray
    consequents: RaggedArray


class FlattenedSides(NamedTuple):
    """The items of a table of rules in one array: all antecedents, then all consequents."""

    items: pa.Array
    antecedent_lengths: Array  # by rule
    consequent_lengths: Array  # by rule
    consequent_start: int  # the index in `items` at which the consequents start

    @classmethod
    def from_rules(cls, rules: pa.Table) -> "FlattenedSides":
        antecedent_lengths, antecedents = flatten_lists(to_contiguous_array(rules["antecedent"]))
        consequent_lengths, consequents = flatten_lists(to_contiguous_array(rules["consequent"]))
        return cls(
            items=pa.concat_arrays([antecedents, consequents]),
            antecedent_lengths=antecedent_lengths,
            consequent_lengths=consequent_lengths,
            consequent_start=len(antecedents),
        )

    def repeat_per_item(self, rule_values: Array) -> Array:
        """Expand an array by rule to one that is aligned with `items`."""
        return np.append(
            rule_values.repeat(self.antecedent_lengths), rule_values.repeat(self.consequent_lengths)
        )

    def compute_keys(self, segment_by_rule: Array, item_indices: Array) -> Array:
        """Return the key of each entry of `items`, as `ItemVocabulary.find_ranks` takes it."""
        return pack_keys(self.repeat_per_item(segment_by_rule), item_indices)


def collect_rules(
    rules: DataFrame, column_names: Sequence[str], max_rule_count: int | None
) -> pa.Table:
    """Collect rules on the driver.

    Parameters
    ----------
    rules : DataFrame
    column_names : sequence of str
        The columns to collect. Repeated names are ignored.
    max_rule_count : int or None
        A known upper bound on the number of rules. If it is within MAX_RULES, no Spark job is
        needed to count them.

    Returns
    -------
    pyarrow.Table

    Raises
    ------
    CoboughtError
        If there are more than MAX_RULES rules.
    """
    may_exceed_limit = max_rule_count is None or max_rule_count > MAX_RULES
    if may_exceed_limit and rules.count() > MAX_RULES:
        raise CoboughtError(
            f"the number of rules exceeds the limit of {MAX_RULES:,}. "
            f"Select fewer with {OPTION.keep}."
        )
    return collect_arrow_table(rules.select(*map(to_column, dict.fromkeys(column_names))))


def encode_rules(rules: pa.Table, segment_by: Sequence[str]) -> EncodedRules:
    """Build a vocabulary of the items of `rules`, and encode both sides with it.

    Parameters
    ----------
    rules : pyarrow.Table
        The list columns `antecedent` and `consequent`, and the `segment_by` columns.
    segment_by : sequence of str

    Returns
    -------
    EncodedRules
        Items with equal use counts are ranked by first occurrence, antecedents first.

    Raises
    ------
    CoboughtError
        If a rule has a null item, or has an item more than once.
    """
    segments = get_distinct_rows(rules.select(segment_by))
    segment_by_rule = find_rows(rules, segments, len(rules))
    sides = FlattenedSides.from_rules(rules)
    if sides.items.null_count:
        raise CoboughtError(f"a rule has a null item. {INVALID_RULE_HINT}")

    item_indices, items = dictionary_encode(sides.items)
    keys = sides.compute_keys(segment_by_rule, item_indices)
    key_codes, key_dictionary = dictionary_encode(pa.array(keys))
    distinct_keys = np.array(key_dictionary)
    vocabulary = rank_items_by_use(items, segments, distinct_keys, np.bincount(key_codes))

    ranks = vocabulary.find_ranks(distinct_keys)[key_codes]
    encoded_rules = EncodedRules(
        vocabulary=vocabulary,
        segment=segment_by_rule,
        antecedents=build_ragged_array(sides.antecedent_lengths, ranks[: sides.consequent_start]),
        consequents=build_ragged_array(sides.consequent_lengths, ranks[sides.consequent_start :]),
    )
    _check_distinct_items(encoded_rules)
    return encoded_rules


def rank_items_by_use(
    items: pa.Array, segments: pa.Table, keys: Array, use_counts: Array
) -> ItemVocabulary:
    """Build a vocabulary whose ranks are in order of descending use count.

    Parameters
    ----------
    items : pyarrow.Array
    segments : pyarrow.Table
    keys : Array
        Distinct packed (index in `segments`, index in `items`) keys. Their order breaks ties.
    use_counts : Array
        The number of rules that contain each key.

    Returns
    -------
    ItemVocabulary
    """
    key_by_rank = keys[np.argsort(-use_counts, kind="stable")]
    return ItemVocabulary(
        items=items,
        segments=segments,
        segment_by_rank=unpack_high(key_by_rank),
        item_by_rank=unpack_low(key_by_rank),
    )


def _check_distinct_items(rules: EncodedRules) -> None:
    vocabulary = rules.vocabulary
    repeated_rank = find_repeated_value(rules.antecedents, rules.consequents, len(vocabulary))
    if repeated_rank is not None:
        item = escape_control_characters(vocabulary.items[vocabulary.item_by_rank[repeated_rank]])
        raise CoboughtError(f'a rule has the item "{item}" more than once. {INVALID_RULE_HINT}')
