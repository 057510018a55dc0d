"""The Spark session of the evaluation and simulation scripts."""

import os
import sys
from typing import Any

from pyspark.sql import SparkSession

from cobought.cli.spark_settings import (
    DIRECT_SETTINGS,
    SESSION_DEFAULTS,
    build_launch_settings,
    build_local_sql_settings,
)


def get_or_create_session() -> SparkSession:
    """Connect to SPARK_REMOTE if it is set, or else use the command's local Spark settings."""
    if "SPARK_REMOTE" in os.environ:
        return SparkSession.builder.getOrCreate()
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings: dict[str, Any] = {
        **SESSION_DEFAULTS,
        **build_launch_settings(is_small_job=False),
        **DIRECT_SETTINGS,
        **build_local_sql_settings(os.cpu_count() or 1),
    }
    return SparkSession.builder.config(map=settings).getOrCreate()
