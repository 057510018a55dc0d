import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


IS_SAIL_RUNTIME = os.environ.get("COBOUGHT_RUNTIME") == "sail"


def pytest_runtest_setup(item):
    if item.get_closest_marker("jvm" if IS_SAIL_RUNTIME else "sail"):
        pytest.skip("it needs the other runtime")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A plain session, as users of the API have. ANSI mode is off, as in Spark 3.5."""
    from pyspark.sql import SparkSession

    if IS_SAIL_RUNTIME:
        from cobought.cli.sail import start_sail_session
        from cobought.cli.session import configure_connect_session

        with start_sail_session() as session:
            configure_connect_session(session, {})
            yield session
        return
    settings = {
        "spark.master": "local[1]" if "PYTEST_XDIST_WORKER" in os.environ else "local[2]",
        "spark.driver.memory": "3g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-Xss32m -XX:+UseParallelGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.ansi.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    yield session
    session.stop()


class CommandOutcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(spark, capsys, tmp_path, monkeypatch):
    """Run a command line in this process, in the test's own directory."""
    from cobought.cli.main import main

    def run_command(command_line, status=0):
        # The JVM has its own working directory, so paths are written as @name.
        outcome = CommandOutcome(
            main(shlex.split(command_line.replace("@", f"{tmp_path}/"))), *capsys.readouterr()
        )
        assert outcome.status == status, outcome.err
        return outcome

    monkeypatch.chdir(tmp_path)
    return run_command


@pytest.fixture(scope="session")
def public_data():
    """The directory of public data sets that docs/contributing.md lists."""
    directory = os.environ.get("COBOUGHT_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("COBOUGHT_DATA is not set")
    return Path(directory)
