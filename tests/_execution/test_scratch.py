import os
import time

from cobought._execution.scratch import DIRECTORY_PREFIX, create_scratch_directory


def create_leftover_directory(parent, name=f"{DIRECTORY_PREFIX}leftover", age_seconds=0):
    directory = parent / name
    directory.mkdir()
    modification_time = time.time() - age_seconds
    os.utime(directory, (modification_time, modification_time))
    return directory


def is_kept_by_next_job(directory):
    with create_scratch_directory(directory.parent):
        return directory.exists()


def test_create_scratch_directory_removes_its_directory_on_exit(tmp_path):
    with create_scratch_directory(tmp_path) as directory:
        assert list(tmp_path.iterdir()) == [directory]
    assert not list(tmp_path.iterdir())


def test_create_scratch_directory_keeps_locked_directory(tmp_path):
    with create_scratch_directory(tmp_path) as directory:
        assert is_kept_by_next_job(directory)


def test_create_scratch_directory_removes_directory_with_released_lock(tmp_path):
    directory = create_leftover_directory(tmp_path)
    (directory / "lock").touch()
    assert not is_kept_by_next_job(directory)


def test_create_scratch_directory_keeps_new_directory_without_lock_file(tmp_path):
    assert is_kept_by_next_job(create_leftover_directory(tmp_path))


def test_create_scratch_directory_removes_old_directory_without_lock_file(tmp_path):
    assert not is_kept_by_next_job(create_leftover_directory(tmp_path, age_seconds=3600))


def test_create_scratch_directory_keeps_unrelated_directory(tmp_path):
    assert is_kept_by_next_job(create_leftover_directory(tmp_path, "other", age_seconds=3600))
