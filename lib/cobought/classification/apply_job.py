"""The `predict_apply` job: apply a stored rule list to new rows."""

from dataclasses import replace
from functools import partial

from pyspark.sql.types import StructType

from cobought._execution.frames import collect_arrow_table
from cobought._execution.schemas import to_spark_schema
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.classification.metadata import PredictMetadata
from cobought.classification.options import PredictOptions
from cobought.classification.rule_list import PREDICTION_SCHEMA, RuleList
from cobought.exceptions import CoboughtError
from cobought.pipeline.inputs import check_no_name_conflict, resolve_job_columns, with_encodings
from cobought.pipeline.job import Job, JobOutput
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.config import AttributeColumns
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.stats.losses import MisclassificationCosts
from cobought.storage.run import Run


class ApplyJob(Job[PredictOptions]):
    """Gives each row the probability of the first rule that it matches."""

    read_stage = "read rows"

    def resolve_input(self) -> ResolvedInput:
        resolved = resolve_job_columns(self.context, AttributeColumns())
        resolved = with_encodings(resolved, self.options)
        layout = resolved.config.layout
        id_columns = list(layout.basket_cols)
        if not id_columns and layout.name == "wide":  # a record is identified by all its columns
            id_columns = resolved.table.columns
        if not id_columns:
            raise CoboughtError(f"predictions need an id for each row. Add {OPTION.basket_col}.")
        check_no_name_conflict(id_columns, PREDICTION_SCHEMA.names, OPTION.basket_col)
        return replace(resolved, passthrough_columns=id_columns)

    def build_schemas(
        self, resolved: ResolvedInput, baskets: BasketDataset
    ) -> dict[str, StructType]:
        return {"predictions": _build_prediction_schema(resolved)}

    def compute_output(self, resolved: ResolvedInput, baskets: BasketDataset) -> JobOutput:
        fit_run = self.context.rules_run
        fit_metadata = fit_run.metadata
        assert isinstance(fit_metadata, PredictMetadata)
        costs = self.options.resolve_costs(fit_metadata.costs or MisclassificationCosts())
        rule_list = RuleList.from_table(collect_arrow_table(fit_run.tables["rule_list"]))
        tables = baskets.blocks.map(partial(rule_list.predict_rows, costs=costs))
        assert isinstance(tables, SparkBlockDataset)

        metadata = self.context.create_metadata(PredictMetadata, resolved, baskets)
        metadata.target = fit_metadata.target
        metadata.costs = costs
        predictions = tables.to_frame(_build_prediction_schema(resolved))
        return JobOutput(Run(metadata, {"predictions": predictions}))


def _build_prediction_schema(resolved: ResolvedInput) -> StructType:
    ids = resolved.table.frame.select(*map(to_column, resolved.passthrough_columns))
    return StructType([*ids.schema, *to_spark_schema(PREDICTION_SCHEMA)])
