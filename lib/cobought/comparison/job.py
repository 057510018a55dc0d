"""The `compare` job: test each rule in each group of baskets against the other groups."""

from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from cobought._execution.frames import create_frame
from cobought._execution.schemas import to_arrow_schema, to_spark_schema
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.comparison.group_tests import (
    COMPARED_MEASURES,
    COMPARISON_COLUMNS,
    build_group_test_schema,
    compute_inflation_factors,
    run_group_tests,
)
from cobought.comparison.metadata import CompareMetadata
from cobought.comparison.options import CompareOptions
from cobought.comparison.spec import COMPARE
from cobought.exceptions import CoboughtError
from cobought.fpm.rule_mining import (
    generate_selected_rules,
    generate_unscored_rules,
    mine_itemsets,
    resolve_rule_input,
)
from cobought.fpm.rules.ranking import RuleOrder
from cobought.fpm.rules.recounting import recount_rules
from cobought.fpm.rules.schema import RULE_SIDES, build_rule_schema
from cobought.fpm.rules.scoring import with_scores
from cobought.fpm.search_setup import record_search
from cobought.io.column_names import GROUP_COLUMN
from cobought.pipeline.api import call_job
from cobought.pipeline.inputs import check_no_name_conflict
from cobought.pipeline.job import Job, JobOutput
from cobought.pipeline.result import Result
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.config import AttributeColumns
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.preprocessing.item_catalog import build_item_name_table
from cobought.storage.run import Run


def compare(baskets: Any, item_table: Any = None, **options: Any) -> Result:
    """Find the associations that differ between groups of baskets, such as quarters or stores.

    Parameters
    ----------
    baskets : DataFrame
        A Spark or pandas DataFrame in any supported layout.
    item_table : DataFrame, optional
        One row per product, with its label and its groups.
    **options
        The flags of ``cobought compare`` as keywords. `by`, a column or a SQL expression that
        gives each basket's group, is required.

    Returns
    -------
    Result
        The tables `comparisons`, with one row per rule and group, and `compared_items`.

    Raises
    ------
    CoboughtError
        If the input or an option is invalid, or all baskets are in one group.

    Examples
    --------
    >>> baskets = pandas.DataFrame({"items": [["tea", "milk"]] * 10, "store": ["a", "b"] * 5})
    >>> cobought.compare(baskets, by="store").comparisons.where("differs").count()
    0
    """
    return call_job(COMPARE, baskets, options, item_table=item_table)


class CompareJob(Job[CompareOptions]):
    """Mines all groups together, and then recounts the rules in each group.

    Rules that were selected in one group would regress to the mean in the others.
    """

    def resolve_input(self) -> ResolvedInput:
        options = self.options
        check_no_name_conflict(options.segment_by, COMPARISON_COLUMNS, OPTION.segment_by)
        attributes = AttributeColumns(
            segments=options.segment_by,
            group_sql=options.by,
            uses_customers=True,
            value_sql=options.value_col,
        )
        return resolve_rule_input(self.context, attributes)

    def build_schemas(
        self, resolved: ResolvedInput, baskets: BasketDataset
    ) -> dict[str, StructType]:
        if _count_groups(baskets) < 2:
            raise CoboughtError(
                f"{OPTION.by(self.options.by)} is the same for every basket. It needs two groups."
            )
        no_rows = self.context.spark.createDataFrame([], self._build_unscored_schema(baskets))
        return {"comparisons": self._with_measures(no_rows).schema}

    def compute_output(self, resolved: ResolvedInput, baskets: BasketDataset) -> JobOutput:
        context = self.context
        options = self.options
        group_count = _count_groups(baskets)
        pooled = baskets.pool_segments(options.segment_by)
        itemsets = mine_itemsets(context, resolved, pooled)
        if options.filters_scored_rules:
            rules = generate_selected_rules(context, pooled, itemsets)
        else:
            rules = generate_unscored_rules(itemsets, has_tests=False)

        with context.run_stage("count rules by group"):
            rule_blocks = SparkBlockDataset(self._select_keys(rules))
            recounted = recount_rules(
                rule_blocks, baskets, options.segment_by, [GROUP_COLUMN], context.caches
            )
            self._check_row_limit(recounted.rule_count, group_count)
            max_antecedent_length = max(itemsets.max_length - 1, 1)
            inflation_factors = compute_inflation_factors(
                baskets,
                max_antecedent_length,
                has_variable_basket_size=resolved.has_variable_basket_size,
            )

        tests_per_rule = 1 if group_count == 2 else group_count  # two groups are one comparison
        test_groups = partial(
            run_group_tests,
            strata=recounted.strata,
            inflation_factors=inflation_factors,
            test_count=recounted.rule_count * tests_per_rule,
            alpha=options.alpha,
        )
        tested = recounted.batches.map(test_groups)
        assert isinstance(tested, SparkBlockDataset)
        item_names = build_item_name_table(itemsets.space.vocabulary.items, resolved.catalog)
        tables = {
            "comparisons": self._with_measures(
                tested.to_frame(self._build_unscored_schema(baskets))
            ),
            "compared_items": create_frame(context.spark, item_names),
        }

        metadata = context.create_metadata(CompareMetadata, resolved, pooled)
        record_search(metadata, itemsets.space, COMPARED_MEASURES, RuleOrder("lift"))
        metadata.n_rules = recounted.rule_count
        metadata.n_groups = group_count
        return JobOutput(Run(metadata, tables))

    @property
    def _key_columns(self) -> list[str]:
        return [*self.options.segment_by, "rule_id", *RULE_SIDES]

    def _select_keys(self, rules: DataFrame) -> DataFrame:
        return rules.select(*map(to_column, self._key_columns))

    def _build_unscored_schema(self, baskets: BasketDataset) -> StructType:
        segment_schema = baskets.segments.select(self.options.segment_by).schema
        rule_schema = build_rule_schema(segment_schema, baskets.items.type)
        key_schema = StructType([rule_schema[name] for name in self._key_columns])
        return to_spark_schema(build_group_test_schema(to_arrow_schema(key_schema)))

    def _with_measures(self, comparisons: DataFrame) -> DataFrame:
        output_columns = [*self._key_columns, *COMPARISON_COLUMNS]
        return with_scores(comparisons, output_columns, COMPARED_MEASURES, self.options.alpha)

    def _check_row_limit(self, rule_count: int, group_count: int) -> None:
        max_rules = self.options.max_rules
        if rule_count * group_count > max_rules:
            raise CoboughtError(
                f"{rule_count:,} rules in {group_count:,} groups would exceed {OPTION.max_rules} "
                f"({max_rules:,}). Raise that or {OPTION.min_count}, or use fewer groups."
            )


def _count_groups(baskets: BasketDataset) -> int:
    return len(baskets.segments[GROUP_COLUMN].unique())
