"""The stages from baskets to scored rules, which `mine`, `pairs` and `compare` share."""

from dataclasses import replace
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame

from cobought._execution.block_dataset import BlockDataset
from cobought._execution.capabilities import get_capabilities
from cobought._execution.schemas import to_arrow_schema, to_spark_schema
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.fpm.options import AssociationOptions, RuleOptions
from cobought.fpm.rules.counting import aggregate_itemsets
from cobought.fpm.rules.ranking import RuleOrder, filter_rules, select_top_rules
from cobought.fpm.rules.schema import RULE_SIDES, build_rule_schema, list_rule_columns, with_rule_id
from cobought.fpm.rules.scoring import with_scores
from cobought.fpm.rules.tables import (
    build_counted_rule_schema,
    build_rule_tables,
    with_empty_aggregates,
)
from cobought.fpm.search import mllib_engine, numba_engine
from cobought.fpm.search.batches import FrequentItemsets
from cobought.fpm.search.itemset_tables import build_itemset_schema
from cobought.fpm.search.limits import build_rule_limit_error
from cobought.fpm.search.search_space import build_search_space
from cobought.fpm.search_setup import build_rule_criteria, check_customers_known
from cobought.io.column_names import find_referenced_columns
from cobought.pipeline.context import JobContext
from cobought.pipeline.inputs import (
    check_no_name_conflict,
    resolve_job_columns,
    with_encodings,
    with_item_catalog,
)
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.config import AttributeColumns
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.stats.columns import select_computed_columns

ENGINES = {"numba": numba_engine.find_itemsets, "mllib": mllib_engine.find_itemsets}


def resolve_rule_input(
    context: JobContext[RuleOptions],
    attributes: AttributeColumns,
    training_range: tuple[float, float] | None = None,
) -> ResolvedInput:
    """Resolve the input, and reject the rule options that are invalid for any baskets."""
    options = context.options
    if options.engine == "mllib" and not get_capabilities(context.spark).has_mllib:
        raise CoboughtError(
            f"{OPTION.engine('mllib')} needs Spark's JVM, which Sail lacks. "
            f"Use {OPTION.engine('numba')}."
        )
    itemset_columns = build_itemset_schema(pa.schema([]), pa.string()).names
    output_columns = [*list_rule_columns(()), *itemset_columns, "confirmed"]
    check_no_name_conflict(options.segment_by, output_columns, OPTION.segment_by)

    resolved = resolve_job_columns(context, attributes)
    resolved = with_item_catalog(resolved, context, options.across)
    # The item type is unknown until the baskets are read, so a condition on items is checked then.
    if options.keep and not find_referenced_columns(options.keep, RULE_SIDES):
        segments = resolved.table.frame.select(*map(to_column, options.segment_by))
        _check_keep_condition(context, to_arrow_schema(segments.schema), pa.string())
    return with_encodings(resolved, options, training_range)


def list_computed_columns(options: RuleOptions) -> tuple[str, ...]:
    """Return the scored columns that `options` ask for. The others are NULL."""
    columns = select_computed_columns(options.measures)
    return (*columns, "extra_value") if options.value_col else columns


def mine_itemsets(
    context: JobContext[RuleOptions],
    resolved: ResolvedInput,
    baskets: BasketDataset,
    itemset_type: str = "all",
) -> FrequentItemsets:
    """Find the frequent itemsets with the selected engine.

    Parameters
    ----------
    context : JobContext
        Supplies the thresholds and the cache scope.
    resolved : ResolvedInput
        Supplies the item catalog.
    baskets : BasketDataset
        The baskets to mine, in their segments.
    itemset_type : {"all", "closed", "maximal"}
        Which itemsets the table of itemsets will list.

    Returns
    -------
    FrequentItemsets
        Cached batches of itemsets, from which rules are generated.

    Raises
    ------
    CoboughtError
        If the search exceeds `max_itemsets` or, without filters on scored rules, `max_rules`.
    """
    options = context.options
    with context.run_stage("mine itemsets"):
        if options.keep:
            _check_keep_condition(context, baskets.segments.schema, baskets.items.type)
        check_customers_known(options, baskets)
        criteria = build_rule_criteria(options, resolved, baskets)
        criteria = replace(criteria, itemset_type=itemset_type)
        if not options.filters_scored_rules:  # otherwise the limit applies after the filters
            criteria = replace(criteria, max_rules=options.max_rules)
        space = build_search_space(
            baskets,
            criteria,
            has_variable_basket_size=resolved.has_variable_basket_size,
            prune=options.engine == "numba",
        )
        itemsets = ENGINES[options.engine](baskets, space, context.caches)
        if itemsets.rule_count > criteria.max_rules:
            raise build_rule_limit_error(space)
    return itemsets


def generate_selected_rules(
    context: JobContext[RuleOptions], baskets: BasketDataset, itemsets: FrequentItemsets
) -> DataFrame:
    """Generate and score the rules, and apply `min_customers`, `keep` and `top_k`.

    Returns
    -------
    DataFrame
        The columns of the table `rules`.
    """
    options = context.options
    computed_columns = list_computed_columns(options)
    rules = generate_scored_rules(context, baskets, itemsets, computed_columns)
    rules = filter_rules(rules, options.keep, computed_columns)
    if options.top_k:
        group_columns = list(options.segment_by)
        if options.top_k_per:
            group_columns.append(options.top_k_per)
        order = RuleOrder.from_options(options.rank_by, computed_columns)
        rules = select_top_rules(rules, options.top_k, group_columns, order.to_sort_columns())

    if itemsets.rule_count > options.max_rules and rules.count() > options.max_rules:
        criteria = replace(itemsets.space.criteria, max_rules=options.max_rules)
        raise build_rule_limit_error(replace(itemsets.space, criteria=criteria))
    return rules


def generate_scored_rules(
    context: JobContext[AssociationOptions],
    baskets: BasketDataset,
    itemsets: FrequentItemsets,
    computed_columns: tuple[str, ...],
) -> DataFrame:
    """Generate the rules that have `min_customers`, and score them with the pandas UDF.

    If the baskets have customers or values, one more pass aggregates those per itemset. The result
    does not read `baskets`.
    """
    options = context.options
    has_values = bool(options.value_col)
    batches = itemsets.batches.map(with_empty_aggregates)
    if baskets.has_customers or has_values:
        with context.run_stage("count customers" if baskets.has_customers else "add up values"):
            aggregated = aggregate_itemsets(
                itemsets.batches, itemsets.indexed_itemset_count, baskets, itemsets.space.vocabulary
            )
            persisted = aggregated.persist(context.caches)
            persisted.materialize()
            batches = persisted.blocks

    rules = _to_rule_frame(
        batches,
        itemsets,
        has_tests="log_p" in computed_columns,
        has_customers=baskets.has_customers,
        has_values=has_values,
    )
    if options.min_customers:
        rules = rules.where(f"n_customers >= {options.min_customers}")
    rule_columns = list_rule_columns(options.segment_by)
    return with_scores(rules, rule_columns, computed_columns, options.alpha)


def generate_unscored_rules(itemsets: FrequentItemsets, *, has_tests: bool) -> DataFrame:
    """Generate the rules with their counts and, if `has_tests`, the inputs of their tests."""
    batches = itemsets.batches.map(with_empty_aggregates)
    return _to_rule_frame(batches, itemsets, has_tests=has_tests)


def _to_rule_frame(
    aggregated_batches: BlockDataset,
    itemsets: FrequentItemsets,
    *,
    has_tests: bool,
    has_customers: bool = False,
    has_values: bool = False,
) -> DataFrame:
    vocabulary = itemsets.space.vocabulary
    schema = build_counted_rule_schema(
        vocabulary.segments.schema,
        vocabulary.items.type,
        include_test_evidence=has_tests,
        has_customers=has_customers,
        has_values=has_values,
    )
    tables = aggregated_batches.map(
        partial(build_rule_tables, space=itemsets.space, include_test_evidence=has_tests)
    )
    assert isinstance(tables, SparkBlockDataset)
    return with_rule_id(tables.to_frame(to_spark_schema(schema)))


def _check_keep_condition(
    context: JobContext[RuleOptions], segment_schema: pa.Schema, item_type: pa.DataType
) -> None:
    no_rules = context.spark.createDataFrame([], build_rule_schema(segment_schema, item_type))
    filter_rules(no_rules, context.options.keep, list_computed_columns(context.options))
