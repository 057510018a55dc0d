"""Run a benchmark program, which is a function of baseline_programs.py or api_programs.py.

Usage: run_program.py MODULE FUNCTION JSON_KEYWORD_ARGUMENTS

A program reads from `input` and writes Parquet under `output`. Its parameters are named like
cobought's options, so that a workload can pass the same ones to both. A baseline's time includes
its imports, so each library is imported only by the functions that use it.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

CORE_COUNT = os.cpu_count() or 1
HEAP_SIZE = "12g"


def create_session(extra_jvm_options: str = "") -> "SparkSession":
    """MLlib's best known settings: a partition per core, a large heap, and cobought's JVM flags."""
    from pyspark.sql import SparkSession

    from cobought.cli.spark_settings import JAVA_OPTIONS_SETTING, build_launch_settings

    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = build_launch_settings(is_small_job=False, heap_size=HEAP_SIZE)
    settings[JAVA_OPTIONS_SETTING] += f" {extra_jvm_options}"
    settings["spark.sql.shuffle.partitions"] = str(CORE_COUNT)
    # Otherwise Spark rejects the nanosecond timestamps in The Complete Journey.
    settings["spark.sql.legacy.parquet.nanosAsLong"] = "true"
    return SparkSession.builder.config(map={**settings}).getOrCreate()


@contextmanager
def report_duration() -> Iterator[None]:
    """Print the duration of the block, for `Measurement.reported_seconds`."""
    start_time = time.perf_counter()
    yield
    print("seconds:", time.perf_counter() - start_time, flush=True)


def main() -> None:
    module_name, function_name, arguments_json = sys.argv[1:]
    program = getattr(import_module(module_name), function_name)
    program(**json.loads(arguments_json))


if __name__ == "__main__":
    main()
