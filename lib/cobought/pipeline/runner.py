"""Run a job. The command line and the Python API both call `run_job`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from pyspark.sql.types import StructType

from cobought._execution.caching import CacheScope
from cobought._execution.errors import translate_errors
from cobought._messages import Interface
from cobought.exceptions import NoBasketsError
from cobought.pipeline.context import JobContext, JobInputs
from cobought.pipeline.job import FollowUp, Job
from cobought.pipeline.options import InputOptions
from cobought.pipeline.publishing import publish_runs
from cobought.pipeline.result import Result
from cobought.pipeline.spec import JobSpec
from cobought.pipeline.stages import StageTimer
from cobought.preprocessing.basket_building import build_baskets
from cobought.preprocessing.column_resolution import ResolvedInput
from cobought.preprocessing.dataset_statistics import BasketDataset
from cobought.registry import get_job_spec
from cobought.storage.publisher import Publisher
from cobought.storage.run import Run


def run_job(
    spec: JobSpec,
    options: InputOptions,
    open_inputs: Callable[[], JobInputs],
    interface: Interface,
    publisher: Publisher | None = None,
) -> Result:
    """Open a job's inputs, compute its tables and, given a publisher, publish them.

    Parameters
    ----------
    spec : JobSpec
        The job to run.
    options : InputOptions
        An instance of `spec.options_type`.
    open_inputs : callable
        Opens the caller's files, tables or objects.
    interface : Interface
        How the warnings in the run's metadata spell options.
    publisher : Publisher, optional
        The destination. It can reject the input and the output schemas before the expensive stages.

    Returns
    -------
    Result
        With a publisher, it reads the published tables. Without one, it owns the job's caches.
    """
    timer = StageTimer()
    with ExitStack() as cleanup:
        caches = cleanup.enter_context(CacheScope())
        if publisher:
            cleanup.enter_context(publisher.abandon_on_failure())

        with translate_errors():
            with timer.run_stage("open input"), _check_empty_input(spec.name, publisher):
                inputs = open_inputs()
            runs = _compute_runs(JobContext(spec, options, inputs, caches, timer), publisher)
        for run in runs:
            run.metadata.render_messages(interface)

        if publisher:
            return Result(publish_runs(publisher, runs, timer), rules_run=inputs.rules_run)
        cleanup.pop_all()
        return Result(runs, caches, inputs.rules_run)


def _compute_runs(context: JobContext[Any], publisher: Publisher | None) -> list[Run]:
    """Return the job's run, followed by that of its follow-up job if it requests one."""
    job_name = context.spec.name
    job = context.spec.load_job_type()(context)
    with context.run_stage(job.read_stage):
        resolved = job.resolve_input()
        with _check_empty_input(job_name, publisher):
            baskets = build_baskets(resolved, context.caches)
        if publisher:
            publisher.check_input(job_name, baskets.basket_count)
        schemas_by_job = _build_schemas(job, resolved, baskets)
        # Claimed together, so that a retry displaces an earlier attempt from both runs at once.
        if publisher:
            for name, schemas in schemas_by_job.items():
                publisher.claim_key(name, schemas)

    run, follow_up_input = job.compute_output(resolved, baskets)
    if job.follow_up is None:
        return [run]
    assert follow_up_input
    follow_up_job = _create_follow_up_job(job.follow_up, run, context)
    return [run, follow_up_job.compute_output(*follow_up_input).run]


def _build_schemas(
    job: Job[Any], resolved: ResolvedInput, baskets: BasketDataset
) -> dict[str, dict[str, StructType]]:
    """Return the schemas of the job and of its follow-up, by job name and then by table."""
    context = job.context
    schemas = job.build_schemas(resolved, baskets)
    schemas_by_job = {context.spec.name: schemas}
    if job.follow_up:
        # The rules do not exist yet, so the follow-up plans its output on empty tables.
        empty_run = Run(
            context.create_metadata(context.spec.load_metadata_type(), resolved, baskets),
            {name: context.spark.createDataFrame([], schema) for name, schema in schemas.items()},
        )
        follow_up_job = _create_follow_up_job(job.follow_up, empty_run, context)
        schemas_by_job[job.follow_up.job_name] = follow_up_job.build_schemas(resolved, baskets)
    return schemas_by_job


def _create_follow_up_job(
    follow_up: FollowUp, rules_run: Run, context: JobContext[Any]
) -> Job[Any]:
    spec = get_job_spec(follow_up.job_name)
    follow_up_context = replace(
        context,
        spec=spec,
        options=spec.options_type.parse(follow_up.options),
        inputs=JobInputs(context.inputs.table, rules_run=rules_run),
        is_follow_up=True,
    )
    return spec.load_job_type()(follow_up_context)


@contextmanager
def _check_empty_input(job_name: str, publisher: Publisher | None) -> Iterator[None]:
    """Make an input without baskets fail the input check, as any small input does."""
    try:
        yield
    except NoBasketsError:
        if publisher:
            publisher.check_input(job_name, basket_count=0)
        raise
