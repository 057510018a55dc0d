"""Read the committed runs in a directory of Parquet tables.

Reading never writes, and needs only Spark's readers. A run that has been committed but not yet
swapped into its tables is read from its attempt's directory.
"""

import posixpath
import re

from pyspark.sql import DataFrame, SparkSession

from cobought._execution.file_system import get_file_system
from cobought._execution.paths import list_files, to_reader_path
from cobought._execution.schemas import to_spark_schema
from cobought.exceptions import RunReplacedError
from cobought.storage.metadata import RUNS_SCHEMA, RunMetadata
from cobought.storage.parquet.paths import (
    COMMITTED_MARKER,
    STAGING_DIRECTORY,
    RunPaths,
    get_job_attempts_directory,
    get_job_metadata_directory,
    get_staging_directory,
)
from cobought.storage.run import LazyTables, Run
from cobought.storage.runs_table import RUNS_TABLE, collect_metadata, with_finish_micros

_METADATA_FILE_URI = re.compile(r"/run=(?P<key>[^/]+)/[^/]+\.parquet$")
_COMMITTED_MARKER_URI = re.compile(rf"/(?P<key>[^/]+)/[^/]+/{COMMITTED_MARKER}$")
_MAX_FINISH_MICROS = 2**62  # later than any real finish time


class ParquetReader:
    """Implements `RunReader` for the output directory `root`.

    A job's runs are listed when they are first needed, and again after `refresh`.
    """

    def __init__(self, spark: SparkSession, root: str) -> None:
        self.spark = spark
        self.root = root.rstrip("/")
        self._optional_file_system = get_file_system(spark, root)  # None over Spark Connect
        self._metadata_uris_by_job: dict[str, dict[str, str]] = {}
        self._metadata_by_uri: dict[str, RunMetadata] = {}  # a metadata file never changes

    @property
    def name(self) -> str:
        return self.root

    def list_keys(self, job_name: str) -> list[str]:
        return list(self._get_metadata_uris(job_name))

    def get_finish_times(self, job_name: str) -> dict[str, int]:
        metadata_uris = self._get_metadata_uris(job_name)
        stored_times = self._read_finish_times(job_name)
        finish_times = {}
        for key, uri in metadata_uris.items():
            is_live = uri.rpartition("/")[0].endswith(f"/job={job_name}/run={key}")
            # A run whose swap is unfinished is the newest.
            finish_times[key] = stored_times.get(key, 0) if is_live else _MAX_FINISH_MICROS
        return finish_times

    def read_run(self, job_name: str, key: str) -> Run:
        uri = self._get_metadata_uris(job_name)[key]
        if uri not in self._metadata_by_uri:
            reader = self.spark.read.schema(to_spark_schema(RUNS_SCHEMA))
            frame = reader.parquet(to_reader_path(self.spark, uri))
            self._metadata_by_uri[uri] = collect_metadata(job_name, key, frame)
        return self._open_run(self._metadata_by_uri[uri])

    def refresh(self) -> None:
        self._metadata_uris_by_job.clear()

    def _open_run(self, metadata: RunMetadata) -> Run:
        return Run(metadata, ParquetRunTables(self.spark, self.root, metadata))

    def _get_metadata_uris(self, job_name: str) -> dict[str, str]:
        """Map the key of each committed run to the URI of its metadata file."""
        if job_name not in self._metadata_uris_by_job:
            # Attempts are listed first, so that a file that a concurrent swap moves is seen twice
            # instead of being missed.
            staged_uris = self._list_staged_metadata_uris(job_name)
            swapped_uris = self._list_swapped_metadata_uris(job_name)
            self._metadata_uris_by_job[job_name] = swapped_uris | staged_uris
        return self._metadata_uris_by_job[job_name]

    def _list_staged_metadata_uris(self, job_name: str) -> dict[str, str]:
        """Return, by key, the metadata files that are still in committed attempts."""
        attempt_uris = self._list_files(get_job_attempts_directory(self.root, job_name))
        uris_by_key = {}
        for marker_uri in attempt_uris:
            marker_match = _COMMITTED_MARKER_URI.search(marker_uri)
            if not marker_match:
                continue
            attempt_directory = posixpath.dirname(marker_uri)
            metadata_directory = get_staging_directory(attempt_directory, RUNS_TABLE)
            for uri in attempt_uris:
                if uri.startswith(f"{metadata_directory}/") and uri.endswith(".parquet"):
                    uris_by_key[marker_match["key"]] = uri
        return uris_by_key

    def _list_swapped_metadata_uris(self, job_name: str) -> dict[str, str]:
        """Return, by key, the metadata files that are in the table `runs`."""
        uris_by_key = {}
        for uri in self._list_files(get_job_metadata_directory(self.root, job_name)):
            if match := _METADATA_FILE_URI.search(uri):
                uris_by_key[match["key"]] = uri
        return uris_by_key

    def _read_finish_times(self, job_name: str) -> dict[str, int]:
        directory = get_job_metadata_directory(self.root, job_name)
        if not self._list_files(directory):
            return {}
        reader = self.spark.read.schema("finished_at timestamp, run string")
        runs = reader.parquet(to_reader_path(self.spark, directory))
        return {row.run: row.finished_at for row in with_finish_micros(runs).collect()}

    def _list_files(self, directory: str) -> list[str]:
        # The file system finds that a directory is missing much faster than Spark does.
        if self._optional_file_system and not self._optional_file_system.exists(directory):
            return []
        return list_files(self.spark, directory)


class ParquetRunTables(LazyTables):
    """A run's tables. Each reads only the files that the metadata lists, so runs cannot mix."""

    def __init__(self, spark: SparkSession, root: str, metadata: RunMetadata) -> None:
        super().__init__(metadata.schemas)
        self._spark = spark
        self._metadata = metadata
        self._paths = RunPaths(root, metadata.job, str(metadata.run))
        self._frames: dict[str, DataFrame] = {}

    def __getitem__(self, table_name: str) -> DataFrame:
        if table_name not in self._frames:
            reader = self._spark.read.schema(self._metadata.schemas[table_name])
            paths = [to_reader_path(self._spark, uri) for uri in self._find_data_uris(table_name)]
            self._frames[table_name] = reader.parquet(*paths)
        return self._frames[table_name]

    def _find_data_uris(self, table_name: str) -> list[str]:
        """Locate each of the table's data files, in its partition or in an attempt's directory."""
        expected_names = {
            path.removeprefix(f"{table_name}/")
            for path in self._metadata.files
            if path.startswith(f"{table_name}/") and path.endswith(".parquet")
        }
        uris_by_name: dict[str, str] = {}
        # A concurrent swap may move files into the partition between the first two listings.
        listings = (self._list_partition_uris, self._list_staged_uris, self._list_partition_uris)
        for list_uris in listings:
            uris_by_name |= {posixpath.basename(uri): uri for uri in list_uris(table_name)}
            if expected_names <= uris_by_name.keys():
                return [uris_by_name[name] for name in sorted(expected_names)]
        raise RunReplacedError(
            f"files of {table_name} in run {self._metadata.run} are missing: it was replaced or "
            "damaged. Read it again."
        )

    def _list_partition_uris(self, table_name: str) -> list[str]:
        return list_files(self._spark, self._paths.get_partition_directory(table_name))

    def _list_staged_uris(self, table_name: str) -> list[str]:
        attempt_uris = list_files(self._spark, self._paths.attempts_directory)
        return [uri for uri in attempt_uris if f"/{STAGING_DIRECTORY}/{table_name}/" in uri]
