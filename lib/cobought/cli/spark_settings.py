"""The Spark settings that the command chooses. A setting that the user gave always wins."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

import psutil

import cobought
from cobought._execution.session import ARROW_BATCH_BYTES_SETTING, OWNED_SESSION_SETTING
from cobought.cli.jvm import get_class_archive_path
from cobought.cli.options import SparkCommand, is_table_name

JAVA_OPTIONS_SETTING = "spark.driver.extraJavaOptions"
JAVA_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:+UseParallelGC -XX:+UseTransparentHugePages -Xss32m"
)
# A small job ends before the optimizing JIT compiler, which occupies a core, pays for itself.
SMALL_JOB_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
MAX_SMALL_JOB_BYTES = 40 << 20
HEAP_FRACTION = 0.4  # of the machine's memory; the rest is for the Python workers
MIN_HEAP_MEGABYTES = 1024
YOUNG_GENERATION_MEGABYTES_PER_CORE = 200
LOOPBACK_ADDRESS = "127.0.0.1"
LIBRARY_DIRECTORY = str(Path(cobought.__file__).parents[1])

# For every session that the command starts.
SESSION_DEFAULTS = {
    OWNED_SESSION_SETTING: "true",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "65536",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
}
# For a Spark that the command starts without spark-submit.
DIRECT_SETTINGS = {
    "spark.app.name": "cobought",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",  # a failure reaches the driver as an exception anyway
    "spark.executor.killOnFatalError.depth": "0",  # and so does running out of memory
    "spark.shuffle.compress": "false",  # packed ranks barely compress, and cross no network
    "spark.locality.wait": "0",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.python.daemon.module": "cobought.cli.worker_daemon",
    "spark.executorEnv.PYTHONPATH": LIBRARY_DIRECTORY,
    "spark.executorEnv.OMP_NUM_THREADS": "1",
}
LOOPBACK_SETTINGS = {
    "spark.driver.host": LOOPBACK_ADDRESS,
    "spark.driver.bindAddress": LOOPBACK_ADDRESS,
}
_SINGLE_MACHINE_SETTINGS = (
    *LOOPBACK_SETTINGS,
    "spark.python.daemon.module",
    "spark.shuffle.compress",
)


def build_direct_settings(command: SparkCommand, temporary_directory: Path) -> dict[str, str]:
    """Return the settings of a Spark that the command starts without spark-submit."""
    heap_size = command.spark_conf.get("spark.driver.memory")
    settings = build_launch_settings(is_small_job=_is_small_job(command), heap_size=heap_size)
    settings[JAVA_OPTIONS_SETTING] += f' "-Djava.io.tmpdir={temporary_directory.as_posix()}"'
    settings |= DIRECT_SETTINGS

    master = command.spark_conf.get("spark.master", settings["spark.master"])
    if not is_local_master(master):
        del settings["spark.authenticate"]  # a cluster has its own secret, or none
    if not master.startswith("local"):  # a cluster's executors must be able to reach the driver
        for name in _SINGLE_MACHINE_SETTINGS:
            del settings[name]
    return settings | command.spark_conf


def build_launch_settings(*, is_small_job: bool, heap_size: str | None = None) -> dict[str, str]:
    """Return the settings that start a private, local JVM. `heap_size` is the user's, if given."""
    java_options = [JAVA_OPTIONS]
    if is_small_job:
        java_options.append(SMALL_JOB_JAVA_OPTIONS)
    if not heap_size:
        heap_megabytes = max(int(_get_memory_bytes() * HEAP_FRACTION) >> 20, MIN_HEAP_MEGABYTES)
        heap_size = f"{heap_megabytes}m"
        # Rows are short-lived, and reusing a small young generation is cheaper than new pages.
        young_megabytes = YOUNG_GENERATION_MEGABYTES_PER_CORE * (os.cpu_count() or 1)
        java_options.append(f"-Xmn{min(young_megabytes, heap_megabytes // 3)}m")
    archive_path = get_class_archive_path()
    if os.access(archive_path, os.R_OK):
        java_options.append(f'"-XX:SharedArchiveFile={archive_path.as_posix()}"')
    return {
        "spark.master": "local[*]",
        "spark.driver.memory": heap_size,
        JAVA_OPTIONS_SETTING: " ".join(java_options),
        **LOOPBACK_SETTINGS,
        "spark.authenticate": "true",  # in local mode, Spark generates the secret itself
        "spark.ui.enabled": "false",
    }


def build_local_sql_settings(core_count: int) -> dict[str, str]:
    """Return the SQL settings for a Spark whose tasks run on this machine."""
    return {
        "spark.sql.shuffle.partitions": str(2 * core_count),
        "spark.sql.files.maxPartitionBytes": "32m",  # so that no core waits long for the last task
        ARROW_BATCH_BYTES_SETTING: "4m",
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(core_count),
    }


def is_local_master(master: str | None) -> bool:
    """Whether tasks run in the driver's JVM. In local-cluster mode they do not."""
    return bool(re.match(r"local(\[|$)", master or ""))


def needs_metastore(command: SparkCommand) -> bool:
    """Whether a flag names a catalog table or database."""
    flags = command.model_dump()
    if flags.get("input_table") or flags.get("output_database"):
        return True
    return any(is_table_name(flags.get(name) or "") for name in ("item_table", "rules"))


def _is_small_job(command: SparkCommand) -> bool:
    """Whether the command reads few bytes, all on this machine, and does not mine in the JVM."""
    flags = command.model_dump()
    paths = glob.glob(flags.get("input") or "")
    if ("input" in flags and not paths) or flags.get("engine") == "mllib":
        return False
    if flags.get("rules"):
        paths.append(flags["rules"])
    total_bytes = 0
    for file in _iterate_files(paths):
        total_bytes += file.stat().st_size
        if total_bytes >= MAX_SMALL_JOB_BYTES:
            return False
    return True


def _iterate_files(paths: list[str]) -> Iterator[Path]:
    for path in map(Path, paths):
        if path.is_file():
            yield path
        yield from filter(Path.is_file, path.rglob("*"))


def _get_memory_bytes() -> int:
    """Return the machine's memory, or its container's limit if that is lower."""
    limit_file = Path("/sys/fs/cgroup/memory.max")
    container_limit = limit_file.read_text().strip() if limit_file.exists() else ""
    machine_bytes = psutil.virtual_memory().total
    return (
        min(machine_bytes, int(container_limit)) if container_limit.isdecimal() else machine_bytes
    )
