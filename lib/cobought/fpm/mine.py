"""The `mine` job: find frequent itemsets, and generate and score their association rules."""

from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from cobought._execution.arrow import find_indices
from cobought._execution.caching import persist_frame
from cobought._execution.frames import create_frame
from cobought._execution.schemas import to_spark_schema
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._messages import OPTION
from cobought.fpm.metadata import MineMetadata
from cobought.fpm.options import MineOptions
from cobought.fpm.rule_mining import (
    generate_selected_rules,
    list_computed_columns,
    mine_itemsets,
    resolve_rule_input,
)
from cobought.fpm.rules.ranking import RuleOrder
from cobought.fpm.rules.schema import build_rule_schema
from cobought.fpm.search.batches import FrequentItemsets
from cobought.fpm.search.itemset_tables import build_itemset_schema, build_itemset_tables
from cobought.fpm.search_setup import record_search
from cobought.fpm.spec import MINE
from cobought.pipeline.api import call_job
from cobought.pipeline.job import FollowUp, FollowUpInput, Job, JobOutput
from cobought.pipeline.result import Result
from cobought.preprocessing.basket_building import select_split
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.config import AttributeColumns
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.preprocessing.item_catalog import CATALOG_SCHEMA, describe_uncataloged_items
from cobought.storage.run import Run


def mine(baskets: Any, item_table: Any = None, **options: Any) -> Result:
    """Find frequent itemsets and association rules, with their measures and significance.

    Parameters
    ----------
    baskets : DataFrame or list
        A Spark or pandas DataFrame in any supported layout, or a list or Series of baskets.
    item_table : DataFrame, optional
        One row per product, with its label and its groups.
    **options
        The flags of ``cobought mine`` as keywords, such as `min_support` and `min_confidence`.

    Returns
    -------
    Result
        The tables `itemsets` and `rules`; with `item_table` also `products`, and with `holdout`
        also `validations`.

    Raises
    ------
    CoboughtError
        If the input or an option is invalid, or the result would exceed a size limit.

    Examples
    --------
    >>> result = cobought.mine([["tea", "milk"], ["tea", "milk"], ["tea"]], min_count=2)
    >>> sorted(round(rule.confidence, 2) for rule in result.rules.collect())
    [0.67, 1.0]
    """
    return call_job(MINE, baskets, options, item_table=item_table)


class MineJob(Job[MineOptions]):
    """Mines all baskets or, with `holdout`, the training split, and has the rest validated."""

    @property
    def follow_up(self) -> FollowUp | None:
        options = self.options
        if not options.holdout:
            return None
        return FollowUp("validate", {"alpha": options.alpha, "control_for": options.control_for})

    def resolve_input(self) -> ResolvedInput:
        options = self.options
        attributes = AttributeColumns(
            segments=options.segment_by,
            strata=options.control_for,
            uses_customers=True,
            split_by=options.holdout_by if options.holdout else None,
            value_sql=options.value_col,
        )
        training_range = (options.holdout, 1) if options.holdout else None
        return resolve_rule_input(self.context, attributes, training_range)

    def build_schemas(
        self, resolved: ResolvedInput, baskets: BasketDataset
    ) -> dict[str, StructType]:
        return {
            "itemsets": self._build_itemset_schema(baskets),
            "rules": build_rule_schema(self._get_segment_schema(baskets), baskets.items.type),
        }

    def compute_output(self, resolved: ResolvedInput, baskets: BasketDataset) -> JobOutput:
        context = self.context
        holdout = self.options.holdout
        if not holdout:
            return JobOutput(self._mine_run(resolved, baskets, holdout_basket_count=0))

        with context.run_stage("split baskets"):
            # Strata apply only to the validation.
            unstratified = replace(resolved, attributes=replace(resolved.attributes, strata=()))
            training = select_split(
                unstratified, baskets, (holdout, 1), "less the holdout", context.caches
            )
            held_out = select_split(resolved, baskets, (0, holdout), "the holdout", context.caches)
            baskets.unpersist()
        run = self._mine_run(resolved, training, held_out.basket_count)
        # Cached where the platform allows it, because the validation and the writer both read them.
        with context.run_stage("score rules"):
            rules = persist_frame(run.tables["rules"], context.caches).frame

        held_out_table = replace(resolved.table, name=f"{resolved.table.name} (the holdout)")
        validation_input = FollowUpInput(replace(resolved, table=held_out_table), held_out)
        return JobOutput(Run(run.metadata, {**run.tables, "rules": rules}), validation_input)

    def _mine_run(
        self, resolved: ResolvedInput, baskets: BasketDataset, holdout_basket_count: int
    ) -> Run:
        """Mine `baskets`, and free their cache."""
        options = self.options
        itemsets = mine_itemsets(self.context, resolved, baskets, options.itemsets)
        rules = generate_selected_rules(self.context, baskets, itemsets)
        baskets.unpersist()

        computed_columns = list_computed_columns(options)
        itemset_tables = build_itemset_tables(itemsets, computed_columns)
        assert isinstance(itemset_tables, SparkBlockDataset)
        tables = {
            "itemsets": itemset_tables.to_frame(self._build_itemset_schema(baskets)),
            "rules": rules,
        }

        metadata = self.context.create_metadata(MineMetadata, resolved, baskets)
        metadata.n_holdout_baskets = holdout_basket_count
        order = RuleOrder.from_options(options.rank_by, computed_columns)
        record_search(metadata, itemsets.space, computed_columns, order)
        if options.max_length and itemsets.max_length >= options.max_length:
            metadata.remarks.append(self._describe_length_limit())
        if resolved.catalog is not None:
            metadata.remarks += describe_uncataloged_items(baskets, resolved.catalog)
            tables["products"] = self._select_products(resolved.catalog, itemsets)
        return Run(metadata, tables)

    def _get_segment_schema(self, baskets: BasketDataset) -> pa.Schema:
        return baskets.segments.select(self.options.segment_by).schema

    def _build_itemset_schema(self, baskets: BasketDataset) -> StructType:
        schema = build_itemset_schema(self._get_segment_schema(baskets), baskets.items.type)
        return to_spark_schema(schema)

    def _describe_length_limit(self) -> str:
        message = (
            f"The limit of {self.options.max_length} items was reached; "
            f"raise {OPTION.max_length} for longer itemsets."
        )
        if self.options.itemsets != "all":
            message += f" Itemsets are {self.options.itemsets} within that limit."
        return message

    def _select_products(self, catalog: pa.Table, itemsets: FrequentItemsets) -> DataFrame:
        """Select the frequent products or, with `levels`, all: later jobs need their groups."""
        if not self.options.levels:
            is_frequent = find_indices(catalog["item"], itemsets.space.vocabulary.items) >= 0
            catalog = catalog.filter(is_frequent)
        return create_frame(self.context.spark, catalog.cast(CATALOG_SCHEMA))
