"""Write a run's tables to an attempt's staging directories with Spark's Parquet writer."""

from concurrent.futures import ThreadPoolExecutor, wait

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame, Observation, SparkSession

from cobought._execution.capabilities import get_capabilities
from cobought._execution.paths import to_writer_path
from cobought._execution.schemas import to_arrow_schema
from cobought.storage.metadata import RunMetadata
from cobought.storage.parquet.attempt import Attempt
from cobought.storage.run import Run
from cobought.storage.runs_table import RUNS_TABLE, create_metadata_frame

CANCEL_TIMEOUT_SECONDS = 2
ROW_GROUP_BYTES = 16 * 2**20  # small, so that a query for one segment skips most of a file

TableTotals = dict[str, int | None]  # see `Run.get_totals`


def stage_tables(spark: SparkSession, attempt: Attempt, run: Run) -> dict[str, TableTotals]:
    """Write the tables of `run` concurrently, which evaluates their plans.

    Parameters
    ----------
    spark : SparkSession
        The session of the tables.
    attempt : Attempt
        The open attempt in whose directory they are written.
    run : Run
        The run to write.

    Returns
    -------
    dict
        The totals of each table, by its name.
    """
    pool = ThreadPoolExecutor()
    futures = {}
    for table_name, frame in run.tables.items():
        total_columns = run.build_total_columns(table_name)
        futures[table_name] = pool.submit(
            _stage_table, spark, attempt, table_name, frame, total_columns
        )
    pool.shutdown(wait=False)
    try:
        wait(futures.values())
    except KeyboardInterrupt:
        # Spark's writers stop when they are cancelled, but Sail's may not.
        wait(futures.values(), CANCEL_TIMEOUT_SECONDS)
        raise
    return {table_name: future.result() for table_name, future in futures.items()}


def stage_metadata(spark: SparkSession, attempt: Attempt, metadata: RunMetadata) -> None:
    """Write the run's row of `runs` as a single file in the attempt's directory."""
    frame = create_metadata_frame(spark, metadata).coalesce(1)
    writer_path = to_writer_path(spark, attempt.get_staging_directory(RUNS_TABLE))
    frame.write.parquet(writer_path, compression="snappy")


def _stage_table(
    spark: SparkSession,
    attempt: Attempt,
    table_name: str,
    frame: DataFrame,
    total_columns: list[Column],
) -> TableTotals:
    directory = attempt.get_staging_directory(table_name)
    writer_path = to_writer_path(spark, directory)
    if get_capabilities(spark).can_observe:
        observation = Observation()
        writer = frame.observe(observation, *total_columns).write
        writer.options(**_build_writer_options(frame)).parquet(writer_path)
        return {"rows": 0} | observation.get

    # Sail cannot observe a write, so the totals are computed from the written files.
    frame.write.parquet(writer_path, compression="snappy")
    if not attempt.file_system.list_names(directory):  # it writes no file for an empty table
        attempt.file_system.write(f"{directory}/empty.parquet", _serialize_empty_table(frame))
    written_frame = spark.read.schema(frame.schema).parquet(writer_path)
    (totals,) = written_frame.agg(*total_columns).collect()
    return totals.asDict()


def _build_writer_options(frame: DataFrame) -> dict[str, str]:
    """Set the row group size, and disable the encodings and statistics that have no benefit."""
    options = {
        "parquet.size.statistics.enabled": "False",
        "parquet.block.size": str(ROW_GROUP_BYTES),
    }
    for name, sql_type in frame.dtypes:
        if sql_type == "double" or name == "rule_id":  # these values rarely repeat
            options[f"parquet.enable.dictionary#{name}"] = "False"
        elif sql_type.startswith("array"):  # no reader skips row groups by a list's minimum
            options[f"parquet.column.statistics.enabled#{name}.list.element"] = "False"
    return options


def _serialize_empty_table(frame: DataFrame) -> bytes:
    """Return a Parquet file that has the schema of `frame` and no rows."""
    buffer = pa.BufferOutputStream()
    pq.write_table(to_arrow_schema(frame.schema).empty_table(), buffer)
    return buffer.getvalue().to_pybytes()
