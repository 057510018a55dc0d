"""Select the runs that an HTML report shows, and write it."""

import os
from pathlib import Path

from pyspark.sql import SparkSession

from cobought._messages import OPTION, Interface
from cobought.pipeline.result import Result
from cobought.registry import get_job_spec, list_job_specs
from cobought.reporting.files import check_output_file, write_file
from cobought.storage.keys import sort_keys
from cobought.storage.opening import open_reader
from cobought.storage.run import Run
from cobought.storage.series import select_series
from cobought.storage.store import RunReader, find_run

MAX_SEARCHED_VALIDATIONS = 20  # the latest are searched for one of the reported run


def report(result: Result, output: str | os.PathLike[str], previous: Result | None = None) -> Path:
    """Write a self-contained HTML report.

    Parameters
    ----------
    result : Result
        A result of `mine`, `pairs`, `compare` or `substitutes`. Of several runs, the latest is
        reported, along with its validation.
    output : str or path
        The file or URI to write.
    previous : Result, optional
        An earlier result of the same job. The report then shows the rules that have changed.

    Returns
    -------
    Path
        The path of the file.

    Examples
    --------
    >>> result = cobought.mine([["tea", "milk"]] * 5)
    >>> cobought.report(result, f"{directory}/report.html").name
    'report.html'
    """
    run = result.get_latest_run(_list_reportable_jobs())
    validations = (other for other in result.runs.values() if _is_validation_of(other, run))
    validation_run = next(validations, None)
    previous_run = previous.get_latest_run([run.metadata.job]) if previous else None
    _write_report(os.fspath(output), run, validation_run, previous_run, Interface.PYTHON)
    return Path(output)


def run_report_command(spark: SparkSession, location: str, key: str | None, output: str) -> None:
    """Write the report of the run with `key` in `location`, by default the latest."""
    check_report_path(spark, output, OPTION.output)
    reader = open_reader(spark, location)
    run = find_run(reader, _list_reportable_jobs(), key, OPTION.rules_run)
    write_stored_run_report(reader, run, output)


def write_stored_run_report(reader: RunReader, run: Run, output: str) -> None:
    """Write the report of a stored run, with its latest validation and the run before it."""
    validation_run = _find_validation_run(reader, run)
    previous_run = _find_previous_run(reader, run)
    _write_report(output, run, validation_run, previous_run, Interface.COMMAND_LINE)


def check_report_path(spark: SparkSession, path: str, option: str) -> None:
    """Raise CoboughtError, naming `option`, if a report cannot be written to `path`."""
    check_output_file(spark, path, option, (".html", ".htm"))


def _list_reportable_jobs() -> list[str]:
    return [spec.name for spec in list_job_specs() if spec.has_report]


def _is_validation_of(candidate: Run, run: Run) -> bool:
    is_validation = get_job_spec(candidate.metadata.job).validates_rules
    return is_validation and candidate.metadata.rules_id == run.metadata.id


def _find_validation_run(reader: RunReader, run: Run) -> Run | None:
    job_names = [spec.name for spec in list_job_specs() if spec.validates_rules]
    for job_name in job_names:
        latest_keys = sort_keys(reader.list_keys(job_name))[-MAX_SEARCHED_VALIDATIONS:]
        for key in reversed(latest_keys):
            candidate = reader.read_run(job_name, key)
            if _is_validation_of(candidate, run):
                return candidate
    return None


def _find_previous_run(reader: RunReader, run: Run) -> Run | None:
    job_name = run.metadata.job
    key = str(run.metadata.run)
    series_keys = select_series(key, reader.list_keys(job_name))
    index = series_keys.index(key)
    return reader.read_run(job_name, series_keys[index - 1]) if index else None


def _write_report(
    output: str,
    run: Run,
    validation_run: Run | None,
    previous_run: Run | None,
    interface: Interface,
) -> None:
    from cobought.reporting.html import render_report

    check_report_path(run.spark, output, OPTION.output)
    html = render_report(run, validation_run, previous_run, interface)
    write_file(run.spark, output, html.encode())
