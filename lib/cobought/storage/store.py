"""The interface of a store of runs, and the operations that are the same for every store.

A store holds at most one run for each job and key. `storage.parquet` implements it with
directories, and `storage.transactional` with Delta or Iceberg tables.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol

from pyspark.errors import PySparkException

from cobought._execution.errors import summarize_error, translate_errors
from cobought._execution.sql import get_column_types, to_ddl
from cobought._messages import format_list
from cobought.exceptions import CoboughtError, RetryableError
from cobought.registry import get_job_spec, list_job_specs
from cobought.storage.keys import sort_keys
from cobought.storage.metadata import RunMetadata
from cobought.storage.run import Run
from cobought.storage.series import MatchCriterion, get_series, select_series

# An attempt to write a run sends no heartbeat, so only its age shows that its process has ended.
ATTEMPT_TIMEOUT_SECONDS = 7 * 24 * 3600


class KeyInUseError(RetryableError):
    """Another job is writing this key, or has taken it over."""


class RunReader(Protocol):
    """Read access to the committed runs of a store. Keys are cached until `refresh`."""

    @property
    def name(self) -> str:
        """The store's directory or database, for messages."""

    def list_keys(self, job_name: str) -> list[str]:
        """Return the keys of the job's committed runs, in any order."""

    def get_finish_times(self, job_name: str) -> dict[str, int]:
        """Map the key of each committed run to its finish time, in Unix microseconds."""

    def read_run(self, job_name: str, key: str) -> Run:
        """Return a run that `list_keys` lists. Its tables are read lazily."""

    def refresh(self) -> None:
        """Clear the cached keys, so that commits by other jobs become visible."""


class RunStore(RunReader, Protocol):
    """Write access to a store.

    To publish, call `claim` and then `write` for each job, and then `commit`. Call `abandon` if
    any of them fails.
    """

    has_fixed_types: bool  # whether a column must have the same type in every run
    claims_key_on_write: bool  # whether the key is reserved by `write` instead of by `claim`

    def claim(self, job_name: str, key: str, *, may_replace: bool) -> None:
        """Check that a run can be written under `key`, before its tables are computed.

        Parameters
        ----------
        job_name : str
            The job whose tables will be written.
        key : str
            The key of the new run.
        may_replace : bool
            Whether to replace a run, and to revoke other attempts, that have this key. If false,
            the call that reserves the key raises KeyInUseError instead.

        Raises
        ------
        CoboughtError
            If publishing would overwrite a file or table that cobought did not write.
        """

    def write(self, run: Run) -> None:
        """Prepare a claimed run for `commit`. It is not yet visible to readers."""

    def commit(self) -> list[Run]:
        """Make the written runs visible, and return them with tables that read the store."""

    def abandon(self, error: BaseException) -> None:
        """Roll back what has not been committed, after publishing has failed with `error`."""

    def update_latest_runs(self) -> None:
        """Make the table `latest_runs` list the runs that `cobought.read` returns."""

    def drop(self, job_name: str, key: str) -> None:
        """Delete a run, or raise CoboughtError or KeyInUseError with the reason to keep it."""

    def list_unfinished_keys(self, job_name: str) -> list[str]:
        """Return the keys that have data of an attempt that is in progress or was killed."""


def find_run(store: RunReader, job_names: Sequence[str], key: str | None, key_option: str) -> Run:
    """Read the run that has `key`, or the latest run.

    Parameters
    ----------
    store : RunReader
        The store to search.
    job_names : sequence of str
        The acceptable jobs. If several have such a run, the run that finished last is returned.
    key : str or None
        None selects each job's latest key.
    key_option : str
        The placeholder of the option that supplies `key`, such as ``OPTION.run``.

    Returns
    -------
    Run
        The stored run.

    Raises
    ------
    CoboughtError
        If there is no such run. The message lists the keys that exist.
    """
    _check_run_exists(store, job_names, key, key_option)
    keys_by_job = select_keys(store, job_names, key)
    runs = [store.read_run(job_name, job_key) for job_name, job_key in keys_by_job.items()]
    return max(runs, key=lambda run: str(run.metadata.finished_at))


def select_keys(store: RunReader, job_names: Sequence[str], key: str | None) -> dict[str, str]:
    """Map each job to `key`, or by default to its latest key. Jobs without that run are omitted."""
    keys_by_job = {}
    for job_name in job_names:
        job_key = key or find_latest_key(store, job_name)
        if job_key and job_key in store.list_keys(job_name):
            keys_by_job[job_name] = job_key
    return keys_by_job


def find_latest_key(store: RunReader, job_name: str) -> str | None:
    """Return the greatest key of the series that finished last, or None if the job has no run."""
    keys = store.list_keys(job_name)
    series_count = len({get_series(key) for key in keys})
    if series_count > 1:
        finish_times = store.get_finish_times(job_name)
        last_finished_key = max(finish_times, key=lambda key: finish_times[key])
        keys = select_series(last_finished_key, keys)
    return sort_keys(keys)[-1] if keys else None


def read_latest_metadata(store: RunReader, job_name: str) -> RunMetadata | None:
    """Return the metadata of the job's latest run, or None if it has no run."""
    key = find_latest_key(store, job_name)
    return store.read_run(job_name, key).metadata if key else None


def read_run_id(store: RunReader, job_name: str, key: str) -> str | None:
    """Return the id of the run that is stored under `key`, or None if there is none."""
    if key not in store.list_keys(job_name):
        return None
    return store.read_run(job_name, key).metadata.id


def is_same_series(
    store: RunReader, job_name: str, stored_key: str, new_key: str, new_source_id: str | None
) -> bool | None:
    """Whether a stored run and a new run are of the same recurring job.

    The result is None if it depends on their source ids, and either run has none.
    """
    if stored_key == new_key:
        return True
    series = get_series(new_key)
    if get_series(stored_key) != series:
        return False
    if series.criterion is not MatchCriterion.SOURCE:
        return series.criterion is MatchCriterion.KEY
    stored_source_id = store.read_run(job_name, stored_key).metadata.source_id
    if stored_source_id is None or new_source_id is None:
        return None
    return stored_source_id == new_source_id


def build_written_metadata(run: Run, **field_values: Any) -> RunMetadata:
    """Return the metadata of `run`, with the schemas and row counts of its written tables.

    The run's totals must already be known. `field_values` sets further fields.
    """
    schemas = {
        table_name: to_ddl(get_column_types(frame.schema))
        for table_name, frame in run.tables.items()
    }
    for table_spec in get_job_spec(run.metadata.job).tables:
        if table_spec.row_count_field and table_spec.name in run.tables:
            field_values[table_spec.row_count_field] = run.get_totals(table_spec.name)["rows"]
    return replace(run.metadata, schemas=schemas, **field_values)


@contextmanager
def explain_failure_after_commit(key: str) -> Iterator[None]:
    """Report a failure in the enclosed block as a RetryableError that says `key` was published.

    The original message could wrongly imply that nothing was written.
    """
    try:
        with translate_errors():
            yield
    except (CoboughtError, RetryableError, OSError, PySparkException) as error:
        cause = summarize_error(error)
        raise RetryableError(f"run {key} was published, but then: {cause}") from error


def _check_run_exists(
    store: RunReader, job_names: Sequence[str], key: str | None, key_option: str
) -> None:
    stored_keys: set[str] = set()
    for job_name in job_names:
        stored_keys.update(store.list_keys(job_name))
    accepts_every_job = len(job_names) == len(list_job_specs())
    run_description = "run" if accepts_every_job else f"{' or '.join(job_names)} run"
    if not stored_keys:
        raise CoboughtError(f"no complete {run_description} in {store.name}.")
    if key is not None and key not in stored_keys:
        descending_keys = reversed(sort_keys(stored_keys))
        raise CoboughtError(
            f'no {run_description} "{key}" in {store.name}. '
            f"Set {key_option} to one of {format_list(descending_keys)}."
        )
