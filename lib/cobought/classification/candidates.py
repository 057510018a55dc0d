"""Mine the candidates for a rule list: class association rules, as in CBA.

Each training row gets one more item that stands for its class. The ordinary rule search then runs
with the two class items as the only consequents.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cobought._execution.arrow import find_indices
from cobought._execution.block_dataset import BlockDataset
from cobought._execution.caching import CacheScope
from cobought._execution.errors import translate_errors
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import RaggedArray, iterate_groups
from cobought._messages import OPTION
from cobought.classification.splits import sample_rows
from cobought.classification.target import get_labels
from cobought.exceptions import CoboughtError, TooManyItemsetsError
from cobought.fpm.rules.schema import RULE_SIDES
from cobought.fpm.rules.scoring import score_batch
from cobought.fpm.rules.tables import build_rule_tables, with_empty_aggregates
from cobought.fpm.search.criteria import SearchCriteria
from cobought.fpm.search.numba_engine import find_itemsets
from cobought.fpm.search.search_space import build_search_space
from cobought.fpm.search.sharding import MAX_RANKS_PER_TASK
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.dataset_statistics import BasketDataset, compute_dataset_statistics
from cobought.stats.losses import shrink_to_base_rate

# The NUL character keeps these distinct from the items of any input.
NEGATIVE_CLASS_ITEM = "\0no"
POSITIVE_CLASS_ITEM = "\0yes"
CLASS_ITEMS = pa.array([NEGATIVE_CLASS_ITEM, POSITIVE_CLASS_ITEM])  # indexed by the label

MAX_CANDIDATES_PER_LENGTH = 50_000
MIN_RULE_LENGTH = 2  # one condition and the class item
RARE_CLASS_FRACTION = Fraction(1, 10)  # a rarer class lowers `min_support` in proportion
SAMPLE_SIZE_MARGIN = 1.1  # a sample can have more items per row than the whole dataset

CANDIDATE_SCHEMA = pa.schema(
    {
        "antecedent": pa.list_(pa.string()),
        "consequent": pa.list_(pa.string()),  # one of CLASS_ITEMS
        "score": pa.float64(),  # the m-estimate of the rule's confidence
    }
)


class CandidateRules(NamedTuple):
    """Class association rules, and the statistics of the rows that they were mined from.

    Attributes
    ----------
    table : pyarrow.Table
        The rules, with `CANDIDATE_SCHEMA`, in descending order of score.
    max_antecedent_length : int
        The largest number of conditions that was searched.
    training_row_count : int
        The number of training rows, before any sampling.
    base_rate : float
        The fraction of those rows that are positive.
    """

    table: pa.Table
    max_antecedent_length: int
    training_row_count: int
    base_rate: float


def mine_candidates(
    training: BlockDataset, criteria: SearchCriteria, alpha: float
) -> CandidateRules:
    """Mine the significant rules that predict either class.

    Parameters
    ----------
    training : BlockDataset of BasketBlock
        The training rows, with their labels.
    criteria : SearchCriteria
        Its `max_length` includes the class item, and is lowered until the search is within
        `max_itemsets`. Its `min_support` is lowered if a class is rare.
    alpha : float
        The significance level.

    Returns
    -------
    CandidateRules
        At most `MAX_CANDIDATES_PER_LENGTH` rules of each length.

    Raises
    ------
    CoboughtError
        If all rows have the same label.
    TooManyItemsetsError
        If even the rules with one condition exceed `criteria.max_itemsets`.
    """
    with CacheScope() as caches:
        baskets = _build_class_baskets(training, caches)
        row_count = baskets.basket_count
        base_rate = _compute_base_rate(baskets)

        # One task searches all rows of a class. If they would not fit in it, a sample is mined.
        stride = int(baskets.item_counts.sum() * SAMPLE_SIZE_MARGIN) // MAX_RANKS_PER_TASK + 1
        if stride > 1:
            baskets.unpersist()
            sample = training.map(partial(sample_rows, stride=stride))
            baskets = _build_class_baskets(sample, caches)

        min_support = _scale_min_support(criteria.min_support, base_rate, row_count)
        criteria = replace(criteria, consequent_items=CLASS_ITEMS, min_support=min_support)
        for max_length in range(criteria.max_length, MIN_RULE_LENGTH - 1, -1):
            with suppress(TooManyItemsetsError), translate_errors():
                criteria = replace(criteria, max_length=max_length)
                return CandidateRules(
                    table=_search_rules(baskets, criteria, alpha, base_rate),
                    max_antecedent_length=max_length - 1,
                    training_row_count=row_count,
                    base_rate=base_rate,
                )
    raise TooManyItemsetsError(
        f"the search would exceed {OPTION.max_itemsets} ({criteria.max_itemsets:,}). "
        f"Raise {OPTION.min_support} or {OPTION.min_count}, or lower {OPTION.bins}."
    )


def is_positive_rule(rules: pa.Table) -> Array:
    """Return a mask of the `rules` whose consequent is the positive class."""
    return np.array(pc.equal(pc.list_flatten(rules["consequent"]), POSITIVE_CLASS_ITEM), bool)


def _build_class_baskets(rows: BlockDataset, caches: CacheScope) -> BasketDataset:
    blocks = rows.map(_append_class_items)
    return compute_dataset_statistics(blocks, (), "the training rows", caches)


def _append_class_items(blocks: Iterator[BasketBlock]) -> Iterator[BasketBlock]:
    """Append `CLASS_ITEMS` to each block's dictionary, and the row's class item to each row."""
    for block in blocks:
        offsets = block.item_codes.offsets
        class_codes = len(block.items) + get_labels(block)
        item_codes = RaggedArray(
            offsets=offsets + np.arange(len(offsets)),
            values=np.insert(block.item_codes.values, offsets[1:], class_codes),
        )
        items = pa.concat_arrays([block.items, CLASS_ITEMS])
        yield replace(block, item_codes=item_codes, items=items)


def _compute_base_rate(baskets: BasketDataset) -> float:
    negative_index, positive_index = find_indices(CLASS_ITEMS, baskets.items)
    if negative_index < 0 or positive_index < 0:
        raise CoboughtError(
            "the target is the same in every training row, so there is nothing to predict. "
            f"Check {OPTION.target}."
        )
    return float(baskets.item_counts[positive_index] / baskets.basket_count)


def _scale_min_support(min_support: Fraction, base_rate: float, row_count: int) -> Fraction:
    """Lower `min_support`, a fraction of all rows, so that a rare class can reach it."""
    minority_count = int(min(base_rate, 1 - base_rate) * row_count)
    minority_fraction = Fraction(minority_count, row_count)
    return min_support * min(Fraction(1), minority_fraction / RARE_CLASS_FRACTION)


def _search_rules(
    baskets: BasketDataset, criteria: SearchCriteria, alpha: float, base_rate: float
) -> pa.Table:
    """Run the search, and collect the best significant rules of each length."""
    with CacheScope() as caches:
        space = build_search_space(baskets, criteria, has_variable_basket_size=False, prune=True)
        itemsets = find_itemsets(baskets, space, caches)
        build_tables = partial(build_rule_tables, space=itemsets.space, include_test_evidence=True)
        rule_tables = itemsets.batches.map(with_empty_aggregates).map(build_tables)
        select_candidates = partial(_select_task_candidates, alpha=alpha, base_rate=base_rate)
        task_candidates = rule_tables.map(select_candidates).collect()
    return _select_best_rules([CANDIDATE_SCHEMA.empty_table(), *task_candidates])


def _select_task_candidates(
    rule_tables: Iterator[pa.Table], alpha: float, base_rate: float
) -> Iterator[pa.Table]:
    """Reduce a task's rules to its best significant ones, a table at a time to bound memory."""
    best_tables: list[pa.Table] = []  # one table, or none if the task has no input
    for rules in rule_tables:
        candidates = _score_significant_rules(rules, alpha, base_rate)
        best_tables = [_select_best_rules([*best_tables, candidates])]
    yield from best_tables


def _score_significant_rules(rules: pa.Table, alpha: float, base_rate: float) -> pa.Table:
    """Keep the rules that pass the productivity test, as a table with `CANDIDATE_SCHEMA`."""
    counts = rules.drop_columns(list(RULE_SIDES)).to_pandas()
    test_results = score_batch(counts, ("log_p", "significant"), alpha)
    rules = rules.filter(pa.array(test_results["significant"]))
    class_priors = np.where(is_positive_rule(rules), base_rate, 1 - base_rate)
    scores = shrink_to_base_rate(
        rules["n_both"].to_numpy(), rules["n_antecedent"].to_numpy(), class_priors
    )
    return rules.select(["antecedent", "consequent"]).append_column("score", [scores])


def _select_best_rules(tables: list[pa.Table]) -> pa.Table:
    """Sort the rules by precedence, and keep the first `MAX_CANDIDATES_PER_LENGTH` per length."""
    rules = pa.concat_tables(tables)
    lengths = pc.list_value_length(rules["antecedent"])
    # The text breaks ties, so that the order does not depend on the partitioning.
    texts = pc.binary_join(rules["antecedent"], "\0")
    sort_keys = pa.table({"score": rules["score"], "length": lengths, "text": texts})
    precedence = [("score", "descending"), ("length", "ascending"), ("text", "ascending")]
    order = np.array(pc.sort_indices(sort_keys, precedence))

    is_kept = np.zeros(len(rules), bool)  # parallel to `order`
    for _, indices in iterate_groups(lengths.to_numpy()[order]):
        is_kept[indices[:MAX_CANDIDATES_PER_LENGTH]] = True
    return rules.take(order[is_kept])
