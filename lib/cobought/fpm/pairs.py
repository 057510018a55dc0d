"""The `pairs` job: score each pair of products once, and list each product's best partners."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from cobought._execution.arrow import to_column_dict
from cobought._execution.caching import persist_frame
from cobought._execution.frames import create_frame
from cobought._execution.schemas import to_spark_schema
from cobought._execution.sql import to_column
from cobought._execution.windows import with_row_number
from cobought._messages import OPTION
from cobought.fpm.metadata import SearchMetadata
from cobought.fpm.options import PairsOptions
from cobought.fpm.rule_mining import generate_scored_rules
from cobought.fpm.rules.pair_conversion import (
    PAIR_COLUMNS,
    RELATED_COLUMNS,
    explode_directions,
    to_pairs,
    with_item_names,
)
from cobought.fpm.rules.ranking import RuleOrder, filter_rules, with_rank
from cobought.fpm.rules.schema import build_rule_schema, list_rule_columns
from cobought.fpm.search.numba_engine import find_itemsets
from cobought.fpm.search.search_space import SearchSpace, build_search_space
from cobought.fpm.search_setup import (
    build_threshold_criteria,
    check_customers_known,
    record_search,
    with_catalog_constraints,
)
from cobought.fpm.spec import PAIRS
from cobought.pipeline.api import call_job
from cobought.pipeline.inputs import (
    check_no_name_conflict,
    resolve_job_columns,
    with_encodings,
    with_item_catalog,
)
from cobought.pipeline.job import Job, JobOutput
from cobought.pipeline.result import Result
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.config import AttributeColumns
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.preprocessing.item_catalog import build_item_name_table, describe_uncataloged_items
from cobought.stats.columns import SCORED_COLUMNS
from cobought.storage.run import Run

DEFAULT_MIN_SUPPORT = Fraction(1, 100_000)
PAIR_LENGTH = 2
_RELATED_COLUMN_BY_PAIR_COLUMN = {
    "item_a": "item",
    "label_a": "label",
    "item_b": "other",
    "label_b": "other_label",
    "group_b": "other_group",
}


def pairs(baskets: Any, item_table: Any = None, **options: Any) -> Result:
    """Find the pairs of products that sell together, and each product's best partners.

    Parameters
    ----------
    baskets : DataFrame or list
        A Spark or pandas DataFrame in any supported layout, or a list or Series of baskets.
    item_table : DataFrame, optional
        One row per product, with its label and its groups.
    **options
        The flags of ``cobought pairs`` as keywords, such as `min_count` and `top_k`.

    Returns
    -------
    Result
        The tables `pairs`, `related` and `pair_items`; with `levels` also `pair_products`.

    Raises
    ------
    CoboughtError
        If the input or an option is invalid, or the result would exceed a size limit.

    Examples
    --------
    >>> result = cobought.pairs([["tea", "milk"], ["tea", "milk"], ["tea"]], min_count=2)
    >>> result.pairs.select("item_a", "item_b", "n_both").collect()
    [Row(item_a='milk', item_b='tea', n_both=2)]
    """
    return call_job(PAIRS, baskets, options, item_table=item_table)


class PairsJob(Job[PairsOptions]):
    """Mines itemsets of two items, and scores only the rule from each one's lesser item."""

    def resolve_input(self) -> ResolvedInput:
        options = self.options
        output_columns = [*PAIR_COLUMNS, *RELATED_COLUMNS, *list_rule_columns(()), "count"]
        check_no_name_conflict(options.segment_by, output_columns, OPTION.segment_by)
        attributes = AttributeColumns(
            segments=options.segment_by, uses_customers=True, value_sql=options.value_col
        )
        resolved = resolve_job_columns(self.context, attributes)
        resolved = with_item_catalog(resolved, self.context, options.across)
        return with_encodings(resolved, options)

    def build_schemas(
        self, resolved: ResolvedInput, baskets: BasketDataset
    ) -> dict[str, StructType]:
        """Plan the queries on empty tables, which also checks `keep`."""
        spark = self.context.spark
        rule_schema = build_rule_schema(baskets.segments.schema, baskets.items.type)
        name_schema = to_spark_schema(build_item_name_table(baskets.items[:0], None).schema)
        no_names = spark.createDataFrame([], name_schema)
        no_pairs = self._select_pairs(spark.createDataFrame([], rule_schema), no_names)
        return {
            "pairs": self._build_pairs_table(no_pairs, no_names).schema,
            "related": self._build_related_table(no_pairs, no_names).schema,
        }

    def compute_output(self, resolved: ResolvedInput, baskets: BasketDataset) -> JobOutput:
        context = self.context
        with context.run_stage("count pairs"):
            space = self._build_search_space(resolved, baskets)
            itemsets = find_itemsets(baskets, space, context.caches)
        rules = generate_scored_rules(context, baskets, itemsets, self._computed_columns)
        baskets.unpersist()

        with context.run_stage("select pairs"):
            items = _build_item_table(space, resolved.catalog)
            names = create_frame(context.spark, items.select(["item", "label", "group"])).distinct()
            selected = persist_frame(self._select_pairs(rules, names), context.caches).frame
        tables = {
            "pairs": self._build_pairs_table(selected, names),
            "related": self._build_related_table(selected, names),
            "pair_items": create_frame(context.spark, items),
        }
        if self.options.levels:
            tables["pair_products"] = create_frame(context.spark, resolved.catalog)

        metadata = context.create_metadata(SearchMetadata, resolved, baskets)
        record_search(metadata, space, self._computed_columns, self._order)
        if resolved.catalog is not None:
            metadata.remarks += describe_uncataloged_items(baskets, resolved.catalog)
        return JobOutput(Run(metadata, tables))

    @property
    def _computed_columns(self) -> tuple[str, ...]:
        return (*SCORED_COLUMNS, "extra_value") if self.options.value_col else SCORED_COLUMNS

    @property
    def _order(self) -> RuleOrder:
        return RuleOrder.from_options(self.options.rank_by, self._computed_columns)

    def _build_search_space(self, resolved: ResolvedInput, baskets: BasketDataset) -> SearchSpace:
        check_customers_known(self.options, baskets)
        criteria = build_threshold_criteria(
            self.options,
            PAIR_LENGTH,
            default_min_support=DEFAULT_MIN_SUPPORT,
            always_applies_default_count=bool(self.options.segment_by),
        )
        criteria = with_catalog_constraints(criteria, self.options, resolved, baskets)
        criteria = replace(criteria, has_one_rule_per_pair=True)
        return build_search_space(
            baskets,
            criteria,
            has_variable_basket_size=resolved.has_variable_basket_size,
            prune=True,
        )

    def _select_pairs(self, rules: DataFrame, names: DataFrame) -> DataFrame:
        """Convert rules to pairs, and apply `keep`. Names stay out of the result, to save cache."""
        selected = to_pairs(rules, self.options.segment_by)
        if not self.options.keep:
            return selected
        named = with_item_names(selected, names)
        filtered = filter_rules(named, self.options.keep, self._computed_columns)
        return filtered.select(*map(to_column, selected.columns))

    def _build_pairs_table(self, selected: DataFrame, names: DataFrame) -> DataFrame:
        segment_by = self.options.segment_by
        ranked = with_rank(selected, segment_by, self._order)
        if self.options.top_pairs:
            ranked = ranked.where(F.col("rank") <= self.options.top_pairs)
        return with_item_names(ranked, names).select(*map(to_column, (*segment_by, *PAIR_COLUMNS)))

    def _build_related_table(self, selected: DataFrame, names: DataFrame) -> DataFrame:
        segment_by = self.options.segment_by
        order = self._order
        directed = explode_directions(selected, segment_by, order.ranking_column)
        ranked = with_row_number(directed, "rank", [*segment_by, "item_a"], order.to_sort_columns())
        best = ranked.where(F.col("rank") <= self.options.top_k)
        related = with_item_names(best, names).withColumnsRenamed(_RELATED_COLUMN_BY_PAIR_COLUMN)
        return related.select(*map(to_column, (*segment_by, *RELATED_COLUMNS)))


def _build_item_table(space: SearchSpace, catalog: pa.Table | None) -> pa.Table:
    """Return `pair_items`: each segment's frequent items, with their names and counts."""
    vocabulary = space.vocabulary
    names = build_item_name_table(vocabulary.items, catalog).take(vocabulary.item_by_rank)
    segment_columns = vocabulary.get_segment_columns(vocabulary.segment_by_rank)
    return pa.table({**segment_columns, **to_column_dict(names), "count": space.item_counts})
