"""Start and observe real processes, which bind to the loopback address only."""

import json
import os
import shlex
import socket
import subprocess
import textwrap
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq

ROOT = Path(__file__).parents[2]


def build_environment(**changes):
    """Return the environment without the variables that point to the test session's JVM."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYSPARK_GATEWAY", "SPARK_CONNECT_MODE", "SPARK_REMOTE"))
    }
    return inherited | changes


def run_process(command, cwd, status=0, **env):
    process = subprocess.run(
        shlex.split(command),
        cwd=cwd,
        env=build_environment(**env),
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert status is None or process.returncode == status, (
        process.stdout[-3000:] + process.stderr[-3000:]
    )
    return process


def kill_process_tree(pid):
    with suppress(psutil.NoSuchProcess):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def start_process(command, log_path, **env):
    with open(log_path, "w") as file:
        process = subprocess.Popen(
            shlex.split(command),
            cwd=log_path.parent,
            env=build_environment(**env),
            stdout=file,
            stderr=file,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            kill_process_tree(process.pid)
        process.wait()


def wait_for_log_text(log_path, text, timeout_seconds=600):
    deadline = time.monotonic() + timeout_seconds
    while text not in log_path.read_text():
        assert time.monotonic() < deadline, log_path.read_text()[-3000:]
        time.sleep(0.05)


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def read_mined_tables(directory):
    """Read the itemsets and rules of an output directory's only run, in a fixed order."""
    return [
        sorted(pq.read_table(Path(directory, name)).drop_columns("run").to_pylist(), key=str)
        for name in ("itemsets", "rules")
    ]


def wait_for_port(port, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while True:
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        assert time.monotonic() < deadline
        time.sleep(0.1)


def run_python_script(code, directory, **env):
    """Run a script, and return what its last line printed as JSON."""
    (directory / "script.py").write_text(textwrap.dedent(code))
    return json.loads(run_process("python script.py", directory, **env).stdout.splitlines()[-1])
