"""A running command's ports, scratch data and response to signals."""

import os
import signal
import socket
import stat
import sys
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.processes import (
    ROOT,
    kill_process_tree,
    run_process,
    run_python_script,
    start_process,
    wait_for_log_text,
)

pytestmark = pytest.mark.slow
RUNTIMES = [
    pytest.param("spark", marks=pytest.mark.jvm),
    pytest.param("sail", marks=pytest.mark.sail),
]
LONG_JOB = "--input dense.parquet --min-count 1 --max-length 5 --max-rules 99000000 --output out"
EXIT_TIMEOUT_SECONDS = 30  # the job itself would take minutes


@pytest.fixture
def directory(tmp_path):
    is_bought = np.random.default_rng(0).random((2000, 70)) < 0.5
    baskets = [np.flatnonzero(row).tolist() for row in is_bought]
    pq.write_table(pa.table({"items": baskets}), tmp_path / "dense.parquet")
    pq.write_table(pa.table({"items": [["a", "b"]] * 9}), tmp_path / "small.parquet")
    (tmp_path / "tmp").mkdir()
    return tmp_path


@contextmanager
def start_long_job(directory, launcher):
    """Yield the process once it has cached data."""
    with start_process(
        f"{launcher} {LONG_JOB}", directory / "log", TMPDIR=f"{directory}/tmp"
    ) as job:
        wait_for_log_text(directory / "log", "mine itemsets")
        yield job


def query_processes(processes, query):
    """The JVM starts short-lived helper processes, which may end before they are queried."""
    results = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            results.append(query(process))
    return results


def list_listeners(job):
    processes = [psutil.Process(job.pid), *psutil.Process(job.pid).children(recursive=True)]
    return [
        connection.laddr
        for connections in query_processes(processes, psutil.Process.net_connections)
        for connection in connections
        if connection.status == psutil.CONN_LISTEN
    ]


def assert_scratch_is_private(directory):
    paths = list((directory / "tmp").iterdir())
    assert [path for path in paths if path.name.startswith("cobought-scratch-")]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
def test_signal_ends_command_and_removes_scratch_data(directory, runtime, signal_number):
    with start_long_job(directory, f"cobought mine --runtime {runtime}") as job:
        time.sleep(1)  # so that tasks are running
        assert_scratch_is_private(directory)
        children = psutil.Process(job.pid).children(recursive=True)
        job.send_signal(signal_number)
        assert job.wait(EXIT_TIMEOUT_SECONDS) == 1
    log = (directory / "log").read_text()
    assert log.endswith("cobought: interrupted\n")
    assert "Traceback" not in log
    assert not list((directory / "tmp").iterdir())
    assert not (directory / "out").exists()
    _, alive = psutil.wait_procs(children, timeout=2)
    assert set(query_processes(alive, psutil.Process.status)) <= {psutil.STATUS_ZOMBIE}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_next_job_removes_scratch_data_of_killed_job(directory, runtime):
    with start_long_job(directory, f"cobought mine --runtime {runtime}") as job:
        kill_process_tree(job.pid)
    assert list((directory / "tmp").iterdir())
    line = f"cobought mine --runtime {runtime} --input small.parquet --output out"
    run_process(line, directory, TMPDIR=f"{directory}/tmp")
    assert not list((directory / "tmp").iterdir())


@pytest.mark.sail
def test_sail_refuses_second_client(directory):
    with start_long_job(directory, "cobought mine --runtime sail") as job:
        assert list_listeners(job) == []
        connections = psutil.Process(job.pid).net_connections("tcp")
        ports = {connection.laddr.port for connection in connections if connection.raddr}
        assert len(ports) == 2  # the two ends of the job's own connection
        for port in ports:
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(("127.0.0.1", port))


@pytest.mark.jvm
@pytest.mark.parametrize(
    "launcher",
    ["cobought mine", f"spark-submit --conf spark.ui.enabled=false {ROOT}/jobs/mine.py"],
    ids=["command", "spark-submit"],
)
def test_local_spark_binds_loopback_authenticates_and_hides_secrets(directory, launcher):
    (directory / "events").mkdir()
    (directory / "job.toml").write_text(
        "[spark_conf]\nspark.hadoop.fs.s3a.secret.key = 'EXAMPLESECRET'\n"
        "spark.hadoop.connection.url = 'jdbc:mock;pass=EXAMPLESECRET'\n"
        "spark.eventLog.enabled = true\nspark.eventLog.compress = false\n"
        "spark.eventLog.rolling.enabled = false\nspark.eventLog.dir = 'events'\n"
    )
    with start_long_job(directory, f"{launcher} --config job.toml") as job:
        addresses = {address.ip.removeprefix("::ffff:") for address in list_listeners(job)}
        processes = psutil.Process(job.pid).children(recursive=True)
        command_lines = query_processes(processes, psutil.Process.cmdline)
        assert command_lines
        assert "EXAMPLESECRET" not in str(command_lines)
        assert_scratch_is_private(directory)
        assert list((directory / "tmp").glob("cobought-scratch-*/blockmgr-*"))
    assert addresses == {"127.0.0.1"}
    events = next((directory / "events").glob("local-*")).read_text()
    assert '"spark.authenticate":"true"' in events
    assert '"spark.driver.bindAddress":"127.0.0.1"' in events


@pytest.mark.sail
def test_api_on_users_sail_session_leaves_no_scratch_data(directory):
    script = """
        import json, pathlib
        from pysail.spark import SparkConnectServer
        from pyspark.sql import SparkSession
        import cobought
        server = SparkConnectServer(ip="127.0.0.1")
        server.start()
        spark = SparkSession.builder.remote(f"sc://127.0.0.1:{server.listening_address[1]}").getOrCreate()
        result = cobought.pairs([["a", "b"]] * 9)
        (scratch,) = pathlib.Path("tmp").iterdir()
        facts = [result.pairs.count(), scratch.stat().st_mode & 0o777, any(scratch.rglob("*.parquet"))]
        facts.append(cobought.read(spark, "affinity").rules.count())
        spark.stop()
        print(json.dumps(facts))
    """
    line = (
        f"{sys.executable} -m cobought mine --runtime sail --input small.parquet --output affinity"
    )
    run_process(line, directory)
    assert run_python_script(script, directory, TMPDIR=f"{directory}/tmp") == [1, 0o700, True, 2]
    assert not os.listdir(directory / "tmp")
    assert not (directory / "spark-warehouse").exists()
