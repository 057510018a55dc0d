"""Track the attempts that are writing Delta or Iceberg tables, with one marker row for each."""

import time
import uuid
from dataclasses import dataclass, replace
from typing import Self

from pyspark.sql import functions as F

from cobought.storage.store import ATTEMPT_TIMEOUT_SECONDS, KeyInUseError
from cobought.storage.transactional.tables import TransactionalTables

ATTEMPTS_TABLE = "cobought_attempts"


@dataclass(frozen=True)
class TableAttempt:
    """One attempt to replace or drop a run. It may write for as long as its marker exists."""

    tables: TransactionalTables
    job_name: str
    key: str
    id: str

    @classmethod
    def insert_marker(cls, tables: TransactionalTables, job_name: str, key: str) -> Self:
        """Start an attempt on the job's `key`. Other attempts on it stay active."""
        attempt = cls(tables, job_name, key, id=uuid.uuid4().hex)
        tables.create_table(
            ATTEMPTS_TABLE, {"started_at": "bigint"}, partition_by=["job", "run", "attempt"]
        )
        started_at = F.lit(int(time.time())).cast("long")
        marker = tables.spark.range(1).select(started_at.alias("started_at"))
        tables.replace_partition(ATTEMPTS_TABLE, attempt._marker_partition, marker)
        return attempt

    @property
    def data_partition(self) -> dict[str, str]:
        """The partition values of the run in its job's tables."""
        return {"run": self.key}

    @property
    def metadata_partition(self) -> dict[str, str]:
        """The partition values of the run in `runs`."""
        return {"job": self.job_name, "run": self.key}

    def has_concurrent_attempt(self) -> bool:
        """Whether another attempt on this key has a marker that is younger than the timeout."""
        expiry_time = time.time() - ATTEMPT_TIMEOUT_SECONDS
        start_times = self._load_start_times()
        start_times.pop(self.id, None)
        return any(started_at > expiry_time for started_at in start_times.values())

    def revoke_other_attempts(self) -> None:
        """Delete the markers of all other attempts on this key."""
        for other_id in self._load_start_times().keys() - {self.id}:
            replace(self, id=other_id).delete_marker()

    def is_active(self) -> bool:
        """Whether the marker still exists. Each call reads the table."""
        return self.id in self._load_start_times()

    def check_active(self) -> None:
        """Raise KeyInUseError if another attempt has revoked this one."""
        if not self.is_active():
            raise KeyInUseError(f"another job took over run {self.key}, or dropped it.")

    def delete_marker(self) -> None:
        """End the attempt."""
        self.tables.replace_partition(ATTEMPTS_TABLE, self._marker_partition, rows=None)

    @property
    def _marker_partition(self) -> dict[str, str]:
        return self.metadata_partition | {"attempt": self.id}

    def _load_start_times(self) -> dict[str, int]:
        """Map the id of each active attempt on this key to its start time, in Unix seconds."""
        markers = self.tables.load_partition(ATTEMPTS_TABLE, self.metadata_partition)
        return {row.attempt: row.started_at for row in markers.collect()}
