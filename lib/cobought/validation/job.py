"""The `validate` job: recount stored rules on other baskets, and test them again."""

from typing import Any

from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType

from cobought._execution.schemas import to_arrow_schema, to_spark_schema
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._execution.sql import to_column
from cobought.fpm.rules.schema import RULE_SIDES, get_column_type
from cobought.fpm.rules.scoring import with_scores
from cobought.fpm.stored_rules import convert_rule_frame, select_stored_rules
from cobought.pipeline.api import call_job
from cobought.pipeline.context import JobContext
from cobought.pipeline.inputs import resolve_job_columns, with_encodings
from cobought.pipeline.job import Job, JobOutput
from cobought.pipeline.result import Result
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.config import AttributeColumns
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.storage.run import Run
from cobought.validation.metadata import ValidateMetadata
from cobought.validation.options import ValidateOptions
from cobought.validation.retesting import retest_rules
from cobought.validation.schema import (
    MINED_COLUMNS,
    RESCORED_COLUMNS,
    build_retested_schema,
    list_validation_columns,
)
from cobought.validation.spec import VALIDATE


def validate(rules: Any, baskets: Any, **options: Any) -> Result:
    """Recount rules on other baskets, and test them again.

    Parameters
    ----------
    rules : Result or DataFrame
        A result of `mine`, or a Spark or pandas DataFrame with the columns `antecedent`,
        `consequent` and `confidence`.
    baskets : DataFrame or list
        Baskets that were not used to find the rules.
    **options
        The flags of ``cobought validate`` as keywords, such as `control_for`.

    Returns
    -------
    Result
        The table `validations`, with one row per rule.

    Raises
    ------
    CoboughtError
        If the input, the rules or an option is invalid.

    Examples
    --------
    >>> mined = cobought.mine([["tea", "milk"]] * 10 + [["jam"]] * 10)
    >>> result = cobought.validate(mined, [["tea", "milk"]] * 8 + [["jam"]] * 8)
    >>> result.validations.where("confirmed").count()
    2
    """
    return call_job(VALIDATE, baskets, options, rules=rules, convert_rules=convert_rule_frame)


class ValidateJob(Job[ValidateOptions]):
    """Also runs as the follow-up of a job that held baskets out."""

    read_stage = "read other baskets"

    def __init__(self, context: JobContext[ValidateOptions]) -> None:
        super().__init__(context)
        self._segment_by = context.rules_run.metadata.segment_by
        self._key_columns = (*self._segment_by, "rule_id", *RULE_SIDES)
        self._rules = select_stored_rules(context.rules_run, self.options.keep)

    def resolve_input(self) -> ResolvedInput:
        attributes = AttributeColumns(
            segments=self._segment_by, strata=self.options.control_for, uses_customers=True
        )
        return with_encodings(resolve_job_columns(self.context, attributes), self.options)

    def build_schemas(
        self, resolved: ResolvedInput, baskets: BasketDataset
    ) -> dict[str, StructType]:
        fields = []
        for name in list_validation_columns(self._segment_by):
            if name in self._key_columns:
                fields.append(self._rules.schema[name])
            else:
                fields.append(StructField(name, get_column_type(name.removeprefix("mined_"))))
        return {"validations": StructType(fields)}

    def compute_output(self, resolved: ResolvedInput, baskets: BasketDataset) -> JobOutput:
        context = self.context
        options = self.options
        mined_values = (F.col(name).alias(f"mined_{name}") for name in MINED_COLUMNS)
        rules = self._rules.select(*map(to_column, self._key_columns), *mined_values)
        with context.run_stage("recount rules"):
            tables, rule_count = retest_rules(
                SparkBlockDataset(rules),
                baskets,
                segment_by=self._segment_by,
                control_for=options.control_for,
                alpha=options.alpha,
                caches=context.caches,
            )
            baskets.unpersist()

        assert isinstance(tables, SparkBlockDataset)
        retested_schema = build_retested_schema(to_arrow_schema(rules.schema))
        retested = tables.to_frame(to_spark_schema(retested_schema))
        output_columns = list_validation_columns(self._segment_by)
        validations = with_scores(retested, output_columns, RESCORED_COLUMNS, options.alpha)

        metadata = context.create_metadata(ValidateMetadata, resolved, baskets)
        metadata.n_rules = rule_count
        metadata.is_holdout = context.is_follow_up
        return JobOutput(Run(metadata, {"validations": validations}))
