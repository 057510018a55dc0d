"""Rank the items for each basket: by the best matching rule, or by a sum of rule weights.

A ranker selects at most `top_k` distinct items that the basket does not contain, from the rules of
the basket's segment. `Recommender` combines several rankers.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from cobought._kernels.compilation import Array
from cobought._kernels.fp_growth import MAX_ITEMSET_LENGTH
from cobought._kernels.ragged import (
    RaggedArray,
    build_ragged_array,
    group_indices_by_key,
    sort_rows_descending,
)
from cobought._kernels.rule_matching import CandidateIndex, select_top_candidates
from cobought._kernels.trie import ItemsetTrie, build_trie, match_baskets
from cobought._kernels.weighted_top_k import (
    WeightedAdjacency,
    build_adjacency,
    select_top_by_weight,
)
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.fpm.rules.encoding import EncodedRules, encode_rules
from cobought.fpm.search.vocabulary import ItemVocabulary
from cobought.preprocessing.basket_block import BasketBlock


class Recommendations(NamedTuple):
    """Parallel arrays with one entry per recommendation, ordered by basket and then best first.

    Attributes
    ----------
    basket_indices : Array
        The basket's index in its block.
    item_indices : Array
        The item's index in a ranker's `vocabulary.items`, or in `Recommender.items`.
    rule_indices : Array
        The index of the rule that explains the recommendation.
    scores : Array
        float64. NaN if the rules have no scores.
    """

    basket_indices: Array
    item_indices: Array
    rule_indices: Array
    scores: Array

    def take(self, indices: Array) -> "Recommendations":
        """Return the entries at `indices`, like `np.take`."""
        return Recommendations._make(column[indices] for column in self)


@dataclass(frozen=True)
class BestRuleRanker:
    """Ranks each item by the first matching rule that has it in its consequent.

    A rule matches the baskets of its segment that contain its antecedent.

    Attributes
    ----------
    vocabulary : ItemVocabulary
        The items of the rules.
    trie : ItemsetTrie or None
        The antecedents. None if all are empty: each segment's index then serves as its node.
    candidates : CandidateIndex
        The consequent items of the rules, by the node of their antecedent.
    rule_by_candidate, score_by_rule : Array
        Each candidate's rule index, and each rule's score.
    top_k : int
        The maximum number of items per basket.
    """

    vocabulary: ItemVocabulary
    trie: ItemsetTrie | None
    candidates: CandidateIndex
    rule_by_candidate: Array
    score_by_rule: Array
    top_k: int

    @classmethod
    def from_rules(cls, rules: pa.Table, segment_by: Sequence[str], top_k: int) -> "BestRuleRanker":
        """Index rules by their antecedents.

        Parameters
        ----------
        rules : pyarrow.Table
            Best first, with the columns `antecedent`, `consequent`, `segment_by`, and optionally
            `score`.
        segment_by : sequence of str
        top_k : int

        Returns
        -------
        BestRuleRanker

        Raises
        ------
        CoboughtError
            If a rule has a null or repeated item, or over MAX_ITEMSET_LENGTH items on one side.
        """
        encoded = encode_rules(rules, segment_by)
        _check_side_lengths(encoded)
        if len(encoded.antecedents.values):
            trie, node_by_rule = build_trie(sort_rows_descending(encoded.antecedents))
            node_count = trie.node_count
        else:
            trie = None
            node_by_rule = encoded.segment
            node_count = max(len(encoded.vocabulary.segments), 1)

        if "score" in rules.column_names:
            score_by_rule = np.array(rules["score"].to_numpy(), float)
        else:
            score_by_rule = np.full(len(rules), np.nan)

        rule_by_candidate = _expand_row_indices(encoded.consequents)
        candidates_by_node = group_indices_by_key(node_by_rule[rule_by_candidate], node_count)
        return cls(
            vocabulary=encoded.vocabulary,
            trie=trie,
            candidates=CandidateIndex(candidates_by_node, ranks=encoded.consequents.values),
            rule_by_candidate=rule_by_candidate,
            score_by_rule=score_by_rule,
            top_k=top_k,
        )

    def select_top_items(self, block: BasketBlock) -> Iterator[Recommendations]:
        """Yield the top items of the baskets of `block`, for consecutive ranges of baskets."""
        baskets = self.vocabulary.encode_sorted_items(block)
        for first_basket, matches in self._match_antecedents(block, baskets):
            remaining_baskets = RaggedArray(baskets.offsets[first_basket:], baskets.values)
            selected = select_top_candidates(
                matches, remaining_baskets, self.candidates, self.top_k, len(self.vocabulary)
            )
            item_ranks = self.candidates.ranks[selected.values]
            rule_indices = self.rule_by_candidate[selected.values]
            yield Recommendations(
                basket_indices=first_basket + _expand_row_indices(selected),
                item_indices=self.vocabulary.item_by_rank[item_ranks],
                rule_indices=rule_indices,
                scores=self.score_by_rule[rule_indices],
            )

    def _match_antecedents(
        self, block: BasketBlock, baskets: RaggedArray
    ) -> Iterator[tuple[int, RaggedArray]]:
        """Yield each range's first basket index and matched nodes, like `match_baskets`."""
        if self.trie is not None:
            yield from match_baskets(self.trie, baskets)
        else:
            segments = self.vocabulary.find_segments(block)
            has_segment = segments >= 0
            yield 0, build_ragged_array(lengths=has_segment, values=segments[has_segment])


@dataclass(frozen=True)
class WeightSumRanker:
    """Ranks each item by the total weight of the rules that lead to it from the basket's items.

    The rule with the highest weight explains the recommendation.

    Attributes
    ----------
    vocabulary : ItemVocabulary
        The items of the rules.
    outgoing, incoming : WeightedAdjacency
        The graph with an edge from each rule's antecedent to its consequent. An edge's id is its
        rule's index.
    consequent_by_rule : Array
        The rank of each rule's consequent.
    top_k : int
        The maximum number of items per basket.
    """

    vocabulary: ItemVocabulary
    outgoing: WeightedAdjacency
    incoming: WeightedAdjacency
    consequent_by_rule: Array
    top_k: int

    @classmethod
    def from_rules(
        cls, rules: pa.Table, segment_by: Sequence[str], top_k: int
    ) -> "WeightSumRanker":
        """Index rules as a weighted graph.

        Parameters
        ----------
        rules : pyarrow.Table
            The `segment_by` columns, an `antecedent` and a `consequent` of one item each, and the
            weight as `score`.
        segment_by : sequence of str
        top_k : int

        Returns
        -------
        WeightSumRanker

        Raises
        ------
        CoboughtError
            If a rule has a null or repeated item, or a weight that is not positive and finite.
        """
        encoded = encode_rules(rules, segment_by)
        outgoing, incoming = build_adjacency(
            sources=encoded.antecedents.values,
            targets=encoded.consequents.values,
            weights=np.array(rules["score"], float),
            rank_count=len(encoded.vocabulary),
        )
        return cls(
            vocabulary=encoded.vocabulary,
            outgoing=outgoing,
            incoming=incoming,
            consequent_by_rule=encoded.consequents.values,
            top_k=top_k,
        )

    def select_top_items(self, block: BasketBlock) -> Iterator[Recommendations]:
        """Yield the top items of all the baskets of `block` at once."""
        baskets = self.vocabulary.encode_sorted_items(block)
        edge_ids, scores = select_top_by_weight(baskets, self.outgoing, self.incoming, self.top_k)
        item_ranks = self.consequent_by_rule[edge_ids.values]
        yield Recommendations(
            basket_indices=_expand_row_indices(edge_ids),
            item_indices=self.vocabulary.item_by_rank[item_ranks],
            rule_indices=edge_ids.values,
            scores=scores,
        )


Ranker: TypeAlias = BestRuleRanker | WeightSumRanker


def _expand_row_indices(rows: RaggedArray) -> Array:
    """Return the row index of each entry of `rows.values`."""
    return np.arange(rows.row_count).repeat(rows.lengths)


def _check_side_lengths(rules: EncodedRules) -> None:
    """Raise if an antecedent or a consequent has more than MAX_ITEMSET_LENGTH items."""
    rule_lengths = rules.antecedents.lengths + rules.consequents.lengths
    for name, side in (("antecedent", rules.antecedents), ("consequent", rules.consequents)):
        if side.lengths.max(initial=0) > MAX_ITEMSET_LENGTH:
            index = side.lengths.argmax()
            condition = f"size({name}) <= {MAX_ITEMSET_LENGTH}"
            raise CoboughtError(
                f"a rule has {rule_lengths[index]:,} items, {side.lengths[index]:,} of them in "
                f"its {name}; the limit is {MAX_ITEMSET_LENGTH} on each side. "
                f"Exclude such rules with {OPTION.keep(condition)}."
            )
