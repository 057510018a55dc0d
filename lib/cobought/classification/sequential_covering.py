"""Select and order candidate rules by sequential covering.

Each step appends the rule with the highest m-estimate of confidence on the rows that no earlier
rule covers, and removes the rows that it covers. CBA, in contrast, keeps its initial order.

This runs on the driver, on a bounded sample of the training rows. A set of rows is a *bitset*: a
Python integer with one bit per row of the sample.
"""

import heapq
from collections.abc import Iterator
from functools import partial, reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from cobought._execution.block_dataset import BlockDataset
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import RaggedArray, concatenate_rows, iterate_groups
from cobought.classification.candidates import CandidateRules, is_positive_rule
from cobought.classification.splits import sample_rows
from cobought.classification.target import get_labels
from cobought.fpm.rules.encoding import encode_rules
from cobought.fpm.search.vocabulary import ItemVocabulary
from cobought.preprocessing.basket_block import BasketBlock
from cobought.stats.losses import shrink_to_base_rate

MAX_SAMPLE_ROWS = 100_000  # the sample only selects the rules; their probabilities use every row
MIN_TRAINING_COVERAGE = 30  # a rule must be the first match of this many training rows,
MIN_SAMPLE_COVERAGE = 5  # and of this many rows of the sample
MIN_COVERAGE_GROWTH = 1.1  # the least factor by which `min_coverage` grows if a list is too long
SCORE_TOLERANCE = 1e-9
ALL_ROWS = -1  # the bitset in which every bit is set


class SampledRule(NamedTuple):
    """A candidate rule, with the rows of the sample that it concerns.

    Attributes
    ----------
    candidate_index : int
        The rule's row in `CandidateRules.table`.
    condition_bitsets : list of int
        For each item of the antecedent, the rows that contain it.
    class_bitset : int
        The rows of the class that the rule predicts.
    class_prior : float
        The fraction of the training rows in that class.
    initial_score : float
        The m-estimate of the rule's confidence before any row is covered.
    """

    candidate_index: int
    condition_bitsets: list[int]
    class_bitset: int
    class_prior: float
    initial_score: float


class CoveringSample(NamedTuple):
    """The input of sequential covering.

    Attributes
    ----------
    rules : list of SampledRule
        The candidates. Their order breaks ties between equal scores.
    min_coverage : float
        The number of uncovered rows of the sample that a rule must match.
    """

    rules: list[SampledRule]
    min_coverage: float


class _EncodedRows(NamedTuple):
    ranks: RaggedArray  # each row's items that occur in a candidate
    labels: Array


def collect_covering_sample(training: BlockDataset, candidates: CandidateRules) -> CoveringSample:
    """Collect a sample of about `MAX_SAMPLE_ROWS` training rows or fewer, as bitsets.

    Parameters
    ----------
    training : BlockDataset of BasketBlock
        The training rows, with their labels.
    candidates : CandidateRules
        The rules that were mined from them.

    Returns
    -------
    CoveringSample
    """
    encoded_rules = encode_rules(candidates.table, ())
    vocabulary = encoded_rules.vocabulary
    stride = candidates.training_row_count // MAX_SAMPLE_ROWS + 1
    sample = _collect_rows(training.map(partial(sample_rows, stride=stride)), vocabulary)

    bitset_by_rank = _build_item_bitsets(sample.ranks, len(vocabulary))
    bitset_by_label = {False: _to_bitset(~sample.labels), True: _to_bitset(sample.labels)}
    prior_by_label = {False: 1 - candidates.base_rate, True: candidates.base_rate}

    antecedents = encoded_rules.antecedents
    ranks_by_rule = np.split(antecedents.values, antecedents.offsets[1:-1])
    label_by_rule = is_positive_rule(candidates.table).tolist()
    rules = [
        SampledRule(
            candidate_index=index,
            condition_bitsets=[bitset_by_rank[rank] for rank in ranks_by_rule[index]],
            class_bitset=bitset_by_label[label_by_rule[index]],
            class_prior=prior_by_label[label_by_rule[index]],
            initial_score=score,
        )
        for index, score in enumerate(candidates.table["score"].to_pylist())
    ]
    min_coverage = max(MIN_TRAINING_COVERAGE / stride, MIN_SAMPLE_COVERAGE)
    return CoveringSample(rules, min_coverage)


def select_rules(sample: CoveringSample, max_antecedent_length: int, max_rules: int) -> Array:
    """Select the rules of one list.

    Parameters
    ----------
    sample : CoveringSample
        The candidates.
    max_antecedent_length : int
        Candidates with more conditions are ignored.
    max_rules : int
        The minimum coverage is raised until the list has at most this many rules.

    Returns
    -------
    int64 array
        The `candidate_index` of each selected rule, in the order of the list.
    """
    rules = [rule for rule in sample.rules if len(rule.condition_bitsets) <= max_antecedent_length]
    min_coverage = sample.min_coverage
    selected_indices = _cover_rows(rules, min_coverage)
    while len(selected_indices) > max_rules:
        min_coverage *= max(MIN_COVERAGE_GROWTH, len(selected_indices) / max_rules)
        selected_indices = _cover_rows(rules, min_coverage)
    return np.array(selected_indices, np.int64)


def _cover_rows(rules: list[SampledRule], min_coverage: float) -> list[int]:
    """Run sequential covering, and return the `candidate_index` of each selected rule.

    Scores are updated lazily, when a rule reaches the top of the queue. The rule is selected unless
    its score has fallen, in which case it is queued again with the new score.
    """
    # heapq pops the smallest entry, so scores are negated.
    queue = [(-rule.initial_score, index) for index, rule in enumerate(rules)]
    heapq.heapify(queue)
    uncovered_rows = ALL_ROWS
    selected_indices = []
    while queue:
        negated_score, index = heapq.heappop(queue)
        rule = rules[index]
        matched_rows = reduce(and_, rule.condition_bitsets, uncovered_rows)
        coverage = matched_rows.bit_count()
        if coverage < min_coverage:
            continue
        correct_count = (matched_rows & rule.class_bitset).bit_count()
        score = shrink_to_base_rate(correct_count, coverage, rule.class_prior)
        queued_score = -negated_score
        if score < queued_score - SCORE_TOLERANCE:
            heapq.heappush(queue, (-score, index))
        else:
            selected_indices.append(rule.candidate_index)
            uncovered_rows ^= matched_rows
    return selected_indices


def _collect_rows(rows: BlockDataset, vocabulary: ItemVocabulary) -> _EncodedRows:
    def encode_blocks(blocks: Iterator[BasketBlock]) -> Iterator[_EncodedRows]:
        for block in blocks:
            yield _EncodedRows(vocabulary.encode_sorted_items(block), get_labels(block))

    encoded_blocks = rows.map(encode_blocks).collect()
    return _EncodedRows(
        ranks=concatenate_rows([block.ranks for block in encoded_blocks]),
        labels=np.concatenate([block.labels for block in encoded_blocks]),
    )


def _build_item_bitsets(rows: RaggedArray, rank_count: int) -> list[int]:
    """For each rank, the bitset of the `rows` that contain it."""
    row_by_value = np.arange(rows.row_count).repeat(rows.lengths)
    bitsets = [0] * rank_count
    for rank, value_indices in iterate_groups(rows.values):
        has_item = np.zeros(rows.row_count, bool)
        has_item[row_by_value[value_indices]] = True
        bitsets[rank] = _to_bitset(has_item)
    return bitsets


def _to_bitset(row_mask: Array) -> int:
    return int.from_bytes(np.packbits(row_mask).tobytes(), "big")
