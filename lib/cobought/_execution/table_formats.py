"""Table formats, which Spark supports only with their own packages and settings."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from cobought._messages import OPTION
from cobought.exceptions import CoboughtError

_DATA_SOURCE_NOT_FOUND = re.compile(
    "DATA_SOURCE_NOT_FOUND|Failed to find (the )?data source|No data source"
)
# Some Delta versions omit the error class from the message, so the class names match as well.
_DELTA_NOT_CONFIGURED = re.compile(
    "DELTA_CONFIGURE_SPARK_SESSION_WITH_EXTENSION_AND_CATALOG"
    "|DeltaSparkSessionExtension and the DeltaCatalog"
)
_DELTA_SETTINGS = (
    "--conf spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension "
    "--conf spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog"
)
# A Hadoop catalog, because Iceberg's default Hive catalog fails on Spark's embedded metastore.
_ICEBERG_SETTINGS = (
    "--conf spark.sql.extensions=org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions "
    "--conf spark.sql.catalog.local=org.apache.iceberg.spark.SparkCatalog "
    "--conf spark.sql.catalog.local.type=hadoop "
    "--conf spark.sql.catalog.local.warehouse=DIRECTORY"
)


@contextmanager
def explain_missing_format(
    spark: SparkSession, table_format: str, message_prefix: str
) -> Iterator[None]:
    """Turn Spark's error for a missing or unconfigured table format into setup instructions.

    Parameters
    ----------
    spark : SparkSession
        Its version selects the package to recommend. It is queried only after an error.
    table_format : {"delta", "iceberg", "hudi"}
        The format that the enclosed block reads or writes.
    message_prefix : str
        The start of the message, such as "sales is a table in Delta format, but".

    Raises
    ------
    CoboughtError
        If the format's package, or Delta's extension or catalog setting, is missing. Any other
        exception propagates unchanged.
    """
    try:
        yield
    except Exception as error:
        if _DELTA_NOT_CONFIGURED.search(str(error)):
            raise CoboughtError(
                f"{message_prefix} this Spark session lacks Delta's extension or catalog setting. "
                f"Start it with spark-submit {_DELTA_SETTINGS}."
            ) from None
        if _DATA_SOURCE_NOT_FOUND.search(str(error)):
            instructions = _format_install_instructions(table_format, spark.version)
            raise CoboughtError(
                f"{message_prefix} this Spark lacks {table_format.capitalize()}. {instructions}"
            ) from None
        raise


def _format_install_instructions(table_format: str, spark_version: str) -> str:
    major, minor = spark_version.split(".")[:2]
    spark_release = f"{major}.{minor}"
    is_spark_3 = major == "3"
    scala_version = "2.12" if is_spark_3 else "2.13"  # of Apache's default builds
    version_hint = f"VERSION is a release of {table_format.capitalize()} for Spark {spark_release}."

    if table_format == "delta":
        # Artifact names include the Spark release from Delta 4.1, which requires Spark 4.
        artifact = "delta-spark" if is_spark_3 else f"delta-spark_{spark_release}"
        return (
            f"Add it with spark-submit --packages io.delta:{artifact}_{scala_version}:VERSION "
            f"{_DELTA_SETTINGS}; or use {OPTION.runtime('sail')}. {version_hint}"
        )
    if table_format == "iceberg":
        artifact = f"iceberg-spark-runtime-{spark_release}_{scala_version}"
        return (
            f"Add it with spark-submit --packages org.apache.iceberg:{artifact}:VERSION "
            f"{_ICEBERG_SETTINGS}. {version_hint} That catalog's databases "
            "are named local.DATABASE. It needs atomic renames; on S3, use a REST or Glue catalog."
        )
    artifact = f"hudi-spark{spark_release}-bundle_{scala_version}"
    return f"Add it with spark-submit --packages org.apache.hudi:{artifact}:VERSION. {version_hint}"
