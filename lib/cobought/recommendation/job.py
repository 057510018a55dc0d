"""The `recommend` job: recommend items for each basket, from stored rules or pairs."""

from dataclasses import replace
from typing import Any

from pyspark.sql.types import StructType

from cobought._execution.schemas import to_arrow_schema, to_spark_schema
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.fpm.stored_rules import convert_rule_frame
from cobought.pipeline.api import call_job
from cobought.pipeline.inputs import check_no_name_conflict, resolve_job_columns, with_encodings
from cobought.pipeline.job import Job, JobOutput
from cobought.pipeline.result import Result
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.config import AttributeColumns
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.recommendation.best_sellers import build_best_seller_ranker
from cobought.recommendation.evaluation import evaluate_recommender
from cobought.recommendation.metadata import RecommendMetadata
from cobought.recommendation.options import RecommendOptions
from cobought.recommendation.rankers import BestRuleRanker, Ranker, WeightSumRanker
from cobought.recommendation.recommender import Recommender
from cobought.recommendation.rule_loading import LoadedRules, load_item_counts, load_rules
from cobought.recommendation.schema import RECOMMENDATION_COLUMNS, build_recommendation_schema
from cobought.recommendation.spec import RECOMMEND
from cobought.reporting.view import create_view
from cobought.storage.run import Run


def recommend(rules: Any, baskets: Any, **options: Any) -> Result:
    """Recommend items for each basket, from rules or pairs.

    Parameters
    ----------
    rules : Result or DataFrame
        A result of `pairs` or `mine`, or a Spark or pandas DataFrame with the columns
        `antecedent`, `consequent` and `confidence`.
    baskets : DataFrame or list
        Baskets with an id, a list or Series of baskets, or one basket as a list of items.
    **options
        The flags of ``cobought recommend`` as keywords, such as `top_k`.

    Returns
    -------
    Result
        The table `recommendations`. With `evaluate`, `record.evaluation` has the hit rates.

    Raises
    ------
    CoboughtError
        If the input, the rules or an option is invalid.

    Examples
    --------
    >>> mined = cobought.mine([["tea", "milk"]] * 10 + [["jam"]] * 10)
    >>> cobought.recommend(mined, ["tea"], top_k=1).recommendations.first().item
    'milk'
    """
    return call_job(RECOMMEND, baskets, options, rules=rules, convert_rules=convert_rule_frame)


class RecommendJob(Job[RecommendOptions]):
    """Builds the recommenders on the driver, and applies them to the baskets in tasks."""

    read_stage = "read rules and baskets"
    _rules: LoadedRules  # set by `resolve_input`, so that invalid rules fail before the read

    def resolve_input(self) -> ResolvedInput:
        resolved = resolve_job_columns(self.context, AttributeColumns(segments=self._segment_by))
        basket_cols = resolved.config.layout.basket_cols
        if not basket_cols:
            raise CoboughtError(
                f"recommendations need an id for each basket. Add {OPTION.basket_col}."
            )
        id_columns = tuple(dict.fromkeys([*self._segment_by, *basket_cols]))
        check_no_name_conflict(id_columns, RECOMMENDATION_COLUMNS, OPTION.basket_col)
        self._rules = load_rules(self.context.rules_run, self.options)
        return replace(with_encodings(resolved, self.options), passthrough_columns=id_columns)

    def build_schemas(
        self, resolved: ResolvedInput, baskets: BasketDataset
    ) -> dict[str, StructType]:
        return {"recommendations": self._build_schema(resolved)}

    def compute_output(self, resolved: ResolvedInput, baskets: BasketDataset) -> JobOutput:
        context = self.context
        rules = self._rules
        with context.run_stage("index rules"):
            best_seller_rankers = self._build_best_seller_rankers()
            recommender = self._build_recommender(best_seller_rankers)

        metadata = context.create_metadata(RecommendMetadata, resolved, baskets)
        metadata.n_rules = len(rules.table)
        metadata.ranking = rules.ranking
        metadata.id_columns = tuple(resolved.passthrough_columns)
        if self.options.evaluate:
            with context.run_stage("evaluate"):
                baseline = Recommender.from_rankers(best_seller_rankers, rules.table)
                baselines = {"best_sellers": baseline}
                metadata.evaluation = evaluate_recommender(baskets, recommender, baselines)

        tables = baskets.blocks.map(recommender.build_tables)
        assert isinstance(tables, SparkBlockDataset)
        recommendations = tables.to_frame(self._build_schema(resolved))
        return JobOutput(Run(metadata, {"recommendations": recommendations}))

    @property
    def _segment_by(self) -> tuple[str, ...]:
        return self.context.rules_run.metadata.segment_by

    def _build_schema(self, resolved: ResolvedInput) -> StructType:
        ids = resolved.table.frame.select(*map(to_column, resolved.passthrough_columns))
        schema = build_recommendation_schema(to_arrow_schema(ids.schema), self._rules.table.schema)
        return to_spark_schema(schema)

    def _build_best_seller_rankers(self) -> list[Ranker]:
        top_k = self.options.top_k
        item_counts = load_item_counts(self.context.rules_run, self._rules.table)
        rankers: list[Ranker] = [build_best_seller_ranker(item_counts, self._segment_by, top_k)]
        if self._segment_by:  # for a segment that has no rules
            rankers.append(build_best_seller_ranker(item_counts, segment_by=(), top_k=top_k))
        return rankers

    def _build_recommender(self, best_seller_rankers: list[Ranker]) -> Recommender:
        rules = self._rules
        ranker_type = WeightSumRanker if rules.is_weighted else BestRuleRanker
        rankers = [ranker_type.from_rules(rules.table, self._segment_by, self.options.top_k)]
        if self.options.fill:
            rankers += best_seller_rankers
        labels = create_view(self.context.rules_run).load_labels()
        return Recommender.from_rankers(rankers, rules.table, labels)
