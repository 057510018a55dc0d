"""The layout of an output directory of Parquet tables.

    TABLE/run=KEY/                    a run's partition of each table of its job
    runs/job=JOB/run=KEY/             its metadata file, which lists the run's other files
    latest_runs/                      the key that is served for each job
    _attempts/JOB/KEY/ID/             an attempt to replace that run, with its marker files
    _attempts/JOB/KEY/ID/new/TABLE/   a partition that the attempt has staged
    _catalog/DATABASE/TABLE/          copies of the partitions, for a catalog's tables

Parquet readers skip the names that start with an underscore.
"""

from dataclasses import dataclass

from cobought.registry import get_job_spec
from cobought.storage.runs_table import RUNS_TABLE

ATTEMPTS_DIRECTORY = "_attempts"
CATALOG_DIRECTORY = "_catalog"
STAGING_DIRECTORY = "new"

OPEN_MARKER = "open"  # the attempt may still commit
COMMITTED_MARKER = "committed"  # the attempt's staged partitions are the run
# The old partitions have not all been moved out. Progress is recorded by deleting a marker instead
# of writing one, so that a swap needs no free disk space.
OLD_IN_PLACE_MARKER = "old-in-place"


@dataclass(frozen=True)
class RunPaths:
    """The directories of one job's run with one key, under the output directory `root`."""

    root: str
    job_name: str
    key: str

    @property
    def table_names(self) -> tuple[str, ...]:
        """Every table in which the run may have a partition. `runs` is the last."""
        return (*get_job_spec(self.job_name).table_names, RUNS_TABLE)

    @property
    def attempts_directory(self) -> str:
        """The parent of the directories of all attempts on this key."""
        return f"{get_job_attempts_directory(self.root, self.job_name)}/{self.key}"

    def get_partition_directory(self, table_name: str) -> str:
        """Return the directory in which readers find the run's rows of a table."""
        if table_name == RUNS_TABLE:
            return f"{get_job_metadata_directory(self.root, self.job_name)}/run={self.key}"
        return f"{self.root}/{table_name}/run={self.key}"


def get_job_metadata_directory(root: str, job_name: str) -> str:
    """Return the job's partition of `runs`, which has a subdirectory for each key."""
    return f"{root}/{RUNS_TABLE}/job={job_name}"


def get_job_attempts_directory(root: str, job_name: str) -> str:
    """Return the directory that has a subdirectory for each key with an unfinished attempt."""
    return f"{root}/{ATTEMPTS_DIRECTORY}/{job_name}"


def get_staging_directory(attempt_directory: str, table_name: str) -> str:
    """Return the directory in which an attempt writes its partition of a table."""
    return f"{attempt_directory}/{STAGING_DIRECTORY}/{table_name}"
