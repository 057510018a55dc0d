"""The commit protocol of Parquet directories.

An attempt replaces the run that has one key. Whichever step it is killed in, `cobought.read`
returns either the complete old run or the complete new run. `paths.py` shows the directories.

1. Claim: create the attempt's directory with an `open` marker, and delete the `open` markers of
   the other attempts on the key.
2. Stage: write every table and the metadata file in that directory.
3. Commit: rename `open` to `committed`. This fails if another attempt has deleted the marker.
4. Swap: move all old partitions out of their tables, and then all staged partitions in. If this
   is interrupted, readers use the staged files, and the next attempt on the key completes it.
"""

import posixpath
import time
import uuid
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from cobought._execution.file_system import FileSystem
from cobought._execution.retries import retry_on_conflict
from cobought.storage.parquet.paths import (
    COMMITTED_MARKER,
    OLD_IN_PLACE_MARKER,
    OPEN_MARKER,
    RunPaths,
    get_staging_directory,
)
from cobought.storage.store import ATTEMPT_TIMEOUT_SECONDS, KeyInUseError

_MARKER_CONTENT = b"1"  # Spark does not list empty files
_TAKEOVER_SUFFIX = "+"  # appended to the id of an attempt whose swap another attempt completes


@dataclass(frozen=True)
class Attempt:
    """One attempt to replace the run at `paths`. Its `id` is the name of its directory."""

    file_system: FileSystem
    paths: RunPaths
    id: str

    @classmethod
    def claim(cls, file_system: FileSystem, paths: RunPaths, *, may_revoke: bool) -> Self:
        """Start an attempt, and end all other attempts on the key.

        Parameters
        ----------
        file_system : FileSystem
            The file system of the output directory.
        paths : RunPaths
            The run to replace. It need not exist.
        may_revoke : bool
            Whether to end an attempt that may still be running. Expired ones are always ended.

        Returns
        -------
        Attempt
            The open attempt.

        Raises
        ------
        KeyInUseError
            If `may_revoke` is false and another attempt may still be running.
        """
        attempt = cls(file_system, paths, uuid.uuid4().hex)
        # Another job may delete the empty parent directories while they are being created.
        retry_on_conflict(partial(attempt._write_marker, OPEN_MARKER), _is_missing_parent_error)
        for other_id in file_system.list_names(paths.attempts_directory):
            if other_id == attempt.id:
                continue
            other_attempt = replace(attempt, id=other_id)
            if not may_revoke and other_attempt._may_be_running():
                attempt.abandon()
                raise KeyInUseError("another job is writing it.")
            other_attempt._revoke_or_complete()
        return attempt

    @property
    def directory(self) -> str:
        return f"{self.paths.attempts_directory}/{self.id}"

    def get_staging_directory(self, table_name: str) -> str:
        """Return the directory in which to write the new partition of a table."""
        return get_staging_directory(self.directory, table_name)

    def check_open(self) -> None:
        """Raise KeyInUseError if another attempt has revoked this one."""
        if not self._has_marker(OPEN_MARKER):
            raise KeyInUseError(
                f"another job took over run {self.paths.key}; this one published nothing."
            )

    def commit(self) -> None:
        """Replace the run by the staged partitions. If none is staged, this drops the run."""
        try:
            self._write_marker(OLD_IN_PLACE_MARKER)
            self.file_system.move(
                self._get_marker_path(OPEN_MARKER), self._get_marker_path(COMMITTED_MARKER)
            )
        except Exception:
            self.check_open()  # if the attempt was revoked, report that as the cause
            raise
        self._swap_partitions()
        self._delete_directory()

    def abandon(self) -> None:
        """Delete the attempt, unless it has committed. Its directory then holds part of the run."""
        if not self._has_marker(COMMITTED_MARKER):
            self._delete_directory()

    def _may_be_running(self) -> bool:
        """Whether the attempt has a marker that is younger than the timeout."""
        for marker in (OPEN_MARKER, COMMITTED_MARKER):
            if not self._has_marker(marker):
                continue
            modified_at = self.file_system.get_modification_time(self._get_marker_path(marker))
            if time.time() - modified_at < ATTEMPT_TIMEOUT_SECONDS:
                return True
        return False

    def _revoke_or_complete(self) -> None:
        """Revoke another job's attempt or, if it has committed, complete it. Then delete it."""
        self._delete_marker(OPEN_MARKER)
        if self._has_marker(COMMITTED_MARKER):
            renamed_attempt = self._take_over()
            renamed_attempt._swap_partitions()
        for attempt_id in self.file_system.list_names(self.paths.attempts_directory):
            if attempt_id.startswith(self.id):  # with or without takeover suffixes
                replace(self, id=attempt_id)._delete_directory()

    def _take_over(self) -> Self:
        """Rename the attempt's directory, so that its process, if running, can move nothing."""
        renamed_attempt = replace(self, id=self.id + _TAKEOVER_SUFFIX)
        self.file_system.move(self.directory, renamed_attempt.directory)
        return renamed_attempt

    def _swap_partitions(self) -> None:
        """Perform or resume the swap. The metadata file is moved out first, and moved in last."""
        if self._has_marker(OLD_IN_PLACE_MARKER):
            for table_name in reversed(self.paths.table_names):
                self._move_old_partition_out(table_name)
            self._delete_marker(OLD_IN_PLACE_MARKER)
        for table_name in self.paths.table_names:
            self._move_staged_partition_in(table_name)

    def _move_old_partition_out(self, table_name: str) -> None:
        partition_directory = self.paths.get_partition_directory(table_name)
        if self.file_system.exists(partition_directory):
            self.file_system.move(partition_directory, f"{self.directory}/old-{uuid.uuid4().hex}")

    def _move_staged_partition_in(self, table_name: str) -> None:
        source = self.get_staging_directory(table_name)
        target = self.paths.get_partition_directory(table_name)
        if self.file_system.exists(source) and not self.file_system.exists(target):
            self.file_system.create_directory(posixpath.dirname(target))
            self.file_system.move(source, target)
        # On an object store, moving a directory is not atomic, and may have been interrupted.
        staged_names = set(self.file_system.list_names(source))
        moved_names = set(self.file_system.list_names(target))
        for name in staged_names - moved_names:
            self.file_system.move(f"{source}/{name}", f"{target}/{name}")

    def _delete_directory(self) -> None:
        """Delete the attempt's directory, and its parents below the root if they are empty."""
        # The marker is deleted first, so that a partly deleted attempt is not resumed as a swap.
        self._delete_marker(COMMITTED_MARKER)
        self.file_system.delete(self.directory)
        parent_directory = self.paths.attempts_directory
        while len(parent_directory) > len(self.paths.root):
            self.file_system.delete_if_empty(parent_directory)
            parent_directory, _, _ = parent_directory.rpartition("/")

    def _get_marker_path(self, marker: str) -> str:
        return f"{self.directory}/{marker}"

    def _has_marker(self, marker: str) -> bool:
        return self.file_system.exists(self._get_marker_path(marker))

    def _write_marker(self, marker: str) -> None:
        self.file_system.write(self._get_marker_path(marker), _MARKER_CONTENT)

    def _delete_marker(self, marker: str) -> None:
        self.file_system.delete(self._get_marker_path(marker))


def _is_missing_parent_error(error: Exception) -> bool:
    # Not `is_missing_file_error`: Java raises FileNotFoundException for a denied write too.
    return isinstance(error, FileNotFoundError) or "No such file or directory" in str(error)
