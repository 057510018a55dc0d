"""Choose a command's Spark session: a running one, a remote server's, Sail's, or a classic one."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from threading import Thread

from pyspark.sql import SparkSession

from cobought._execution.capabilities import get_capabilities
from cobought.cli.classic_session import start_classic_session
from cobought.cli.options import JobCommand, SparkCommand
from cobought.cli.sail import check_persistent_catalog, start_sail_session
from cobought.cli.spark_settings import SESSION_DEFAULTS
from cobought.cli.termination import handle_termination
from cobought.exceptions import CoboughtError
from cobought.pipeline.stages import StageTimer


@contextmanager
def open_session(command: SparkCommand, import_thread: Thread) -> Iterator[SparkSession]:
    """Yield the active session or else start one, which is stopped on exit and on a signal.

    Parameters
    ----------
    command : SparkCommand
        Selects the runtime and its settings.
    import_thread : Thread
        Runs while a JVM starts, and is not started otherwise.
    """
    if active_session := SparkSession.getActiveSession():
        yield active_session
        return

    _silence_library_loggers()
    with handle_termination() as termination, ExitStack() as stack:
        with StageTimer().run_stage("start Spark"):
            if remote_url := os.environ.get("SPARK_REMOTE"):
                spark = stack.enter_context(_connect_to_server(remote_url))
            elif command.runtime == "sail":
                if isinstance(command, JobCommand) and command.output_database:
                    check_persistent_catalog()
                spark = stack.enter_context(start_sail_session())
            else:
                import_thread.start()
                stack.callback(import_thread.join)
                spark = stack.enter_context(start_classic_session(command, termination))
                import_thread.join()
            termination.install()  # again, as PySpark and Sail each set a handler for SIGINT
            if get_capabilities(spark).has_spark_context:
                termination.cancel_jobs = spark.sparkContext.cancelAllJobs
            else:
                termination.cancel_jobs = spark.interruptAll
                configure_connect_session(spark, command.spark_conf)
        yield spark


def configure_connect_session(spark: SparkSession, settings: Mapping[str, str]) -> None:
    """Apply cobought's defaults, and then the user's `settings`, to a Spark Connect session."""
    for name, value in SESSION_DEFAULTS.items():
        with suppress(Exception):  # serverless platforms reject most settings
            spark.conf.set(name, value)
    for name, value in settings.items():
        spark.conf.set(name, value)


def _silence_library_loggers() -> None:
    """PySpark would log each analysis error that becomes a message, and Py4J each interrupt."""
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True
    logging.getLogger().addHandler(logging.NullHandler())


@contextmanager
def _connect_to_server(remote_url: str) -> Iterator[SparkSession]:
    try:
        spark = SparkSession.builder.remote(remote_url).getOrCreate()
    except ImportError as error:
        raise CoboughtError(
            f"Spark Connect needs pip install 'pyspark[connect]': {error}"
        ) from None
    try:
        yield spark
    finally:
        spark.stop()
