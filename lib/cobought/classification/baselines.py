"""Evaluate a rule list against baselines, all on the same test rows.

The baselines are the base rate and, where pyspark.ml is available, logistic regression and CART.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cobought._execution.caching import CacheScope, persist_frame
from cobought._execution.capabilities import get_capabilities
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._kernels.compilation import Array
from cobought.classification.baseline_features import (
    RULE_PROBABILITY_COLUMN,
    assemble_features,
    build_row_frame,
)
from cobought.classification.baseline_models import FittedModel, fit_baselines
from cobought.classification.rule_list import RuleList
from cobought.classification.splits import SPLIT_COUNT, SPLIT_ID_COLUMN, TEST, TRAINING, VALIDATION
from cobought.exceptions import CoboughtError
from cobought.preprocessing.config import ColumnEncoding
from cobought.stats.losses import (
    MisclassificationCosts,
    compute_cross_products,
    compute_losses,
    compute_mean_and_standard_error,
)

METRICS = ("accuracy", "log_loss", "brier", "cost")
EVALUATION_SCHEMA = pa.schema(
    [
        ("model", pa.string()),
        ("n_test", pa.int64()),
        *((metric + suffix, pa.float64()) for metric in METRICS for suffix in ("", "_se")),
        ("settings", pa.string()),
    ]
)


def evaluate_against_baselines(
    labeled: SparkBlockDataset,
    rule_list: RuleList,
    encodings: Mapping[str, ColumnEncoding],
    costs: MisclassificationCosts,
) -> pa.Table:
    """Fit the baselines, and measure them and the rule list on the test split.

    Each baseline is fitted on the training split, and its hyperparameters are selected by their
    log loss on the validation split.

    Parameters
    ----------
    labeled : SparkBlockDataset of BasketBlock
        Rows whose attributes include the label, the split and the `list_numeric_columns`.
    rule_list : RuleList
        The list that was fitted on the training split.
    encodings : mapping of str to ColumnEncoding
        The encoding of each feature column of a wide table. It is empty for other layouts.
    costs : MisclassificationCosts
        They determine the decision threshold and the metric "cost".

    Returns
    -------
    pyarrow.Table
        A row with `EVALUATION_SCHEMA` for each of "base_rate" and "rules" and, where pyspark.ml is
        available, "logistic" and "cart".

    Raises
    ------
    CoboughtError
        If the test split is empty.
    """
    models = [
        FittedModel("base_rate", "", F.lit(rule_list.base_rate)),
        FittedModel("rules", f"{rule_list.rule_count} rules", F.col(RULE_PROBABILITY_COLUMN)),
    ]
    is_training = F.col(SPLIT_ID_COLUMN) == TRAINING
    with CacheScope() as caches:
        rows = persist_frame(build_row_frame(labeled, rule_list, encodings), caches).frame
        if get_capabilities(rows.sparkSession).has_mllib:
            rows = persist_frame(assemble_features(rows), caches).frame
            models += fit_baselines(rows.where(is_training), rule_list.base_rate)
        cross_products = _compute_metric_products(rows.where(~is_training), models, costs)

    validation_products = dict(zip(METRICS, cross_products[VALIDATION], strict=True))
    test_products = dict(zip(METRICS, cross_products[TEST], strict=True))
    test_row_count = int(test_products["log_loss"][0, 0])
    if test_row_count == 0:
        raise CoboughtError("too few rows with a known target: the test split is empty.")

    identity = np.eye(len(models))
    validation_losses, _ = compute_mean_and_standard_error(
        validation_products["log_loss"], identity
    )
    selected_indices = _select_best_settings(models, validation_losses)
    columns: dict[str, Any] = {
        "model": [models[index].name for index in selected_indices],
        "n_test": [test_row_count] * len(selected_indices),
        "settings": [models[index].settings for index in selected_indices],
    }
    for metric in METRICS:
        means, standard_errors = compute_mean_and_standard_error(test_products[metric], identity)
        columns[metric] = means[selected_indices]
        columns[f"{metric}_se"] = standard_errors[selected_indices]
    return pa.table(columns, schema=EVALUATION_SCHEMA)


def _select_best_settings(models: list[FittedModel], losses: Array) -> list[int]:
    """For each distinct name in `models`, return the index of the first with the lowest loss."""
    best_index_by_name: dict[str, int] = {}
    for index, model in enumerate(models):
        best_index = best_index_by_name.setdefault(model.name, index)
        if losses[index] < losses[best_index]:
            best_index_by_name[model.name] = index
    return list(best_index_by_name.values())


def _compute_metric_products(
    rows: DataFrame, models: list[FittedModel], costs: MisclassificationCosts
) -> Array:
    """Apply all models in one pass, and return `compute_cross_products` by [split, metric]."""
    probability_columns = [f"probability_{index}" for index in range(len(models))]
    for model, column_name in zip(models, probability_columns, strict=True):
        rows = model.add_probability_column(rows, column_name)
    predictions = SparkBlockDataset(rows.select(SPLIT_ID_COLUMN, "label", *probability_columns))
    sum_products = partial(
        _sum_metric_products, probability_columns=probability_columns, costs=costs
    )
    return np.sum(predictions.map(sum_products).collect(), axis=0)


def _sum_metric_products(
    tables: Iterator[pa.Table], probability_columns: list[str], costs: MisclassificationCosts
) -> Iterator[Array]:
    """Compute one task's term of `_compute_metric_products`."""
    matrix_size = 1 + len(probability_columns)
    cross_products = np.zeros((SPLIT_COUNT, len(METRICS), matrix_size, matrix_size))
    for table in tables:
        split_ids = np.array(table[SPLIT_ID_COLUMN])
        labels = np.array(table["label"])
        probabilities = np.array([np.array(table[name]) for name in probability_columns])
        for split_id in (VALIDATION, TEST):
            is_in_split = split_ids == split_id
            losses = compute_losses(labels[is_in_split], probabilities[:, is_in_split], costs)
            cross_products[split_id] += [compute_cross_products(losses[name]) for name in METRICS]
    yield cross_products
