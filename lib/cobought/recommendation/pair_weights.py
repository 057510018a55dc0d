"""Fit a weight from each item to each other item. Their sum over a basket is an item's score.

A sum of confidences would count correlated evidence many times. So each *target* item is regressed
on the items most associated with it, its *predictors*, with a ridge penalty. EASE (Steck 2019) fits
the same regression on all items.

Let X be the 0/1 matrix of baskets by predictors, and y the target's column. The weights w solve
``(X'X + L2_PENALTY * I) w = X'y``. Every entry of X'X and X'y is the count of an item or a pair, so
the fit needs no baskets. A missing pair has the count 0.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from scipy.sparse import csr_matrix

from cobought._execution.frames import collect_arrow_table
from cobought._execution.sql import to_column
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import compute_offsets
from cobought.fpm.rules.encoding import MAX_RULES, encode_rules
from cobought.fpm.rules.pair_conversion import to_rules
from cobought.recommendation.schema import RULE_COLUMNS

L2_PENALTY = 75  # in baskets
MAX_WEIGHT = 1
MAX_PREDICTORS = 200  # per target; lowered if the total over all targets would exceed MAX_RULES
MAX_PAIRS = 5_000_000  # above it, the least frequent pairs are excluded from the fit
# To get within MAX_PAIRS, the minimum count of a pair rises through 1, 6, 16, 36 and so on.
_MIN_COUNT_FACTOR = 2
_MIN_COUNT_INCREMENT = 4


def build_weighted_rules(pairs: DataFrame, segment_by: Sequence[str]) -> pa.Table:
    """Collect both rules of each pair, and fit their weights on the driver.

    Parameters
    ----------
    pairs : DataFrame
        Rows of the table `pairs`.
    segment_by : sequence of str
        Each segment is fitted separately.

    Returns
    -------
    pyarrow.Table
        The rules with a positive weight, ordered by `rule_id`. The columns are `segment_by`,
        RULE_COLUMNS, `n_antecedent`, `n_both`, and the weight as `score`.
    """
    rules = _collect_both_directions(_select_frequent_pairs(pairs), segment_by)
    weights = fit_rule_weights(rules, segment_by)
    return rules.append_column("score", [weights]).filter(weights > 0)


def fit_rule_weights(rules: pa.Table, segment_by: Sequence[str]) -> Array:
    """Fit one ridge regression per consequent, on the antecedents of its strongest rules.

    Parameters
    ----------
    rules : pyarrow.Table
        Both a -> b and b -> a for each pair, with the columns `segment_by`, `antecedent`,
        `consequent`, `n_antecedent` and `n_both`. Among equally strong rules, the first is used.
    segment_by : sequence of str

    Returns
    -------
    Array
        float64, by rule: the coefficient of its antecedent, capped at MAX_WEIGHT. It may be
        negative, and is 0 if the antecedent was not selected as a predictor.
    """
    encoded = encode_rules(rules, segment_by)
    rank_count = len(encoded.vocabulary)
    predictors = encoded.antecedents.values
    targets = encoded.consequents.values
    pair_counts = rules["n_both"].to_numpy().astype(float)
    item_counts = np.zeros(rank_count)
    item_counts[predictors] = rules["n_antecedent"].to_numpy()
    gram_diagonal = item_counts + L2_PENALTY
    gram_triangle = _build_lower_triangle(targets, predictors, pair_counts, rank_count)

    # For one target, this orders the predictors by cosine, shrunk toward 0 for rare items.
    rule_order = np.lexsort((-pair_counts / np.sqrt(gram_diagonal[predictors]), targets))
    rule_counts = np.bincount(targets, minlength=rank_count)
    first_indices = compute_offsets(rule_counts)[:-1]
    predictor_counts = _limit_predictor_counts(rule_counts)

    weights = np.zeros(len(rules))
    for first_index, predictor_count in zip(first_indices, predictor_counts, strict=True):
        rule_indices = rule_order[first_index : first_index + predictor_count]
        gram_matrix = _build_gram_matrix(gram_triangle, gram_diagonal, predictors[rule_indices])
        weights[rule_indices] = np.linalg.solve(gram_matrix, pair_counts[rule_indices])
    return np.minimum(weights, MAX_WEIGHT)


def _select_frequent_pairs(pairs: DataFrame) -> DataFrame:
    """Raise the minimum count until at most MAX_PAIRS pairs remain."""
    min_count = 1
    while pairs.where(f"n_both >= {min_count}").count() > MAX_PAIRS:
        min_count = _MIN_COUNT_FACTOR * min_count + _MIN_COUNT_INCREMENT
    return pairs.where(f"n_both >= {min_count}")


def _collect_both_directions(pairs: DataFrame, segment_by: Sequence[str]) -> pa.Table:
    columns = [to_column(name) for name in (*segment_by, *RULE_COLUMNS, "n_antecedent", "n_both")]
    forward_rules = to_rules(pairs, segment_by).select(*columns)
    mirrored_rules = to_rules(pairs, segment_by, mirrored=True).select(*columns)
    rules = collect_arrow_table(forward_rules.union(mirrored_rules))
    return rules.sort_by("rule_id")  # so that every run breaks ties in the same way


def _build_lower_triangle(rows: Array, columns: Array, values: Array, size: int) -> csr_matrix:
    """Build the part below the diagonal of a symmetric matrix whose indices are ranks."""
    # Ranks are in descending order of rule count. So each pair is stored in the row of the item
    # with fewer pairs, and an item that pairs with nearly all others has no long row.
    is_lower = columns < rows
    coordinates = (rows[is_lower], columns[is_lower])
    return csr_matrix((values[is_lower], coordinates), shape=(size, size))


def _limit_predictor_counts(rule_counts: Array) -> Array:
    """Cap each count at the highest limit up to MAX_PREDICTORS whose total is within MAX_RULES."""
    max_limit = max(
        limit
        for limit in range(MAX_PREDICTORS + 1)
        if np.minimum(rule_counts, limit).sum() <= MAX_RULES
    )
    return np.minimum(rule_counts, max_limit)


def _build_gram_matrix(lower_triangle: csr_matrix, diagonal: Array, ranks: Array) -> Array:
    """Return the rows and columns `ranks` of the penalized Gram matrix, as a dense array."""
    diagonal_matrix = np.diag(diagonal[ranks])
    if len(ranks) <= 1:  # skips the slow sparse indexing
        return diagonal_matrix
    pair_counts = lower_triangle[ranks][:, ranks].toarray()
    return pair_counts + pair_counts.T + diagonal_matrix
