"""Order, filter and rank scored rules: the options `rank_by`, `keep`, `top_k` and `top_k_per`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from cobought._execution.sql import analyze_plan, explain_sql_errors, to_column
from cobought._execution.windows import with_row_number
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.column_names import find_referenced_columns
from cobought.stats.columns import SCORED_COLUMNS, TEST_RESULT_COLUMNS, select_ranking_column

DEFAULT_MEASURE = "cosine"

# `with_rank` buckets scores on a signed logarithmic scale, so a bucket spans about 5% of its score.
_SCORE_SCALE = 1e3  # the scale is about linear for scores below the reciprocal of this
_BUCKETS_PER_LOG_UNIT = 20
_MAX_SCORE_BUCKET = 1e5  # for an infinite score
_NULL_SCORE_BUCKET = -1e9
_BUCKETS_PER_PASSED_TEST = 1e6  # exceeds the range of the buckets of finite scores


@dataclass(frozen=True)
class RuleOrder:
    """The order of rules in every output, best first. No two rules of a segment tie.

    Attributes
    ----------
    ranking_column : str
        The score column to sort by, descending.
    test_columns : tuple of str
        Boolean columns that take precedence over `ranking`, the strictest test first.
    """

    ranking_column: str
    test_columns: tuple[str, ...] = ()

    @classmethod
    def from_options(cls, rank_by: str | None, computed_columns: Collection[str]) -> "RuleOrder":
        """Order by the measure `rank_by` alone, or else by the tests and then DEFAULT_MEASURE."""
        if rank_by:
            return cls(select_ranking_column(rank_by, computed_columns))
        test_columns = [name for name in reversed(TEST_RESULT_COLUMNS) if name in computed_columns]
        return cls(select_ranking_column(DEFAULT_MEASURE, computed_columns), tuple(test_columns))

    def to_sort_columns(self, *tie_breakers: str) -> list[Column]:
        """Return the sort keys. Ties go by `n_both`, then by `tie_breakers` or else `rule_id`."""
        descending_names = (*self.test_columns, self.ranking_column, "n_both")
        ascending_names = tie_breakers or ("rule_id",)
        return [*map(F.desc_nulls_last, descending_names), *map(F.asc, ascending_names)]


def filter_rules(
    rules: DataFrame, condition: str | None, computed_columns: Collection[str]
) -> DataFrame:
    """Apply the option `keep`.

    Parameters
    ----------
    rules : DataFrame
    condition : str or None
        A SQL condition on the columns of `rules`. None keeps all the rules.
    computed_columns : collection of str
        The score columns that were computed. The others are NULL.

    Returns
    -------
    DataFrame

    Raises
    ------
    CoboughtError
        If `condition` is invalid, or refers to a score that was not computed.
    """
    if not condition:
        return rules
    for name in find_referenced_columns(condition, SCORED_COLUMNS):
        if name not in computed_columns:
            raise CoboughtError(
                f"{OPTION.keep} uses {name}, which {OPTION.measures} left out of these rules."
            )
    with explain_sql_errors(OPTION.keep, condition):
        return analyze_plan(rules.where(condition))


def select_top_rules(
    rules: DataFrame, top_k: int, group_by: Sequence[str], sort_columns: list[Column]
) -> DataFrame:
    """Keep the first `top_k` rules of each group.

    Parameters
    ----------
    rules : DataFrame
    top_k : int
    group_by : sequence of str
        The columns that define the groups. If it is empty, all rules form one group.
    sort_columns : list of Column
        From `RuleOrder.to_sort_columns`.

    Returns
    -------
    DataFrame
        The columns of `rules`. It is sorted only if `group_by` is empty.
    """
    if not group_by:
        return rules.orderBy(sort_columns).limit(top_k)
    numbered_rules = with_row_number(rules, "_row_number", group_by, sort_columns)
    return numbered_rules.where(F.col("_row_number") <= top_k).drop("_row_number")


def with_rank(
    rows: DataFrame, group_by: Sequence[str], order: RuleOrder, *tie_breakers: str
) -> DataFrame:
    """Add the column `rank`, which numbers the rows of each group from 1.

    A single window would move a whole group to one task. Instead, rows are numbered within narrow
    buckets of the order, and each bucket is offset by the total size of the better buckets.

    Parameters
    ----------
    rows : DataFrame
        It is read twice.
    group_by : sequence of str
        The columns that define the groups. If it is empty, all rows form one group.
    order : RuleOrder
    *tie_breakers : str
        As in `RuleOrder.to_sort_columns`.

    Returns
    -------
    DataFrame
        The columns of `rows`, then `rank`.
    """
    bucketed_rows = rows.withColumn("_bucket", _compute_bucket(order))
    bucket_keys = [*group_by, "_bucket"]
    key_aliases = {name: f"_key{index}" for index, name in enumerate(bucket_keys)}

    # The constant gives the window a partition key even if group_by is empty.
    group_window = Window.partitionBy(F.lit(0), *map(to_column, group_by))
    cumulative_size = F.sum("count").over(group_window.orderBy(F.desc("_bucket")))
    bucket_sizes = bucketed_rows.groupBy(*map(to_column, bucket_keys)).count()
    bucket_offsets = bucket_sizes.select(
        *(to_column(name).alias(alias) for name, alias in key_aliases.items()),
        (cumulative_size - F.col("count")).alias("_offset"),
    )

    sort_columns = order.to_sort_columns(*tie_breakers)
    numbered_rows = with_row_number(bucketed_rows, "_row_number", bucket_keys, sort_columns)
    is_same_bucket = [
        to_column(name).eqNullSafe(F.col(alias)) for name, alias in key_aliases.items()
    ]
    joined_rows = numbered_rows.join(F.broadcast(bucket_offsets), is_same_bucket, "inner")
    rank = F.col("_offset") + F.col("_row_number")
    return joined_rows.select(*map(to_column, rows.columns), rank.alias("rank"))


def _compute_bucket(order: RuleOrder) -> Column:
    """Discretize `order`: more passed tests, and then a higher score, give a higher bucket."""
    score = F.col(order.ranking_column)
    log_score = F.signum(score) * F.log1p(F.abs(score) * _SCORE_SCALE)
    score_bucket = F.coalesce(F.round(log_score * _BUCKETS_PER_LOG_UNIT), F.lit(_NULL_SCORE_BUCKET))
    score_bucket = F.least(score_bucket, F.lit(_MAX_SCORE_BUCKET))
    passed_test_count = F.lit(0)
    for name in order.test_columns:
        passed_test_count += F.coalesce(F.col(name).cast("int"), F.lit(0))
    return passed_test_count * _BUCKETS_PER_PASSED_TEST + score_bucket
