"""Scratch directories that only this account can read, and that do not outlive their job.

A process holds a lock in each of its directories. The kernel releases that lock even after
SIGKILL, so a later job can tell an abandoned directory from one that is in use.
"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DIRECTORY_PREFIX = "cobought-scratch-"
LOCK_FILE = "lock"
PENDING_LOCK_FILE = "lock.new"  # renamed to LOCK_FILE once it is locked
MAX_SETUP_SECONDS = 60  # until this age, a directory's job may still be creating its lock file

_open_directories: set[Path] = set()


@contextmanager
def create_scratch_directory(parent: str | None = None) -> Iterator[Path]:
    """Create a directory of mode 700 in `parent`, by default the system's temporary directory.

    Directories that killed jobs left in `parent` are removed first.
    """
    parent_directory = Path(parent or tempfile.gettempdir()).absolute()
    parent_directory.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_directories(parent_directory)
    directory = Path(tempfile.mkdtemp(prefix=DIRECTORY_PREFIX, dir=parent_directory))
    _open_directories.add(directory)
    try:
        with open(directory / PENDING_LOCK_FILE, "w") as lock_file:
            if _acquire_lock(lock_file.fileno()):
                os.rename(lock_file.name, directory / LOCK_FILE)
            yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)
        _open_directories.discard(directory)


def remove_open_directories() -> None:
    """Remove this process's scratch directories, before an exit that does not unwind the stack."""
    for directory in list(_open_directories):
        shutil.rmtree(directory, ignore_errors=True)


def _remove_abandoned_directories(parent_directory: Path) -> None:
    for directory in parent_directory.glob(f"{DIRECTORY_PREFIX}*"):
        with suppress(OSError):  # it belongs to another account, or its job has just removed it
            if _is_abandoned(directory):
                shutil.rmtree(directory)


def _is_abandoned(directory: Path) -> bool:
    status = directory.lstat()
    if sys.platform == "win32" or status.st_uid != os.getuid():
        return False
    if (directory / LOCK_FILE).exists():
        with open(directory / LOCK_FILE, "r+") as lock_file:
            return _acquire_lock(lock_file.fileno())
    is_lock_unsupported = (directory / PENDING_LOCK_FILE).exists()
    return not is_lock_unsupported and time.time() - status.st_mtime > MAX_SETUP_SECONDS


def _acquire_lock(descriptor: int) -> bool:
    """Return false if another process holds the lock, or the file system has no locks."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
