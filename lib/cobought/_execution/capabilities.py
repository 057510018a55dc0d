"""What a session's platform supports. No other module tests which platform it runs on."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Capabilities:
    """The behaviours in which classic Spark, Spark Connect and Sail differ.

    The defaults describe classic Spark, where the driver process has its own JVM.
    """

    has_spark_context: bool = True  # required for Hadoop's file systems and `newSession`
    has_mllib: bool = True
    has_python_workers: bool = True  # UDFs run in other processes, behind a socket
    may_be_serverless: bool = False  # such platforms limit the memory of a UDF
    is_single_machine: bool = False  # the session's cores are those of this machine
    can_persist: bool = True  # `DataFrame.persist` stores rows, unless it raises
    can_observe: bool = True  # `DataFrame.observe` reports metrics of a write
    deletes_dropped_table_files: bool = True
    caches_table_snapshots: bool = True  # another job's commit shows only after `refreshTable`
    has_delta_column_mapping: bool = True
    # Whether overwriting a partition of an Iceberg table without a snapshot keeps other commits.
    isolates_first_iceberg_commit: bool = True
    expects_url_paths: bool = False  # readers and writers take percent-encoded URLs
    has_base_path_option: bool = True  # readers can find partition values under `basePath`
    has_file_metadata_column: bool = True
    reads_orc_and_json_documents: bool = True
    reads_nanosecond_timestamps: bool = False


CLASSIC_SPARK = Capabilities()
SPARK_CONNECT = replace(CLASSIC_SPARK, has_spark_context=False, may_be_serverless=True)
SAIL = Capabilities(
    has_spark_context=False,
    has_mllib=False,
    has_python_workers=False,
    is_single_machine=True,
    can_persist=False,
    can_observe=False,
    deletes_dropped_table_files=False,
    caches_table_snapshots=False,
    has_delta_column_mapping=False,
    isolates_first_iceberg_commit=False,
    expects_url_paths=True,
    has_base_path_option=False,
    has_file_metadata_column=False,
    reads_orc_and_json_documents=False,
    reads_nanosecond_timestamps=True,
)

_SAIL_VERSION_PREFIXES = ("0.", "1.")
_capabilities_by_session: WeakKeyDictionary[SparkSession, Capabilities] = WeakKeyDictionary()


def get_capabilities(spark: SparkSession) -> Capabilities:
    """Return the capabilities of `spark`. A remote server is queried once per session."""
    if isinstance(spark, SparkSession) and ".connect." not in type(spark).__module__:
        return CLASSIC_SPARK
    if spark not in _capabilities_by_session:
        # Sail reports the client's version as `spark.version`, but its own in SQL.
        (version_row,) = spark.sql("select version()").collect()
        (server_version,) = version_row
        is_sail = server_version.startswith(_SAIL_VERSION_PREFIXES)
        _capabilities_by_session[spark] = SAIL if is_sail else SPARK_CONNECT
    return _capabilities_by_session[spark]
