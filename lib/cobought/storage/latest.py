"""Decide which run of each job is served, by `cobought.read` and in the table `latest_runs`.

A job's latest run is served unless it applied rules that have since been replaced under the same
key. Its tables could otherwise be joined to rules that did not produce them.
"""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.parquet as pq

from cobought._execution.errors import is_missing_file_error
from cobought._execution.file_system import FileSystem, write_atomically
from cobought._execution.retries import retry_on_conflict
from cobought.exceptions import RunReplacedError
from cobought.registry import get_job_spec, list_job_specs
from cobought.storage.metadata import RunMetadata
from cobought.storage.store import RunReader, read_latest_metadata, read_run_id, select_keys

LATEST_RUNS_TABLE = "latest_runs"
LATEST_RUNS_FILE = "latest_runs.parquet"
LATEST_RUNS_SCHEMA = pa.schema({"job": pa.string(), "run": pa.string()})


def find_served_keys(store: RunReader, key: str | None = None) -> dict[str, str]:
    """Find the run to serve for each job.

    Parameters
    ----------
    store : RunReader
        The store to search.
    key : str, optional
        The key of the runs. By default each job's latest key is used.

    Returns
    -------
    dict of str to str
        The key by job name. A job is omitted if it has no such run, or if the rules that its run
        applied have been replaced.
    """
    candidate_keys = select_keys(store, [spec.name for spec in list_job_specs()], key)
    served_keys = {}
    for job_name, job_key in candidate_keys.items():
        rule_sources = get_job_spec(job_name).rule_sources
        # Without a run of a job that produces rules, there are no other rules to be joined to.
        if any(source_job in candidate_keys for source_job in rule_sources):
            metadata = store.read_run(job_name, job_key).metadata
            if _has_replaced_rules(store, metadata):
                continue
        served_keys[job_name] = job_key
    return served_keys


def list_replaced_rules_ids(
    store: RunReader, new_metadata: RunMetadata, new_key: str
) -> tuple[str, ...]:
    """List the replaced runs whose rules the latest runs of other jobs have applied.

    Each new run stores these ids, so that they stay known after retention has dropped their key.

    Parameters
    ----------
    store : RunReader
        The store, before the new run is committed.
    new_metadata : RunMetadata
        The new run. Only jobs that can apply its job's rules are considered.
    new_key : str
        The new run's key. A run that is stored under it counts as replaced.

    Returns
    -------
    tuple of str
        The value for the new run's `replaced_rules_ids`.
    """
    replaced_ids = []
    for spec in list_job_specs():
        if new_metadata.job not in spec.rule_sources:
            continue
        dependent = read_latest_metadata(store, spec.name)
        if dependent is None or dependent.rules_id in (None, new_metadata.id):
            continue
        is_being_replaced = read_run_id(store, new_metadata.job, new_key) == dependent.rules_id
        if is_being_replaced or _has_replaced_rules(store, dependent):
            replaced_ids.append(str(dependent.rules_id))
    return tuple(replaced_ids)


def synchronize_latest_runs(store: RunReader, write_rows: Callable[[pa.Table], None]) -> None:
    """Write the rows of `latest_runs`, and repeat until they are still current after the write.

    If jobs publish concurrently, the last writer therefore leaves the correct rows, without a lock.

    Parameters
    ----------
    store : RunReader
        The store whose served keys are written.
    write_rows : callable
        Atomically replaces the table's content by rows that have `LATEST_RUNS_SCHEMA`.
    """

    def find_current_keys() -> dict[str, str]:
        store.refresh()
        return find_served_keys(store)

    written_keys = None
    while True:
        current_keys = retry_on_conflict(find_current_keys, _is_missing_run_error)
        if current_keys == written_keys:
            return
        columns = {"job": list(current_keys), "run": list(current_keys.values())}
        write_rows(pa.table(columns, schema=LATEST_RUNS_SCHEMA))
        written_keys = current_keys


def write_latest_runs_file(file_system: FileSystem, directory: str, rows: pa.Table) -> None:
    """Write `latest_runs` as a single Parquet file, so that one rename replaces the table."""
    buffer = pa.BufferOutputStream()
    pq.write_table(rows, buffer)
    write_atomically(file_system, f"{directory}/{LATEST_RUNS_FILE}", buffer.getvalue().to_pybytes())


def _has_replaced_rules(store: RunReader, metadata: RunMetadata) -> bool:
    """Whether the rules that a run applied have been replaced by others under the same key."""
    if metadata.rules_run is None or metadata.has_external_rules:
        return False
    # Earlier releases did not store `rules_job`.
    rule_sources = get_job_spec(metadata.job).rule_sources
    source_jobs = (metadata.rules_job,) if metadata.rules_job else rule_sources
    current_ids = []
    for job_name in source_jobs:
        current_id = read_run_id(store, job_name, metadata.rules_run)
        if current_id is not None:
            current_ids.append(current_id)
            continue
        # The key has been dropped. The latest run records whether it had been replaced before.
        latest_metadata = read_latest_metadata(store, job_name)
        if latest_metadata and metadata.rules_id in latest_metadata.replaced_rules_ids:
            return True
    return bool(current_ids) and metadata.rules_id not in current_ids


def _is_missing_run_error(error: Exception) -> bool:
    """Whether another job dropped or replaced a run between its listing and its reading."""
    return isinstance(error, RunReplacedError) or is_missing_file_error(error)
