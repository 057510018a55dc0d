"""The interface that every job implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, NamedTuple

from pyspark.sql.types import StructType

from cobought.pipeline.context import JobContext, OptionsT
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.storage.run import Run


class FollowUp(NamedTuple):
    """A request to apply another job to this job's rules. Both runs are published together."""

    job_name: str
    options: Mapping[str, Any]


class FollowUpInput(NamedTuple):
    """The baskets that the follow-up job gets instead of reading its own."""

    resolved: ResolvedInput
    baskets: BasketDataset


class JobOutput(NamedTuple):
    """What `Job.compute_output` returns."""

    run: Run
    follow_up_input: FollowUpInput | None = None  # required if the job has a follow-up


class Job(ABC, Generic[OptionsT]):
    """One execution of a job. The runner calls the three abstract methods in order.

    A job does not access storage, and does not know whether its tables will be published.
    """

    read_stage: ClassVar[str] = "read baskets"

    def __init__(self, context: JobContext[OptionsT]) -> None:
        self.context = context
        self.options = context.options

    @property
    def follow_up(self) -> FollowUp | None:
        return None

    @abstractmethod
    def resolve_input(self) -> ResolvedInput:
        """Decide how input rows become baskets, and reject invalid options before the read."""

    @abstractmethod
    def build_schemas(
        self, resolved: ResolvedInput, baskets: BasketDataset
    ) -> dict[str, StructType]:
        """Return the schemas of the tables whose columns depend on the input, by table name.

        The runner compares them with earlier runs before the expensive stages start. This is also
        where to reject baskets that the job cannot use.
        """

    @abstractmethod
    def compute_output(self, resolved: ResolvedInput, baskets: BasketDataset) -> JobOutput:
        """Compute the run: its metadata, and lazy tables that may read `context.caches`."""
