"""Start a classic Spark session, in the JVM of spark-submit or in a new one."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import psutil
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from cobought._execution.scratch import create_scratch_directory
from cobought.cli.jvm import capture_startup_output, launch_jvm, terminate_processes
from cobought.cli.options import SparkCommand
from cobought.cli.spark_settings import (
    LIBRARY_DIRECTORY,
    LOOPBACK_ADDRESS,
    LOOPBACK_SETTINGS,
    SESSION_DEFAULTS,
    build_direct_settings,
    build_local_sql_settings,
    is_local_master,
    needs_metastore,
)
from cobought.cli.termination import TerminationHandler


@contextmanager
def start_classic_session(
    command: SparkCommand, termination: TerminationHandler
) -> Iterator[SparkSession]:
    """Start the session. On exit, stop it and its processes, and then remove its scratch data."""
    started_processes: list[psutil.Process] = []
    with ExitStack() as scratch_directories:
        if "PYSPARK_GATEWAY_PORT" in os.environ:
            context = _attach_to_submitted_jvm(command, scratch_directories)
        else:
            context = _launch_context(command, scratch_directories)
        scratch_directories.callback(terminate_processes, started_processes)
        spark = _create_session(context, command)
        try:
            yield spark
        finally:
            started_processes += termination.list_started_processes()
            spark.stop()


def _attach_to_submitted_jvm(command: SparkCommand, scratch_directories: ExitStack) -> SparkContext:
    launch_jvm({})
    context = SparkContext.getOrCreate(_build_conf(command.spark_conf, scratch_directories))
    context.setLogLevel(context.getConf().get("spark.log.level") or "WARN")
    return context


def _launch_context(command: SparkCommand, scratch_directories: ExitStack) -> SparkContext:
    temporary_directory = scratch_directories.enter_context(create_scratch_directory())
    settings = build_direct_settings(command, temporary_directory)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if settings["spark.master"].startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", LOOPBACK_ADDRESS)
    # The variable would override the private directories that are created inside its paths.
    if local_directories := os.environ.pop("SPARK_LOCAL_DIRS", None):
        settings["spark.local.dir"] = local_directories
    with capture_startup_output():
        launch_jvm(settings)
        return SparkContext(conf=_build_conf(settings, scratch_directories))


def _build_conf(settings: Mapping[str, str], scratch_directories: ExitStack) -> SparkConf:
    """Add `settings` to those of the JVM. In local mode, ports and scratch data are private."""
    conf = SparkConf().setAll(list(settings.items()))
    if not is_local_master(conf.get("spark.master")):
        return conf
    conf.setIfMissing("spark.authenticate", "true")
    if not any(map(conf.contains, LOOPBACK_SETTINGS)):
        conf.setAll(list(LOOPBACK_SETTINGS.items()))
    parent_directories = (conf.get("spark.local.dir") or "").split(",")
    directories = [
        scratch_directories.enter_context(create_scratch_directory(parent))
        for parent in parent_directories
    ]
    return conf.set("spark.local.dir", ",".join(map(str, directories)))


def _create_session(context: SparkContext, command: SparkCommand) -> SparkSession:
    """Create the session, with cobought's defaults for the settings that the user left unset."""
    defaults = dict(SESSION_DEFAULTS)
    if is_local_master(context.master):
        defaults |= build_local_sql_settings(context.defaultParallelism)
        context.environment.setdefault("PYTHONPATH", LIBRARY_DIRECTORY)  # for a checkout
    if needs_metastore(command):
        defaults["spark.sql.catalogImplementation"] = "hive"
    conf = context.getConf()
    unset: dict[str, Any] = {
        name: value for name, value in defaults.items() if not conf.contains(name)
    }
    return SparkSession.builder.config(map=unset).getOrCreate()
