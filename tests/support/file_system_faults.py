"""Publish numbered runs to a Parquet directory, and simulate a kill at any file operation.

A numbered run is a `mine` run whose `n_baskets`, and whose one row in each table, equal its number.
What a reader returns therefore shows which runs its files came from.
"""

import itertools

import pytest

import cobought
from cobought._execution.file_system import get_file_system
from cobought._execution.paths import list_files
from cobought.fpm.metadata import MineMetadata
from cobought.storage.parquet.store import ParquetStore
from cobought.storage.publisher import Publisher
from cobought.storage.run import Run

DEFAULT_KEY = "k"
OLD_RUN_NUMBER = 1
NEW_RUN_NUMBER = 2
_TABLE_NAMES = ("itemsets", "rules")
_MUTATING_METHODS = ("write", "move", "delete", "create_directory")


class SimulatedKill(BaseException):
    """Stands in for SIGKILL. Every later file operation raises it too, so nothing is cleaned up."""


def stage_run(spark, root, run_number, *, key=DEFAULT_KEY, frame=None, retain=None):
    """Write a numbered run without committing it, and return its publisher.

    `frame` replaces the content of both tables. A `key` of None is generated.
    """
    if frame is None:
        frame = spark.range(run_number, run_number + 1, numPartitions=1)
    publisher = Publisher(ParquetStore(spark, str(root)), key, retain)
    metadata = MineMetadata("mine", n_baskets=run_number)
    with publisher.abandon_on_failure():
        publisher.claim_key("mine", dict.fromkeys(_TABLE_NAMES, frame.schema))
        publisher.write_run(Run(metadata, dict.fromkeys(_TABLE_NAMES, frame)))
    return publisher


def commit_run(spark, root, run_number, *, key=DEFAULT_KEY):
    """Stage and commit a numbered run, without updating `latest_runs`."""
    stage_run(spark, root, run_number, key=key).store.commit()


def publish_run(spark, root, run_number, *, key, retain=None):
    """Publish a numbered run as a command does, and return the publisher's messages."""
    publisher = stage_run(spark, root, run_number, key=key, retain=retain)
    publisher.finish_publishing(publisher.store.commit())
    return publisher.messages


def read_served_run_numbers(spark, root):
    """Return the set of run numbers in the metadata and tables that `cobought.read` returns."""
    result = cobought.read(spark, root)
    rows = result.rules.union(result.itemsets).collect()
    return {result.record.n_baskets} | {row.id for row in rows}


def read_stored_run_numbers(spark, root):
    """Return the sorted run numbers in all files of both tables, as any Parquet reader sees them."""
    uris = []
    for table_name in _TABLE_NAMES:
        uris += [
            uri for uri in list_files(spark, f"{root}/{table_name}") if uri.endswith(".parquet")
        ]
    if not uris:
        return []
    return sorted(row.id for row in spark.read.schema("id long").parquet(*uris).collect())


def assert_replacement_is_atomic(spark, root):
    """Replace a run repeatedly, with a kill before each successive file operation.

    Kills up to some operation must leave the old run, and all later ones the new run.
    """
    file_system_type = type(get_file_system(spark, root))
    served_numbers = []
    commit_run(spark, root, OLD_RUN_NUMBER)
    for operation_index in itertools.count():
        with pytest.MonkeyPatch.context() as patch:
            _inject_kill(patch, file_system_type, operation_index)
            try:
                commit_run(spark, root, NEW_RUN_NUMBER)
            except SimulatedKill:
                pass
            else:
                break
        served_number = _assert_one_run_is_served(spark, root, file_system_type)
        _assert_next_attempt_recovers(spark, root, served_number)
        served_numbers.append(served_number)
        if served_number == NEW_RUN_NUMBER:
            commit_run(spark, root, OLD_RUN_NUMBER)

    assert served_numbers == sorted(served_numbers)
    assert served_numbers.count(OLD_RUN_NUMBER) >= 3
    assert served_numbers.count(NEW_RUN_NUMBER) >= 3


def _assert_one_run_is_served(spark, root, file_system_type):
    """Assert that no reader sees a mix of runs, and return the number of the served run."""
    with pytest.MonkeyPatch.context() as patch:
        _inject_kill(patch, file_system_type, operation_index=0)  # reading must not write
        (served_number,) = read_served_run_numbers(spark, root)
    assert len(set(read_stored_run_numbers(spark, root))) <= 1
    return served_number


def _assert_next_attempt_recovers(spark, root, served_number):
    """The next attempt must complete or delete the killed one, even if it then fails itself."""
    store = ParquetStore(spark, root)
    store.claim("mine", DEFAULT_KEY, may_replace=True)
    store.abandon(SimulatedKill())
    assert read_stored_run_numbers(spark, root) == [served_number] * len(_TABLE_NAMES)
    assert not get_file_system(spark, root).exists(f"{root}/_attempts")


def _inject_kill(patch, file_system_type, operation_index):
    """Make the mutating operation at `operation_index`, and all later ones, raise SimulatedKill."""
    call_indexes = itertools.count()

    def wrap_method(method):
        def call_unless_killed(*arguments):
            if next(call_indexes) >= operation_index:
                raise SimulatedKill
            return method(*arguments)

        return call_unless_killed

    for name in _MUTATING_METHODS:
        patch.setattr(file_system_type, name, wrap_method(getattr(file_system_type, name)))
