"""Read a session's settings and resources. A session that the user created is never modified."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from cobought._execution.capabilities import get_capabilities
from cobought.exceptions import CoboughtError

# The command sets this on a Sail server that runs in its own process, and so shares its disk. The
# value is the directory for scratch data.
IN_PROCESS_SETTING = "spark.cobought.inProcess"
# The command sets this on a session that it started for a single job.
OWNED_SESSION_SETTING = "spark.cobought.started"
ARROW_BATCH_BYTES_SETTING = "spark.sql.execution.arrow.maxBytesPerBatch"
UNLIMITED_BATCH_BYTES = 2**31 - 1

TASK_MEMORY_BYTES = 1_350_000_000
CONNECT_TASK_MEMORY_BYTES = 900_000_000  # serverless platforms terminate a UDF at 1 GB
DEFAULT_CORE_COUNT = 8  # Spark Connect does not report the size of its cluster


def get_setting(spark: SparkSession, name: str) -> str | None:
    """Return the value of a Spark setting, or None if it is unset or unreadable."""
    try:
        return spark.conf.get(name, None)
    except Exception:  # serverless platforms deny access to most settings
        return None


def count_cores(spark: SparkSession) -> int:
    """Return the number of tasks that can run at once, or an estimate on Spark Connect."""
    capabilities = get_capabilities(spark)
    if capabilities.has_spark_context:
        return spark.sparkContext.defaultParallelism
    if parallelism := get_setting(spark, "spark.default.parallelism"):
        return int(parallelism)
    if capabilities.is_single_machine:
        return os.cpu_count() or DEFAULT_CORE_COUNT
    return DEFAULT_CORE_COUNT


def get_task_memory_bytes(spark: SparkSession) -> int:
    """Return the memory that the Python process of one mining task may use."""
    may_be_serverless = get_capabilities(spark).may_be_serverless
    return CONNECT_TASK_MEMORY_BYTES if may_be_serverless else TASK_MEMORY_BYTES


def get_session_with_setting(spark: SparkSession, name: str, value: str) -> SparkSession:
    """Return a session in which a setting has a given value, without modifying `spark`.

    Parameters
    ----------
    spark : SparkSession
        The session whose other settings apply.
    name, value : str
        The required setting.

    Returns
    -------
    SparkSession
        `spark` if it has that value already, or else a new session with a copy of its settings.

    Raises
    ------
    CoboughtError
        If a new session is needed, but the platform cannot create one.
    """
    if get_setting(spark, name) == value:
        return spark
    if not get_capabilities(spark).has_spark_context:
        raise CoboughtError(f"this input needs the Spark setting {name}={value}. Set it.")
    new_session = spark.newSession()
    for row in spark.sql("set").collect():
        current_value = spark.conf.get(row.key)
        if new_session.conf.get(row.key, None) != current_value:
            new_session.conf.set(row.key, str(current_value))
    new_session.conf.set(name, value)
    return new_session


@contextmanager
def disable_batch_size_tracking(spark: SparkSession) -> Iterator[None]:
    """Lift the byte limit on Arrow batches temporarily, if the command started this session.

    To enforce the limit, Spark measures the batch after every row, which doubles the read time.
    """
    is_owned = bool(get_setting(spark, OWNED_SESSION_SETTING))
    original_limit = get_setting(spark, ARROW_BATCH_BYTES_SETTING) if is_owned else None
    if not original_limit:
        yield
        return
    try:
        spark.conf.set(ARROW_BATCH_BYTES_SETTING, str(UNLIMITED_BATCH_BYTES))
        yield
    finally:
        spark.conf.set(ARROW_BATCH_BYTES_SETTING, original_limit)
