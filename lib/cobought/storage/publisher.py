"""Publish the runs of one command to a store, whatever its format."""

import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from pyspark.sql.types import StructType

from cobought._execution.sql import get_column_types
from cobought._messages import OPTION
from cobought.registry import list_job_specs
from cobought.storage.input_check import InputLimits, check_basket_count, find_baseline
from cobought.storage.keys import check_key_distinct, generate_key
from cobought.storage.latest import find_served_keys, list_replaced_rules_ids
from cobought.storage.metadata import RunMetadata
from cobought.storage.retention import apply_retention
from cobought.storage.run import Run
from cobought.storage.schema_compatibility import StoredSchema
from cobought.storage.series import select_series
from cobought.storage.store import (
    KeyInUseError,
    RunStore,
    find_latest_key,
    read_latest_metadata,
    read_run_id,
)

_MIN_KEY_RETRY_SECONDS = 0.5
_MAX_KEY_RETRY_SECONDS = 2
_NO_INPUT_LIMITS = InputLimits()


class Publisher:
    """Writes the runs of one command, all under the same key.

    Inside `abandon_on_failure`, call `check_input`, `claim_key` and `write_run` for each job. Then
    call `store.commit`, and pass its result to `finish_publishing`. The first two calls need no
    computed tables, so they can reject a job before its expensive stages.

    Parameters
    ----------
    store : RunStore
        The destination.
    key : str or None
        The key of the runs, which replace any that have it. None generates an unused key.
    retain : int, optional
        The number of runs to keep in the series of `key`. By default none is dropped.
    input_limits : InputLimits, optional
        The thresholds of `check_input`.
    source_id : str, optional
        Identifies the input; see `compute_source_id`.

    Attributes
    ----------
    key : str
        The key. A generated key changes if another job turns out to have it.
    messages : list of str
        Sentences for the summary, with option placeholders.
    """

    def __init__(
        self,
        store: RunStore,
        key: str | None,
        retain: int | None = None,
        input_limits: InputLimits = _NO_INPUT_LIMITS,
        source_id: str | None = None,
    ) -> None:
        self.store = store
        self.key = key or generate_key()
        self.messages: list[str] = []
        self._is_key_generated = key is None
        self._retain = retain
        self._input_limits = input_limits
        self._source_id = source_id
        self._claimed_jobs: list[str] = []
        self._written_run_ids: set[str] = set()
        self._stored_schemas: dict[str, StoredSchema] = {}  # by table name

    @contextmanager
    def abandon_on_failure(self) -> Iterator[None]:
        """Roll back the store's uncommitted writes if the enclosed block raises."""
        try:
            yield
        except BaseException as error:
            self.store.abandon(error)
            raise

    def check_input(self, job_name: str, basket_count: int) -> None:
        """Raise InputCheckError if `basket_count` is too low for the input limits."""
        baseline = None
        if self._input_limits.max_input_drop < 1 and self.store.list_keys(job_name):
            baseline = find_baseline(self.store, job_name, self.key, self._source_id)
            if baseline is None:
                self.messages.append(
                    f"{OPTION.max_input_drop} was not checked: no earlier {job_name} run is of "
                    f"the series of {self.key}."
                )
        check_basket_count(basket_count, baseline, self._input_limits)

    def claim_key(self, job_name: str, schemas: Mapping[str, StructType]) -> None:
        """Check that the job's run fits the store, and claim the key for it.

        Parameters
        ----------
        job_name : str
            The job whose run will be written.
        schemas : mapping of str to StructType
            The schema of each table that the run will have.

        Raises
        ------
        CoboughtError
            If readers would merge the key with another, a schema is incompatible with earlier
            runs, or publishing would overwrite data that cobought did not write.
        """
        stored_keys = self.store.list_keys(job_name)
        if self.key not in stored_keys:
            check_key_distinct(self.key, stored_keys)
        self._check_schemas(job_name, schemas)
        self._retry_with_new_key(
            lambda: self.store.claim(job_name, self.key, may_replace=not self._is_key_generated),
            is_key_final=bool(self._claimed_jobs),
        )
        self._claimed_jobs.append(job_name)

    def has_claimed(self, job_name: str) -> bool:
        """Whether `claim_key` has succeeded for this job."""
        return job_name in self._claimed_jobs

    def write_run(self, run: Run) -> None:
        """Write the run of a claimed job. It becomes visible when the store commits.

        Parameters
        ----------
        run : Run
            A computed run, or a stored one to publish again. It is not modified.

        Raises
        ------
        CoboughtError
            If the store has fixed types, and a column cannot be cast to its type in earlier runs.
        """
        metadata = replace(run.metadata, totals={}, replacement_id=None, source_id=self._source_id)
        metadata.replaced_rules_ids = list_replaced_rules_ids(self.store, metadata, self.key)
        tables = dict(run.tables)
        for table_name, frame in tables.items():
            if stored_schema := self._stored_schemas.get(table_name):
                cast = stored_schema.cast_columns(frame, has_fixed_types=self.store.has_fixed_types)
                tables[table_name] = cast.frame
                metadata.remarks += cast.warnings
        metadata = self._resolve_rules_reference(metadata)

        def write_under_current_key() -> None:
            self.store.write(Run(replace(metadata, run=self.key), tables))

        is_key_final = bool(self._written_run_ids) or not self.store.claims_key_on_write
        self._retry_with_new_key(write_under_current_key, is_key_final=is_key_final)
        self._written_run_ids.add(metadata.id)

    def finish_publishing(self, committed_runs: list[Run]) -> None:
        """Update `latest_runs`, apply retention, and add the outcome to `messages`."""
        self.store.update_latest_runs()
        keys_before_retention = find_served_keys(self.store)
        for run in committed_runs:
            self._warn_if_not_latest(run.metadata.job)
            if self._retain:
                self.messages += apply_retention(self.store, run.metadata, self._retain)
        served_keys = find_served_keys(self.store)
        if served_keys != keys_before_retention:
            self.store.update_latest_runs()
        for spec in list_job_specs():
            if spec.name not in served_keys and self.store.list_keys(spec.name):
                self.messages.append(
                    f"The latest {spec.name} run is not served: its rules have been replaced."
                )

    def _check_schemas(self, job_name: str, schemas: Mapping[str, StructType]) -> None:
        """Compare `schemas` with those of the job's latest run, and keep the latter for casting."""
        latest_metadata = read_latest_metadata(self.store, job_name)
        if latest_metadata is None:
            return
        for table_name, schema in schemas.items():
            if table_name not in latest_metadata.schemas:
                continue
            stored_schema = StoredSchema(table_name, latest_metadata.get_column_types(table_name))
            stored_schema.check_compatible(get_column_types(schema), self.store.name)
            self._stored_schemas[table_name] = stored_schema

    def _retry_with_new_key(self, operation: Callable[[], None], *, is_key_final: bool) -> None:
        """Call `operation`, and generate another key while a generated one is in use.

        Jobs that start in the same second generate the same key, and neither may lose its run.
        """
        while True:
            try:
                operation()
                return
            except KeyInUseError:
                if is_key_final or not self._is_key_generated:
                    raise
            # The system's generator differs between jobs, even if they seed `random` alike.
            generator = random.SystemRandom()
            time.sleep(generator.uniform(_MIN_KEY_RETRY_SECONDS, _MAX_KEY_RETRY_SECONDS))
            self.key = generate_key()

    def _resolve_rules_reference(self, metadata: RunMetadata) -> RunMetadata:
        """Record the key of the applied rules in this store, so that their replacement is seen."""
        if metadata.rules_id in self._written_run_ids:
            return replace(metadata, rules_run=self.key, has_external_rules=False)
        rules_job = metadata.rules_job
        if rules_job is None:
            return metadata
        # Rules that were applied from memory have no key, but may have been published since.
        candidate_keys = [metadata.rules_run or self.key]
        if latest_key := find_latest_key(self.store, rules_job):
            candidate_keys.append(latest_key)
        for key in candidate_keys:
            stored_id = read_run_id(self.store, rules_job, key)
            if stored_id is not None and stored_id == metadata.rules_id:
                return replace(metadata, rules_run=key, has_external_rules=False)
        return replace(metadata, has_external_rules=True)

    def _warn_if_not_latest(self, job_name: str) -> None:
        series_keys = select_series(self.key, [self.key, *self.store.list_keys(job_name)])
        latest_key = series_keys[-1]
        if latest_key != self.key:
            self.messages.append(
                f"Run {self.key} is not the latest {job_name} run: {latest_key} is."
            )
