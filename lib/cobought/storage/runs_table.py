"""Convert between run metadata and rows of the table `runs`."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from cobought._execution.frames import create_frame
from cobought.exceptions import CoboughtError, RunReplacedError
from cobought.registry import get_job_spec
from cobought.storage.metadata import FORMAT_VERSION, RUNS_SCHEMA, RunMetadata

RUNS_TABLE = "runs"
EPOCH = datetime.fromtimestamp(0, UTC)


class FileManifest(NamedTuple):
    """What a run in a Parquet store owns."""

    files: list[str]  # "table/name"
    database: str | None  # where it is registered


def create_metadata_frame(spark: SparkSession, metadata: RunMetadata) -> DataFrame:
    """Return the run's row of `runs`, without the partition columns."""
    return create_frame(spark, pa.Table.from_pylist([metadata.to_row()], RUNS_SCHEMA))


def collect_metadata(job_name: str, key: str, frame: DataFrame) -> RunMetadata:
    """Parse the one row of `frame` as the job's subclass of RunMetadata."""
    rows = with_finish_micros(frame).collect()
    if not rows:
        raise RunReplacedError(f"run {key} was replaced or dropped meanwhile. Read it again.")
    row: dict[str, Any] = rows[0].asDict() | {"job": job_name, "run": key}
    _check_format_version(row["format_version"], key)
    row["finished_at"] = EPOCH + timedelta(microseconds=row["finished_at"])
    return get_job_spec(job_name).load_metadata_type().from_row(row)


def read_file_manifest(parquet_bytes: bytes, key: str) -> FileManifest:
    """Read a run's manifest from its metadata file. Spark would need a job for each run."""
    parquet_file = pq.ParquetFile(pa.BufferReader(parquet_bytes))
    row = parquet_file.read(["format_version", "files", "details"]).to_pylist()[0]
    _check_format_version(row["format_version"], key)
    return FileManifest(row["files"], json.loads(row["details"]).get("database"))


def with_finish_micros(runs: DataFrame) -> DataFrame:
    """Convert `finished_at` to Unix microseconds, which the driver's time zone does not affect."""
    timestamp_sql = "finished_at"
    if dict(runs.dtypes)["finished_at"] == "timestamp_ntz":
        timestamp_sql = (
            "cast(convert_timezone('UTC', current_timezone(), finished_at) as timestamp)"
        )
    return runs.withColumn("finished_at", F.expr(f"unix_micros({timestamp_sql})"))


def to_micros(time: datetime) -> int:
    return (time - EPOCH) // timedelta(microseconds=1)


def _check_format_version(format_version: int, key: str) -> None:
    if format_version > FORMAT_VERSION:
        raise CoboughtError(f"run {key} was written by a newer cobought. Upgrade to read it.")
