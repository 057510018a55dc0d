"""The commit protocol of Parquet directories, under kills, failures and concurrent attempts."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

import cobought
from cobought._execution.file_system import get_file_system
from cobought.exceptions import RetryableError
from cobought.storage.parquet.store import ParquetStore
from cobought.storage.publisher import Publisher
from support.file_system_faults import (
    DEFAULT_KEY,
    SimulatedKill,
    assert_replacement_is_atomic,
    commit_run,
    read_served_run_numbers,
    read_stored_run_numbers,
    stage_run,
)


@pytest.mark.core
@pytest.mark.exhaustive
def test_commit_is_atomic_when_killed_at_any_file_operation(spark, tmp_path):
    assert_replacement_is_atomic(spark, str(tmp_path))


def test_claim_completes_interrupted_directory_move(spark, tmp_path, monkeypatch):
    publisher = stage_run(spark, tmp_path, 1, frame=spark.range(4, numPartitions=2))
    file_system_type = type(get_file_system(spark, "/"))
    original_move = file_system_type.move

    def move_one_rules_file_then_kill(file_system, source, target):
        if not source.endswith("new/rules"):
            return original_move(file_system, source, target)
        file_system.create_directory(target)
        file_name = file_system.list_names(source)[-1]
        original_move(file_system, f"{source}/{file_name}", f"{target}/{file_name}")
        raise SimulatedKill

    with monkeypatch.context() as patch:
        patch.setattr(file_system_type, "move", move_one_rules_file_then_kill)
        with pytest.raises(SimulatedKill):
            publisher.store.commit()
    assert cobought.read(spark, tmp_path).rules.count() == 4

    Publisher(ParquetStore(spark, str(tmp_path)), DEFAULT_KEY).claim_key("mine", {})
    assert len(pq.read_table(tmp_path / "rules")) == 4


def test_abandon_restores_directory_after_task_failure(spark, tmp_path):
    commit_run(spark, tmp_path, 1)
    paths_before = sorted(tmp_path.rglob("*"))
    failing_frame = spark.range(4).where("id < 3 or isnull(raise_error('disk is full'))")
    with pytest.raises(Exception, match="disk is full"):
        stage_run(spark, tmp_path, 2, frame=failing_frame)
    assert sorted(tmp_path.rglob("*")) == paths_before


def test_commit_of_revoked_attempt_raises_and_publishes_nothing(spark, tmp_path):
    revoked_publisher = stage_run(spark, tmp_path, 1)
    commit_run(spark, tmp_path, 2)
    with pytest.raises(RetryableError), revoked_publisher.abandon_on_failure():
        revoked_publisher.store.commit()
    assert read_stored_run_numbers(spark, tmp_path) == [2, 2]
    assert not (tmp_path / "_attempts").exists()


def test_concurrent_attempts_on_different_keys_all_commit(spark, tmp_path):
    def commit_numbered_key(run_number):
        commit_run(spark, f"file://{tmp_path}", run_number, key=f"k{run_number}")

    with ThreadPoolExecutor() as pool:
        list(pool.map(commit_numbered_key, range(4)))
    assert read_stored_run_numbers(spark, tmp_path) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert read_served_run_numbers(spark, tmp_path) == {3}
