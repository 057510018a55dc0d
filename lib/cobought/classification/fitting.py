"""Fit a rule list on the training split, and select its rule length on the validation split.

1. Mine class association rules as candidates (`candidates`).
2. For each maximum rule length, select and order rules (`sequential_covering`).
3. Estimate each rule's probability from the training rows for which it is the first match.
4. Select the length by the one-standard-error rule on the validation log loss.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import to_contiguous_array
from cobought._execution.block_dataset import BlockDataset
from cobought._kernels.compilation import Array
from cobought.classification.candidates import CLASS_ITEMS, mine_candidates
from cobought.classification.rule_list import RULE_LIST_SCHEMA, RuleList, RuleMatcher
from cobought.classification.sequential_covering import collect_covering_sample, select_rules
from cobought.classification.splits import TRAINING, VALIDATION, select_split
from cobought.classification.target import get_labels
from cobought.exceptions import CoboughtError
from cobought.fpm.search.criteria import SearchCriteria
from cobought.preprocessing.basket_block import BasketBlock
from cobought.stats.losses import (
    MisclassificationCosts,
    compute_cross_products,
    compute_losses,
    compute_mean_and_standard_error,
    shrink_to_base_rate,
)

LOSS_TOLERANCE = 1e-12  # a smaller difference between log losses is a rounding error

VALIDATION_CURVE_SCHEMA = pa.schema(
    {
        "length": pa.int32(),  # the maximum number of conditions in a rule
        "n_rules": pa.int32(),
        "log_loss": pa.float64(),
        "log_loss_se": pa.float64(),
        "excess_se": pa.float64(),  # of the paired difference from the lowest log loss
        "chosen": pa.bool_(),
    }
)


class RuleListFit(NamedTuple):
    """The rule lists of all lengths, and their comparison on the validation split.

    Attributes
    ----------
    rule_lists : list of RuleList
        The list at index k has at most k conditions per rule. The first has only a default rule.
    validation_curve : pyarrow.Table
        A row per list, with `VALIDATION_CURVE_SCHEMA`.
    """

    rule_lists: list[RuleList]
    validation_curve: pa.Table

    @property
    def selected_list(self) -> RuleList:
        """The list that the one-standard-error rule selected."""
        return self.rule_lists[int(np.argmax(self.validation_curve["chosen"]))]


def fit_rule_list(
    labeled: BlockDataset, criteria: SearchCriteria, alpha: float, max_rules: int
) -> RuleListFit:
    """Fit a rule list for each maximum rule length, and select one.

    Parameters
    ----------
    labeled : BlockDataset of BasketBlock
        Rows with the attributes `LABEL_COLUMN` and `SPLIT_ID_COLUMN`. The test split is not used.
    criteria : SearchCriteria
        The thresholds for the candidate rules. Its `max_length` counts the target as an item.
    alpha : float
        The significance level for the candidate rules.
    max_rules : int
        The maximum number of rules in a list, without the default rule.

    Returns
    -------
    RuleListFit
        Lengths whose search would exceed `criteria.max_itemsets` are omitted.

    Raises
    ------
    CoboughtError
        If the training labels are constant, or the training or validation split is empty.
    TooManyItemsetsError
        If even the rules with one condition exceed `criteria.max_itemsets`.
    """
    training = labeled.map(partial(select_split, split_id=TRAINING))
    validation = labeled.map(partial(select_split, split_id=VALIDATION))

    candidates = mine_candidates(training, criteria, alpha)
    sample = collect_covering_sample(training, candidates)
    candidate_antecedents = to_contiguous_array(candidates.table["antecedent"])
    antecedents_by_list = [
        candidate_antecedents.take(select_rules(sample, max_antecedent_length, max_rules))
        for max_antecedent_length in range(candidates.max_antecedent_length + 1)
    ]
    rule_lists = _estimate_probabilities(training, antecedents_by_list, candidates.base_rate)
    return RuleListFit(rule_lists, compute_validation_curve(validation, rule_lists))


def compute_validation_curve(validation: BlockDataset, rule_lists: list[RuleList]) -> pa.Table:
    """Compute each list's log loss, and select a list by the one-standard-error rule.

    That rule selects the first list whose log loss exceeds the lowest by at most one standard
    error. The standard error is that of the paired difference, as all lists score the same rows.

    Parameters
    ----------
    validation : BlockDataset of BasketBlock
        The validation rows, with their labels.
    rule_lists : list of RuleList
        The lists for the maximum rule lengths 0, 1, 2, ...

    Returns
    -------
    pyarrow.Table
        A row per list, with `VALIDATION_CURVE_SCHEMA`.

    Raises
    ------
    CoboughtError
        If there is no validation row.
    """
    sum_products = partial(_sum_log_loss_products, rule_lists=rule_lists)
    cross_products = np.sum(validation.map(sum_products).collect(), axis=0)
    row_count = cross_products[0, 0]
    if row_count == 0:
        raise CoboughtError("too few rows with a known target: the validation split is empty.")

    identity = np.eye(len(rule_lists))
    log_losses, log_loss_errors = compute_mean_and_standard_error(cross_products, identity)
    contrasts = identity - identity[log_losses.argmin()]  # each list minus the best list
    excess_losses, excess_errors = compute_mean_and_standard_error(cross_products, contrasts)
    is_within_one_error = excess_losses <= excess_errors + LOSS_TOLERANCE
    selected_length = np.argmax(is_within_one_error)  # the first that is true

    lengths = np.arange(len(rule_lists))
    columns = {
        "length": lengths,
        "n_rules": [rule_list.rule_count for rule_list in rule_lists],
        "log_loss": log_losses,
        "log_loss_se": log_loss_errors,
        "excess_se": excess_errors,
        "chosen": lengths == selected_length,
    }
    return pa.table(columns).cast(VALIDATION_CURVE_SCHEMA)


def _estimate_probabilities(
    training: BlockDataset, antecedents_by_list: list[pa.Array], base_rate: float
) -> list[RuleList]:
    """Turn each sequence of antecedents into a rule list, in one pass over the training rows.

    A rule's mined confidence would be biased, so its probability is estimated again from the rows
    for which it is the first match.
    """
    matchers = [RuleMatcher.from_antecedents(antecedents) for antecedents in antecedents_by_list]
    counts_by_task = training.map(partial(_count_first_matches, matchers=matchers)).collect()
    rule_lists = []
    for list_index, antecedents in enumerate(antecedents_by_list):
        class_counts = np.sum([task_counts[list_index] for task_counts in counts_by_task], axis=0)
        table = _build_rule_list_table(antecedents, class_counts, base_rate)
        rule_lists.append(RuleList(table, matchers[list_index]))
    return rule_lists


def _count_first_matches(
    blocks: Iterator[BasketBlock], matchers: list[RuleMatcher]
) -> Iterator[list[Array]]:
    """For each matcher, count the rows by [first matching rule, label], with the default last."""
    counts_by_list = [
        np.zeros((matcher.rule_count + 1, len(CLASS_ITEMS)), np.int64) for matcher in matchers
    ]
    for block in blocks:
        labels = get_labels(block).astype(int)
        for class_counts, matcher in zip(counts_by_list, matchers, strict=True):
            np.add.at(class_counts, (matcher.match_rows(block), labels), 1)
    yield counts_by_list


def _build_rule_list_table(
    antecedents: pa.Array, class_counts: Array, base_rate: float
) -> pa.Table:
    """Append the default rule, and give each rule the m-estimate of its positive rate."""
    negative_counts, positive_counts = class_counts.T
    row_counts = positive_counts + negative_counts
    default_antecedent = pa.array([[]], antecedents.type)
    columns = {
        "position": np.arange(len(row_counts)) + 1,
        "antecedent": pa.concat_arrays([antecedents, default_antecedent]),
        "probability": shrink_to_base_rate(positive_counts, row_counts, base_rate),
        "n_rows": row_counts,
        "n_hits": positive_counts,
    }
    return pa.table(columns).cast(RULE_LIST_SCHEMA)


def _sum_log_loss_products(
    blocks: Iterator[BasketBlock], rule_lists: list[RuleList]
) -> Iterator[Array]:
    """Sum `compute_cross_products` of the lists' log losses over a task's rows."""
    matrix_size = 1 + len(rule_lists)
    cross_products = np.zeros((matrix_size, matrix_size))
    for block in blocks:
        probabilities = np.array(
            [rule_list.predict_probabilities(block) for rule_list in rule_lists]
        )
        losses = compute_losses(get_labels(block), probabilities, MisclassificationCosts())
        cross_products += compute_cross_products(losses["log_loss"])
    yield cross_products
