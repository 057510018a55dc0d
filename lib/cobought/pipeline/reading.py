"""Read published runs."""

import os
from collections.abc import Sequence

from pyspark.sql import SparkSession

from cobought._messages import OPTION
from cobought.pipeline.result import Result
from cobought.registry import list_job_specs
from cobought.storage.latest import find_served_keys
from cobought.storage.opening import open_reader
from cobought.storage.run import Run
from cobought.storage.store import find_run


def read(spark: SparkSession, path: str | os.PathLike[str], run: str | None = None) -> Result:
    """Read each job's latest complete run, or the runs that have a given key.

    Parameters
    ----------
    spark : SparkSession
        The session that reads the tables.
    path : str or path
        An output directory or, if none has that name, a database.
    run : str, optional
        The key of the runs to read.

    Returns
    -------
    Result
        The tables of those runs, as attributes.

    Raises
    ------
    CoboughtError
        If there is no such run. The message lists the keys that exist.

    Examples
    --------
    >>> result = cobought.mine([["tea", "milk"]] * 5)
    >>> published = cobought.publish(result, f"{directory}/affinity")
    >>> cobought.read(spark, f"{directory}/affinity").rules.count()
    2
    """
    reader = open_reader(spark, str(path))
    key = None if run is None else str(run)
    served_keys = find_served_keys(reader, key)
    if not served_keys:
        job_names = [spec.name for spec in list_job_specs()]
        return Result([find_run(reader, job_names, key, OPTION.run)])
    return Result([reader.read_run(job, job_key) for job, job_key in served_keys.items()])


def read_rules_run(
    spark: SparkSession, location: str, job_names: Sequence[str], key: str | None
) -> Run:
    """Read the run that the command's `rules` and `rules_run` options name."""
    return find_run(open_reader(spark, location), job_names, key, OPTION.rules_run)
