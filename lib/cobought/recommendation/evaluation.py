"""Leave-one-out evaluation: hide one item of each basket, and count how often it is recommended."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from cobought._execution.arrow import find_indices, hash_rows
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import drop_duplicate_values
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.preprocessing.basket_block import BasketBlock
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.recommendation.recommender import Recommender, compute_list_positions, split_blocks

RULES_KEY = "rules"  # the key of the evaluated recommender, beside those of its baselines
_MIN_BASKET_SIZE = 2  # one item to hide, and one to recommend from
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D  # odd, so distinct hashes stay distinct modulo 2^64
_DROPPED_CODE = -1


@dataclass
class _EvaluationCounts:
    """The running totals of one recommender."""

    is_recommended: Array  # by index in `Recommender.items`: whether any basket got the item
    basket_count: int = 0
    covered_count: int = 0
    hit_count: int = 0

    @classmethod
    def from_recommender(cls, recommender: Recommender) -> "_EvaluationCounts":
        return cls(is_recommended=np.zeros(len(recommender.items), bool))

    def add_counts(self, other: "_EvaluationCounts") -> None:
        self.is_recommended |= other.is_recommended
        self.basket_count += other.basket_count
        self.covered_count += other.covered_count
        self.hit_count += other.hit_count


def evaluate_recommender(
    baskets: BasketDataset, recommender: Recommender, baselines: Mapping[str, Recommender]
) -> dict[str, dict[str, float]]:
    """Evaluate a recommender and its baselines on the same hidden items, in one pass.

    Parameters
    ----------
    baskets : BasketDataset
        Those with fewer than two items are skipped.
    recommender : Recommender
    baselines : mapping of str to Recommender
        The recommenders to compare with, by name. They have the same `top_k`.

    Returns
    -------
    dict
        For RULES_KEY and each baseline's name, these metrics, whose keys are stored with the run:

        - `n_baskets`: the number of evaluated baskets.
        - `hit_rate`: the fraction of them whose recommendations include the hidden item.
        - `hit_rate_se`: the binomial standard error of `hit_rate`.
        - `coverage`: the fraction of them with a recommendation from a rule or, for a baseline,
          with any recommendation.
        - `range_offered`: the catalog coverage, which is the fraction of the distinct items of
          `baskets` that are recommended at least once.

    Raises
    ------
    CoboughtError
        If no basket has two or more items.
    """
    recommenders = {RULES_KEY: recommender, **baselines}
    partitions = baskets.blocks.map(partial(_count_hits, recommenders=recommenders)).collect()
    evaluation = {}
    for name, evaluated in recommenders.items():
        totals = _EvaluationCounts.from_recommender(evaluated)
        for counts_by_name in partitions:
            totals.add_counts(counts_by_name[name])
        if not totals.basket_count:
            raise CoboughtError(f"{OPTION.evaluate} needs baskets of two or more items.")
        evaluation[name] = _compute_metrics(totals, evaluated.items, catalog=baskets.items)
    return evaluation


def _count_hits(
    blocks: Iterator[BasketBlock], recommenders: Mapping[str, Recommender]
) -> Iterator[dict[str, _EvaluationCounts]]:
    """Yield the totals of one partition, by recommender name."""
    counts_by_name = {
        name: _EvaluationCounts.from_recommender(recommender)
        for name, recommender in recommenders.items()
    }
    for block in split_blocks(blocks, recommenders[RULES_KEY].top_k):
        eligible = block.take_baskets(np.flatnonzero(block.item_codes.lengths >= _MIN_BASKET_SIZE))
        if not eligible.basket_count:
            continue
        visible, hidden_codes = _hide_one_item(eligible)
        for name, recommender in recommenders.items():
            counts = counts_by_name[name]
            _add_block(counts, recommender, visible, hidden_codes, is_baseline=name != RULES_KEY)
    yield counts_by_name


def _hide_one_item(block: BasketBlock) -> tuple[BasketBlock, Array]:
    """Remove each basket's item with the highest hash. Return the rest, and the removed codes."""
    # The hash depends only on the basket's id and the item, so every run hides the same item.
    item_codes = block.item_codes
    item_hashes = hash_rows(pa.table({"item": block.items}))[item_codes.values]
    basket_hashes = hash_rows(block.attributes).repeat(item_codes.lengths)
    line_hashes = (item_hashes ^ basket_hashes) * _HASH_MULTIPLIER
    max_hashes = np.maximum.reduceat(line_hashes, item_codes.offsets[:-1])
    is_hidden = line_hashes == max_hashes.repeat(item_codes.lengths)

    masked_codes = item_codes.with_values(np.where(is_hidden, _DROPPED_CODE, item_codes.values))
    visible_codes = drop_duplicate_values(masked_codes)  # it also drops negative codes
    return replace(block, item_codes=visible_codes), item_codes.values[is_hidden]


def _add_block(
    counts: _EvaluationCounts,
    recommender: Recommender,
    visible: BasketBlock,
    hidden_codes: Array,
    is_baseline: bool,
) -> None:
    """Recommend items for the baskets of `visible`, and add the outcomes to `counts`."""
    recommendations = recommender.recommend_items(visible)
    hidden_by_basket = find_indices(visible.items, recommender.items)[hidden_codes]
    is_hit = recommendations.item_indices == hidden_by_basket[recommendations.basket_indices]
    # Items from rules precede best sellers, so a basket's first item decides its coverage.
    covers_basket = compute_list_positions(recommendations.basket_indices) == 1
    if not is_baseline:
        covers_basket &= recommendations.rule_indices != recommender.best_seller_index

    counts.is_recommended[recommendations.item_indices] = True
    counts.basket_count += len(hidden_codes)
    counts.covered_count += int(covers_basket.sum())
    counts.hit_count += int(is_hit.sum())


def _compute_metrics(
    counts: _EvaluationCounts, recommender_items: pa.Array, catalog: pa.Array
) -> dict[str, float]:
    basket_count = counts.basket_count
    miss_count = basket_count - counts.hit_count
    recommended_items = recommender_items.filter(pa.array(counts.is_recommended))
    return {
        "n_baskets": basket_count,
        "hit_rate": counts.hit_count / basket_count,
        "hit_rate_se": (counts.hit_count * miss_count / basket_count**3) ** 0.5,
        "coverage": counts.covered_count / basket_count,
        "range_offered": float(np.mean(find_indices(catalog, recommended_items) >= 0)),
    }
