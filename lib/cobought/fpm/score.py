"""Compute the measures of rules that were counted elsewhere."""

from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from cobought._execution.arrow import to_contiguous_array
from cobought._execution.caching import CacheScope
from cobought._execution.errors import translate_errors
from cobought._execution.frames import collect_arrow_table
from cobought._execution.session import count_cores
from cobought._kernels.limits import MAX_ITEMSET_LENGTH
from cobought._messages import format_list
from cobought.exceptions import CoboughtError
from cobought.fpm.options import MAX_ITEMSET_LIMIT, ScoreOptions
from cobought.fpm.rule_mining import generate_unscored_rules
from cobought.fpm.rules.schema import list_rule_columns
from cobought.fpm.rules.scoring import IS_PAIR_COLUMN, score_batch, with_scores
from cobought.fpm.search.batches import build_itemset_batches
from cobought.fpm.search.criteria import SearchCriteria
from cobought.fpm.search.mllib_engine import shuffle_itemsets_by_shard
from cobought.fpm.search.search_space import SearchSpace
from cobought.fpm.search.vocabulary import ItemVocabulary
from cobought.stats.columns import SCORED_COLUMNS, TEST_RESULT_COLUMNS, select_computed_columns
from cobought.stats.measures import COUNT_COLUMNS, MEASURES

_NON_NUMERIC_MESSAGE = f"the columns {format_list(COUNT_COLUMNS)} must hold numbers."


def score(rules: Any, **options: Any) -> Any:
    """Add every measure, confidence interval and test that the input allows.

    Parameters
    ----------
    rules : DataFrame or pyspark.ml.fpm.FPGrowthModel
        A Spark or pandas DataFrame needs the columns `n`, `n_antecedent`, `n_consequent` and
        `n_both`. A pandas DataFrame is scored without a JVM.
    **options
        `measures` and `alpha`, as in `mine`.

    Returns
    -------
    DataFrame
        Of the same kind as `rules`, with the scored columns. For a model it is the table `rules`,
        in which `beyond_basket_size` is NULL.

    Raises
    ------
    CoboughtError
        If a count column is missing, or a row's counts are impossible.

    Examples
    --------
    >>> counts = {"n": [100], "n_antecedent": [20], "n_consequent": [50], "n_both": [15]}
    >>> cobought.score(pandas.DataFrame(counts))["lift"].tolist()
    [1.5]
    """
    score_options = ScoreOptions.parse(options)
    computed_columns = select_computed_columns(score_options.measures)
    if hasattr(type(rules), "freqItemsets"):
        with translate_errors():
            return _score_model(rules, computed_columns, score_options.alpha)
    if missing := [name for name in COUNT_COLUMNS if name not in getattr(rules, "columns", ())]:
        raise CoboughtError(
            f"score needs an FPGrowthModel, or a frame with the columns {format_list(missing)}."
        )
    if isinstance(rules, pd.DataFrame):
        return _score_pandas_frame(rules, computed_columns, score_options.alpha)
    return _score_spark_frame(rules, computed_columns, score_options.alpha)


def register_measures(spark: SparkSession, prefix: str = "") -> list[str]:
    """Register each measure as a SQL function of (n, n_antecedent, n_consequent, n_both).

    Parameters
    ----------
    spark : SparkSession
        The session to register them in.
    prefix : str
        Prepended to each measure's name.

    Returns
    -------
    list of str
        The names of the functions.

    Examples
    --------
    >>> names = cobought.register_measures(spark, prefix="rule_")
    >>> spark.sql("select rule_lift(100, 20, 50, 15) as lift").collect()
    [Row(lift=1.5)]
    """
    for name in MEASURES:
        spark.udf.register(prefix + name, _create_measure_udf(name))
    return [prefix + name for name in MEASURES]


def _create_measure_udf(measure_name: str) -> Any:
    def compute_measure(*counts: pd.Series) -> pd.Series:
        columns = dict(zip(COUNT_COLUMNS, counts, strict=True))
        return score_batch(columns, [measure_name], alpha=0)[measure_name]

    return F.pandas_udf(compute_measure, "double")  # type: ignore[call-overload]


def _score_spark_frame(
    rules: DataFrame, computed_columns: tuple[str, ...], alpha: float
) -> DataFrame:
    column_types = dict(rules.dtypes)
    if any(column_types[name] == "string" for name in COUNT_COLUMNS):
        raise CoboughtError(_NON_NUMERIC_MESSAGE)
    is_pair = F.lit(True)
    if column_types.get("antecedent", "").startswith("array"):
        is_pair = F.coalesce(F.size("antecedent") == 1, F.lit(False))

    if set(SCORED_COLUMNS) <= set(rules.columns):
        output_columns = rules.columns
    else:
        other_columns = [name for name in rules.columns if name not in SCORED_COLUMNS]
        output_columns = [*other_columns, *SCORED_COLUMNS]
    unscored = rules.withColumn(IS_PAIR_COLUMN, is_pair).drop(*SCORED_COLUMNS)
    return with_scores(unscored, output_columns, computed_columns, alpha)


def _score_pandas_frame(
    rules: pd.DataFrame, computed_columns: tuple[str, ...], alpha: float
) -> pd.DataFrame:
    counts = {name: rules[name] for name in COUNT_COLUMNS}
    is_pair = pd.Series(True, rules.index)
    if len(rules):
        if not all(map(pd.api.types.is_numeric_dtype, counts.values())):
            raise CoboughtError(_NON_NUMERIC_MESSAGE)
        if "antecedent" in rules and pd.api.types.is_list_like(rules["antecedent"].iloc[0]):
            is_pair = rules["antecedent"].str.len() == 1

    scores = score_batch(counts | {IS_PAIR_COLUMN: is_pair}, computed_columns, alpha)
    scores = scores.reindex(columns=SCORED_COLUMNS)
    scores = scores.astype(dict.fromkeys(TEST_RESULT_COLUMNS, "boolean"))
    unscored = rules.drop(columns=list(SCORED_COLUMNS), errors="ignore")
    return pd.concat([unscored, scores.set_axis(rules.index)], axis=1)


def _score_model(model: Any, computed_columns: tuple[str, ...], alpha: float) -> DataFrame:
    """Generate the rules again from the model's itemsets, with the counts that the tests need."""
    itemset_frame = model.freqItemsets.where(~F.exists("items", lambda item: item.isNull()))
    space = _build_model_search_space(model, itemset_frame)
    items = space.vocabulary.items
    shard_by_rank = np.arange(len(items)) % count_cores(itemset_frame.sparkSession)
    sharded = shuffle_itemsets_by_shard(itemset_frame, items, shard_by_rank, space)
    with CacheScope() as caches:  # the caller gets a plain DataFrame, and could not free a cache
        itemsets = build_itemset_batches(sharded, space, shard_by_rank, "", caches)
    rules = generate_unscored_rules(itemsets, has_tests="log_p" in computed_columns)
    return with_scores(rules, list_rule_columns(()), computed_columns, alpha)


def _build_model_search_space(model: Any, itemset_frame: DataFrame) -> SearchSpace:
    """Return one unconstrained segment, in which items are ranked in their sort order."""
    single_items = itemset_frame.where(F.size("items") == 1)
    item_frame = single_items.select(F.col("items")[0].alias("item"), "freq")
    item_table = collect_arrow_table(item_frame).sort_by("item")
    items = to_contiguous_array(item_table["item"])
    item_counts = np.array(item_table["freq"])

    # A model does not store its basket count, but lift = confidence * n / n_consequent gives it.
    rule = model.associationRules.join(item_frame, F.col("consequent")[0] == F.col("item")).head()
    if rule:
        basket_count = round(rule.lift * rule.freq / rule.confidence)
    else:
        basket_count = int(item_counts.max(initial=1))

    min_confidence = Fraction(str(model.getMinConfidence()))
    return SearchSpace(
        criteria=SearchCriteria(min_confidence=min_confidence, max_itemsets=MAX_ITEMSET_LIMIT),
        vocabulary=ItemVocabulary(
            items=items,
            segments=pa.table({}),
            segment_by_rank=np.zeros(len(items), np.int32),
            item_by_rank=np.arange(len(items)),
        ),
        item_counts=item_counts,
        is_antecedent_allowed=np.ones(len(items), bool),
        is_consequent_allowed=np.ones(len(items), bool),
        max_length=np.full(len(items), MAX_ITEMSET_LENGTH),
        basket_counts=np.array([basket_count]),
        frequent_item_counts=np.array([len(items)]),
        size_statistics=None,
    )
