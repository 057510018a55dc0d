"""Find, launch and stop the JVM of a local Spark."""

import os
import shlex
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pyspark
from platformdirs import user_cache_path

from cobought._execution.errors import is_transient
from cobought._execution.session import OWNED_SESSION_SETTING
from cobought.exceptions import CoboughtError, RetryableError

TERMINATION_TIMEOUT_SECONDS = 120  # the JVM may be writing a class archive
POLL_INTERVAL_SECONDS = 0.01
MAX_QUOTED_OUTPUT_BYTES = 600
MAX_QUOTED_ERROR_LENGTH = 300
_OUTPUT_DESCRIPTORS = (1, 2)  # stdout and stderr
_LAUNCH_SETTING_PREFIXES = (  # spark-submit itself acts on these settings
    "spark.archives",
    "spark.driver.",
    "spark.files",
    "spark.jars",
    "spark.kerberos.",
    "spark.master",
    "spark.submit.",
)


def find_java() -> Path:
    """Return the `java` program that Spark will run."""
    java_home = os.environ.get("JAVA_HOME")
    if java := shutil.which("java", path=os.path.join(java_home, "bin") if java_home else None):
        return Path(java)
    raise CoboughtError(
        "Java was not found. Install Java 17 or later, set JAVA_HOME, or use --runtime sail."
    )


def get_class_archive_path() -> Path:
    """Return where `cli.rehearsal` stores the class archive for this Java and this Spark."""
    jars_directory = Path(os.environ.get("SPARK_HOME") or pyspark.__path__[0], "jars")
    installations = [
        (path.resolve(), path.stat().st_mtime)
        for path in (find_java(), jars_directory)
        if path.exists()
    ]
    checksum = zlib.crc32(repr(installations).encode())
    return user_cache_path("cobought") / f"classes-{checksum:08x}.jsa"


def launch_jvm(settings: Mapping[str, str]) -> None:
    """Start PySpark's JVM, or attach to that of spark-submit. `SparkConf()` then has its settings.

    Any account can read a command line, so it gets only the settings that the launch needs.
    """
    arguments = []
    for name, value in settings.items():
        if name.startswith(_LAUNCH_SETTING_PREFIXES):
            arguments += ["--conf", f"{name}={value}"]
    original_arguments = os.environ.get("PYSPARK_SUBMIT_ARGS", "pyspark-shell")
    os.environ["PYSPARK_SUBMIT_ARGS"] = f"{shlex.join(arguments)} {original_arguments}"
    try:
        pyspark.SparkContext.setSystemProperty(OWNED_SESSION_SETTING, "true")  # starts the JVM
    finally:
        os.environ["PYSPARK_SUBMIT_ARGS"] = original_arguments


@contextmanager
def capture_startup_output() -> Iterator[None]:
    """Redirect the output of a JVM that starts in the block, and quote it only if that fails."""
    saved_descriptors = {descriptor: os.dup(descriptor) for descriptor in _OUTPUT_DESCRIPTORS}
    with tempfile.TemporaryFile() as output_file:
        try:
            for descriptor in _OUTPUT_DESCRIPTORS:
                os.dup2(output_file.fileno(), descriptor)
            yield
        except Exception as error:
            output_file.seek(0)
            output = output_file.read(MAX_QUOTED_OUTPUT_BYTES).decode(errors="replace")
            raise _build_startup_error(output + str(error)[:MAX_QUOTED_ERROR_LENGTH]) from None
        finally:
            for descriptor, saved_descriptor in saved_descriptors.items():
                os.dup2(saved_descriptor, descriptor)
                os.close(saved_descriptor)


def terminate_processes(processes: Sequence[psutil.Process]) -> None:
    """Send SIGTERM to `processes`, wait until they have exited, and kill them after a timeout."""
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + TERMINATION_TIMEOUT_SECONDS
    for process in processes:
        with suppress(psutil.Error):
            # A worker that outlives the JVM is not a child process, so it must be polled.
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(POLL_INTERVAL_SECONDS)
            process.kill()


def _build_startup_error(output: str) -> Exception:
    output = " ".join(output.split())
    if is_transient(RuntimeError(output)):
        return RetryableError(f"Spark did not start. Its output: {output}")
    return CoboughtError(f"Spark did not start; it needs Java 17 or later. Its output: {output}")
