"""Everything that the runner gives a job."""

import platform
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Generic, TypeVar

import numba
from pyspark.sql import SparkSession

import cobought
from cobought._execution.caching import CacheScope
from cobought.io.input_table import InputTable
from cobought.pipeline.options import InputOptions
from cobought.pipeline.spec import JobSpec
from cobought.pipeline.stages import StageTimer
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.preprocessing.diagnostics import describe_input_warnings, describe_sampling_unit
from cobought.storage.metadata import RunMetadata
from cobought.storage.run import Run

OptionsT = TypeVar("OptionsT", bound=InputOptions, covariant=True)
MetadataT = TypeVar("MetadataT", bound=RunMetadata)


@dataclass(frozen=True)
class JobInputs:
    """The opened inputs of a job."""

    table: InputTable
    item_table: InputTable | None = None
    rules_run: Run | None = None  # the run whose rules the job applies


@dataclass(frozen=True)
class JobContext(Generic[OptionsT]):
    """The inputs, options and resources of one execution of a job."""

    spec: JobSpec
    options: OptionsT
    inputs: JobInputs
    caches: CacheScope  # stays open for as long as the job's tables may be read
    timer: StageTimer
    is_follow_up: bool = False  # whether another job supplied the rules and the baskets

    @property
    def spark(self) -> SparkSession:
        return self.inputs.table.frame.sparkSession

    @property
    def rules_run(self) -> Run:
        """The run given as `rules`, for a job that requires one."""
        assert self.inputs.rules_run
        return self.inputs.rules_run

    def run_stage(self, name: str) -> AbstractContextManager[None]:
        return self.timer.run_stage(name)

    def create_metadata(
        self, metadata_type: type[MetadataT], resolved: ResolvedInput, baskets: BasketDataset
    ) -> MetadataT:
        """Create the run's metadata with the fields that all jobs share. The job sets the rest."""
        metadata = metadata_type(
            job=self.spec.name,
            versions={
                "cobought": cobought.__version__,
                "spark": self.spark.version,
                "numba": numba.__version__,
                "python": platform.python_version(),
            },
            settings=self.options.model_dump(mode="json"),
            input=resolved.table.name,
            layout=str(resolved.config.layout.name),
            n_baskets=baskets.basket_count,
            n_items=len(baskets.items),
            dropped=baskets.get_dropped_counts(),
            seconds=self.timer.seconds_by_stage,  # not a copy: it gains the later stages
            remarks=list(describe_input_warnings(resolved, baskets)),
            format=resolved.table.format,
            preprocessing=resolved.config,
            segment_by=tuple(resolved.attributes.segments),
            n_customers=baskets.customer_count or None,
        )
        if resolved.attributes.uses_customers:
            metadata.sampling_unit = describe_sampling_unit(resolved, baskets)
        if rules_run := self.inputs.rules_run:
            metadata.rules_run = rules_run.metadata.run
            metadata.rules_id = rules_run.metadata.id
            metadata.rules_job = rules_run.metadata.job
        return metadata
