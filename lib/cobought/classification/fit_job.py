"""The `predict` job: fit a rule list classifier, and evaluate it against baselines."""

from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql.types import StringType, StructType

from cobought._execution.capabilities import get_capabilities
from cobought._execution.frames import create_frame
from cobought._execution.schemas import to_spark_schema
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.classification.baseline_features import list_numeric_columns
from cobought.classification.baselines import EVALUATION_SCHEMA, evaluate_against_baselines
from cobought.classification.fitting import VALIDATION_CURVE_SCHEMA, RuleListFit, fit_rule_list
from cobought.classification.metadata import PredictMetadata
from cobought.classification.options import PredictOptions
from cobought.classification.rule_list import RULE_LIST_SCHEMA
from cobought.classification.spec import PREDICT
from cobought.classification.splits import TRAINING_END, assign_splits
from cobought.classification.target import Target
from cobought.exceptions import CoboughtError
from cobought.fpm.search_setup import build_threshold_criteria
from cobought.io.input_table import InputTable
from cobought.pipeline.api import call_job
from cobought.pipeline.inputs import build_layout_config, resolve_job_columns, with_encodings
from cobought.pipeline.job import Job, JobOutput
from cobought.pipeline.result import Result
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.config import AttributeColumns, ColumnEncoding
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.preprocessing.discretization import with_numeric_columns
from cobought.preprocessing.wide_layout import list_redundant_pairs
from cobought.stats.losses import MisclassificationCosts
from cobought.storage.run import Run


def predict(data: Any, *, rules: Result | None = None, **options: Any) -> Result:
    """Fit and evaluate a rule list classifier for one target, or apply a fitted one.

    Parameters
    ----------
    data : DataFrame or list
        A Spark or pandas DataFrame in any supported layout, or a list or Series of baskets.
    rules : Result, optional
        The result of an earlier fit. If given, its rule list is applied to `data`.
    **options
        The flags of ``cobought predict`` as keywords. A fit requires `target`.

    Returns
    -------
    Result
        For a fit, the tables `rule_list`, `validation_curve` and `evaluations`. With `rules`, the
        table `predictions`.

    Raises
    ------
    CoboughtError
        If the input or an option is invalid, or the target is constant.

    Examples
    --------
    >>> fitted = cobought.predict(people, layout="wide", target="income=large")  # doctest: +SKIP
    >>> cobought.predict(applicants, rules=fitted).predictions.show()  # doctest: +SKIP
    """
    return call_job(PREDICT, data, options, rules=rules)


class FitJob(Job[PredictOptions]):
    """Splits the rows three ways: to fit the lists, to choose their rule length, and to test."""

    read_stage = "read rows"

    def resolve_input(self) -> ResolvedInput:
        options = self.options
        if not options.target:
            raise CoboughtError(
                f"set {OPTION.target} to fit a rule list, or {OPTION.rules} to apply a stored one."
            )
        table = self.context.inputs.table
        target_encodings: dict[str, ColumnEncoding] = {}
        if build_layout_config(options).name == "wide":
            table, target_encodings = _resolve_target_column(table, options.target)

        attributes = AttributeColumns(
            uses_customers=True, split_by=options.holdout_by, target=list(target_encodings)
        )
        context = replace(self.context, inputs=replace(self.context.inputs, table=table))
        resolved = resolve_job_columns(context, attributes)
        resolved = with_encodings(resolved, options, training_range=(0, TRAINING_END))
        feature_encodings = {
            name: _to_threshold_encoding(encoding)
            for name, encoding in resolved.config.encodings.items()
        }
        return replace(
            resolved,
            config=replace(resolved.config, encodings=feature_encodings | target_encodings),
            passthrough_columns=list_numeric_columns(feature_encodings),
        )

    def build_schemas(
        self, resolved: ResolvedInput, baskets: BasketDataset
    ) -> dict[str, StructType]:
        return {
            "rule_list": to_spark_schema(RULE_LIST_SCHEMA),
            "validation_curve": to_spark_schema(VALIDATION_CURVE_SCHEMA),
            "evaluations": to_spark_schema(EVALUATION_SCHEMA),
        }

    def compute_output(self, resolved: ResolvedInput, baskets: BasketDataset) -> JobOutput:
        context = self.context
        options = self.options
        costs = options.resolve_costs(MisclassificationCosts())
        feature_encodings = {
            name: encoding
            for name, encoding in resolved.config.encodings.items()
            if name not in resolved.attributes.target
        }

        with context.run_stage("fit rule list"):
            target_item = resolved.cleaner.normalize_items(pa.array([options.target]))[0].as_py()
            target = Target.from_items(target_item, baskets.items)
            add_split_ids = partial(assign_splits, by_customer=resolved.is_split_by_customer)
            labeled = baskets.blocks.map(add_split_ids).map(target.extract_labels)
            criteria = build_threshold_criteria(options, options.max_length)
            criteria = replace(criteria, forbidden_pairs=list_redundant_pairs(feature_encodings))
            fit = fit_rule_list(labeled, criteria, options.alpha, options.max_rules)
        with context.run_stage("fit and evaluate baselines"):
            assert isinstance(labeled, SparkBlockDataset)
            evaluations = evaluate_against_baselines(
                labeled, fit.selected_list, feature_encodings, costs
            )
            baskets.unpersist()

        metadata = context.create_metadata(PredictMetadata, resolved, baskets)
        # The rows that the list is later applied to have no target column.
        metadata.preprocessing = replace(resolved.config, encodings=feature_encodings)
        metadata.target = target.item
        metadata.costs = costs
        metadata.n_rules = fit.selected_list.rule_count
        metadata.remarks += self._list_warnings(fit)
        labeled_count = int(baskets.item_counts[target.is_label_item(baskets.items)].sum())
        if target.negative_items and labeled_count < baskets.basket_count:
            metadata.dropped["missing target"] = baskets.basket_count - labeled_count

        tables = {
            "rule_list": create_frame(context.spark, fit.selected_list.table),
            "validation_curve": create_frame(context.spark, fit.validation_curve),
            "evaluations": create_frame(context.spark, evaluations),
        }
        return JobOutput(Run(metadata, tables))

    def _list_warnings(self, fit: RuleListFit) -> list[str]:
        warnings = []
        if len(fit.rule_lists) < self.options.max_length:
            warnings.append(
                f"Rules of {len(fit.rule_lists)} conditions would exceed {OPTION.max_itemsets}, "
                "and were not tried."
            )
        if not get_capabilities(self.context.spark).has_mllib:
            warnings.append("The baselines logistic and cart need Spark's JVM, and were skipped.")
        return warnings


def _resolve_target_column(
    table: InputTable, target: str
) -> tuple[InputTable, dict[str, ColumnEncoding]]:
    """Find the column of a wide table that `target` names, as COLUMN=VALUE or as a binary column.

    Returns the rows in which a binary target is known, and that column's encoding.
    """
    if "=" in target and not table.has_column(target):
        column_name, _, _ = target.partition("=")
        table = table.with_requested_names({OPTION.target: [column_name]})
        return table, {column_name: ColumnEncoding("category")}

    table = with_numeric_columns(table.with_requested_names({OPTION.target: [target]}), [target])
    if isinstance(table.get_type(target), StringType):
        raise CoboughtError(
            f'column "{target}" holds categories. Name one, as {OPTION.target(f"{target}=VALUE")}.'
        )
    labeled_rows = table.frame.where(to_column(target).isNotNull())
    return replace(table, frame=labeled_rows), {target: ColumnEncoding("quantity")}


def _to_threshold_encoding(encoding: ColumnEncoding) -> ColumnEncoding:
    """A rule list tests a number against thresholds, instead of using disjoint bins."""
    return encoding._replace(method="thresholds") if encoding.method == "number" else encoding
