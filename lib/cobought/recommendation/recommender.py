"""Recommend items for each basket, with reasons. Best sellers complete a list that is too short."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import (
    apply_labels,
    dictionary_encode,
    flatten_lists,
    join_item_names,
    to_column_dict,
    to_contiguous_array,
    to_nullable_floats,
    to_nullable_schema,
)
from cobought._kernels.compilation import Array
from cobought._kernels.key_packing import pack_keys
from cobought._kernels.ragged import compute_offsets
from cobought.preprocessing.basket_block import BasketBlock
from cobought.recommendation.rankers import Ranker, Recommendations
from cobought.recommendation.schema import RULE_COLUMNS

MAX_RECOMMENDATIONS_PER_BLOCK = 1 << 20  # approximate; it bounds a task's memory for a large top_k

_NO_RECOMMENDATIONS = Recommendations(
    basket_indices=np.zeros(0, np.int64),
    item_indices=np.zeros(0, np.int64),
    rule_indices=np.zeros(0, np.int64),
    scores=np.zeros(0),
)


@dataclass(frozen=True)
class Recommender:
    """A primary ranker, and fallback rankers for the baskets that get fewer than `top_k` items.

    Attributes
    ----------
    rankers : sequence of Ranker
        The primary ranker, then the fallbacks in order of preference.
    items : pyarrow.Array
        The distinct items of all the rankers.
    item_indices_by_ranker : sequence of Array
        For each ranker, the index in `items` of each of its `vocabulary.items`.
    reasons : pyarrow.Table
        RULE_COLUMNS and `reason`, with a row per rule and a last row for all best sellers.
    """

    rankers: Sequence[Ranker]
    items: pa.Array
    item_indices_by_ranker: Sequence[Array]
    reasons: pa.Table

    @classmethod
    def from_rankers(
        cls, rankers: Sequence[Ranker], rules: pa.Table, labels: pa.Table | None = None
    ) -> "Recommender":
        """Combine rankers that have the same `top_k`.

        Parameters
        ----------
        rankers : sequence of Ranker
            The primary ranker, then any rankers of best sellers.
        rules : pyarrow.Table
            The rules of the primary ranker, with RULE_COLUMNS. For a baseline, whose reasons are
            never read, they may be any rules.
        labels : pyarrow.Table, optional
            The columns `item` and `label`. A reason names an item by its label, if it has one.

        Returns
        -------
        Recommender
        """
        items_by_ranker = [ranker.vocabulary.items for ranker in rankers]
        item_indices, items = dictionary_encode(pa.concat_arrays(items_by_ranker))
        end_indices = np.cumsum([len(ranker_items) for ranker_items in items_by_ranker])
        return cls(
            rankers=rankers,
            items=items,
            item_indices_by_ranker=np.split(item_indices, end_indices[:-1]),
            reasons=_build_reasons(rules, labels),
        )

    @property
    def top_k(self) -> int:
        return self.rankers[0].top_k

    @property
    def best_seller_index(self) -> int:
        """The row of `reasons` that explains a recommendation from a fallback ranker."""
        return len(self.reasons) - 1

    def recommend_items(self, block: BasketBlock) -> Recommendations:
        """Recommend at most `top_k` distinct items for each basket.

        Parameters
        ----------
        block : BasketBlock
            Cleaned baskets, with the segment columns among their attributes.

        Returns
        -------
        Recommendations
            Its `item_indices` refer to `items`, and its `rule_indices` to `reasons`.
        """
        recommendations = _NO_RECOMMENDATIONS
        for ranker_index in range(len(self.rankers)):
            list_lengths = np.bincount(recommendations.basket_indices, minlength=block.basket_count)
            incomplete_baskets = np.flatnonzero(list_lengths < self.top_k)
            if not len(incomplete_baskets):
                break
            additions = self._apply_ranker(ranker_index, block, incomplete_baskets)
            recommendations = _concatenate_recommendations([recommendations, *additions])
            if ranker_index > 0:
                recommendations = _select_first_distinct(recommendations, self.top_k)
        return recommendations

    def build_tables(self, blocks: Iterator[BasketBlock]) -> Iterator[pa.Table]:
        """Yield the recommendations, with the baskets' attributes and RECOMMENDATION_COLUMNS."""
        for block in split_blocks(blocks, self.top_k):
            recommendations = self.recommend_items(block)
            columns = {
                **to_column_dict(block.attributes.take(recommendations.basket_indices)),
                **to_column_dict(self.reasons.take(recommendations.rule_indices)),
                "rank": compute_list_positions(recommendations.basket_indices),
                "item": self.items.take(recommendations.item_indices),
                "score": to_nullable_floats(recommendations.scores),
                "best_seller": recommendations.rule_indices == self.best_seller_index,
            }
            yield pa.table(columns)

    def _apply_ranker(
        self, ranker_index: int, block: BasketBlock, basket_indices: Array
    ) -> Iterator[Recommendations]:
        """Rank items for some baskets, with indices into `block`, `items` and `reasons`."""
        item_indices = self.item_indices_by_ranker[ranker_index]
        for ranked in self.rankers[ranker_index].select_top_items(
            block.take_baskets(basket_indices)
        ):
            rule_indices = ranked.rule_indices
            if ranker_index > 0:
                rule_indices = np.full(len(rule_indices), self.best_seller_index)
            yield Recommendations(
                basket_indices=basket_indices[ranked.basket_indices],
                item_indices=item_indices[ranked.item_indices],
                rule_indices=rule_indices,
                scores=ranked.scores,
            )


def split_blocks(blocks: Iterator[BasketBlock], top_k: int) -> Iterator[BasketBlock]:
    """Split each block whose recommendations could exceed MAX_RECOMMENDATIONS_PER_BLOCK."""
    for block in blocks:
        part_count = block.basket_count * top_k // MAX_RECOMMENDATIONS_PER_BLOCK + 1
        yield from block.split_baskets(np.array_split(np.arange(block.basket_count), part_count))


def compute_list_positions(basket_indices: Array) -> Array:
    """Number the entries of each basket from 1. `basket_indices` must be sorted."""
    offsets = compute_offsets(np.bincount(basket_indices))
    return np.arange(len(basket_indices)) - offsets[basket_indices] + 1


def _concatenate_recommendations(parts: Sequence[Recommendations]) -> Recommendations:
    return Recommendations(
        basket_indices=np.concatenate([part.basket_indices for part in parts]),
        item_indices=np.concatenate([part.item_indices for part in parts]),
        rule_indices=np.concatenate([part.rule_indices for part in parts]),
        scores=np.concatenate([part.scores for part in parts]),
    )


def _select_first_distinct(recommendations: Recommendations, top_k: int) -> Recommendations:
    """Sort stably by basket, and keep the first `top_k` distinct items of each."""
    basket_indices = recommendations.basket_indices
    keys = pack_keys(basket_indices, recommendations.item_indices)
    _, first_occurrences = np.unique(keys, return_index=True)
    first_occurrences.sort()
    order = first_occurrences[np.argsort(basket_indices[first_occurrences], kind="stable")]
    is_in_top_k = compute_list_positions(basket_indices[order]) <= top_k
    return recommendations.take(order[is_in_top_k])


def _build_reasons(rules: pa.Table, labels: pa.Table | None) -> pa.Table:
    lengths, items = flatten_lists(to_contiguous_array(rules["antecedent"]))
    antecedent_names = join_item_names(lengths, apply_labels(_to_strings(items), labels))
    separator = ""
    reason_texts = pc.binary_join_element_wise("bought with ", antecedent_names, separator)
    rule_rows = rules.select(RULE_COLUMNS).append_column("reason", reason_texts)

    schema = to_nullable_schema(rule_rows.schema)
    best_seller_row = pa.Table.from_pylist([{"antecedent": [], "reason": "best seller"}], schema)
    return pa.concat_tables([rule_rows.cast(schema), best_seller_row]).combine_chunks()


def _to_strings(items: pa.Array) -> pa.Array:
    if items.type == pa.binary():  # a cast would fail on bytes that are not UTF-8
        return pa.array(items.to_pandas().map(str), pa.string())
    return items.cast(pa.string())
