"""Publish runs to an output directory or database."""

import os
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from pyspark.sql import SparkSession

from cobought._execution.errors import translate_errors
from cobought._messages import Interface, render_options
from cobought.pipeline.options import PublishOptions
from cobought.pipeline.result import Result
from cobought.pipeline.stages import StageTimer, logger
from cobought.registry import get_job_spec
from cobought.storage.input_check import InputLimits
from cobought.storage.opening import open_store
from cobought.storage.publisher import Publisher
from cobought.storage.run import Run
from cobought.storage.series import compute_source_id
from cobought.storage.store import explain_failure_after_commit

DEFAULT_MAX_DROP_WITH_RETENTION = Fraction(1, 2)


def publish(result: Result, output: str | os.PathLike[str] | None = None, **options: Any) -> Result:
    """Write the tables of a result as the command does. Each run is written whole or not at all.

    Parameters
    ----------
    result : Result
        The result of a job or of `read`.
    output : str or path, optional
        The output directory. Delta and Iceberg tables in `output_database` need none.
    **options
        `run`, `retain`, `output_format`, `output_database`, `min_baskets`, `max_input_drop` and
        `export`, which have the meaning of the command's flags.

    Returns
    -------
    Result
        The same runs, read from the published tables.

    Raises
    ------
    InputCheckError
        If the input has too few baskets for `min_baskets` or `max_input_drop`. Nothing is written.

    Examples
    --------
    >>> result = cobought.mine([["tea", "milk"]] * 5)
    >>> cobought.publish(result, f"{directory}/affinity", run="2027-01-31").record.run
    '2027-01-31'
    """
    export_path = options.pop("export", None)
    publish_options = PublishOptions.parse(options | {"output": output and os.fspath(output)})
    runs = list(result.runs.values())
    publisher = create_publisher(runs[0].spark, publish_options)
    with publisher.abandon_on_failure():
        published_runs = publish_runs(publisher, runs, StageTimer())
    for message in publisher.messages:
        logger.info("%s", render_options(message, Interface.PYTHON))

    published = Result(published_runs, rules_run=result.rules_run)
    if export_path:
        published.export(export_path)
    return published


def create_publisher(spark: SparkSession, options: PublishOptions) -> Publisher:
    """Open the store that `options` names."""
    store = open_store(spark, options.output_format, options.output, options.output_database)
    if options.max_input_drop is not None:
        max_input_drop = Fraction(options.max_input_drop)
    else:
        max_input_drop = DEFAULT_MAX_DROP_WITH_RETENTION if options.retain else Fraction(1)
    input_limits = InputLimits(options.min_baskets or 0, max_input_drop)
    source_id = compute_source_id(options.model_dump())
    return Publisher(store, options.run, options.retain, input_limits, source_id)


def publish_runs(publisher: Publisher, runs: Sequence[Run], timer: StageTimer) -> list[Run]:
    """Check, write and commit `runs` under one key, and then apply retention.

    Call it inside `publisher.abandon_on_failure()`.

    Returns
    -------
    list of Run
        The runs, with tables that read the store.
    """
    # The runner has already checked and claimed the runs of a command.
    unclaimed_runs = [run for run in runs if not publisher.has_claimed(run.metadata.job)]
    with translate_errors():
        for run in unclaimed_runs:
            if run.metadata.has_own_input:
                publisher.check_input(run.metadata.job, run.metadata.input_basket_count)
        for run in unclaimed_runs:
            schemas = {name: table.schema for name, table in run.tables.items()}
            publisher.claim_key(run.metadata.job, schemas)

    for run in runs:
        with timer.run_stage(get_job_spec(run.metadata.job).write_stage):
            publisher.write_run(run)
    with timer.run_stage("publish"):
        published_runs = publisher.store.commit()
        with explain_failure_after_commit(publisher.key):
            publisher.finish_publishing(published_runs)
    return published_runs
