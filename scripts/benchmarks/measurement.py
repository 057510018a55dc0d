"""Run a command in a child process, and measure its wall-clock time, CPU time and memory."""

import os
import re
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

BYTES_PER_GB = 1e9
POLL_SECONDS = 1
LOG_TAIL_LENGTH = 2000  # characters of a failed command's output that are shown
# While the JVM spawns a helper program, the child reports all of the JVM's memory under the
# helper's name. Only processes with these names are therefore counted.
MONITORED_PROCESS_NAMES = ("cobought", "python", "java")


@dataclass(frozen=True)
class RunOptions:
    """How to run and measure a command."""

    repeat: bool = True  # if false, the runner runs it once whatever --repeats is
    monitor_resources: bool = False
    timeout_seconds: float = 3600
    expected_exit_status: int = 0
    environment: Mapping[str, str] = field(default_factory=dict)  # added to os.environ
    command_prefix: tuple[str, ...] = ()


REPEATED = RunOptions()
ONCE = RunOptions(repeat=False)
MONITORED = RunOptions(monitor_resources=True)
MONITORED_ONCE = RunOptions(repeat=False, monitor_resources=True)


@dataclass
class ResourceUsage:
    """The resources of a process tree, from periodic samples. All zero if it was not monitored."""

    peak_total_gb: float = 0  # proportional set size, so shared pages are counted once
    peak_driver_gb: float = 0  # of the root process
    peak_worker_gb: float = 0  # of the largest of Spark's Python workers
    cpu_seconds_by_pid: dict[int, float] = field(default_factory=dict)

    @property
    def cpu_seconds(self) -> float:
        return sum(self.cpu_seconds_by_pid.values())

    def record_sample(self, root_pid: int) -> None:
        """Update the peaks and CPU times. Raises psutil.Error if a process exits meanwhile."""
        processes = [
            process
            for process in _list_process_tree(root_pid)
            if process.name().startswith(MONITORED_PROCESS_NAMES)
        ]
        sizes_gb = [process.memory_full_info().pss / BYTES_PER_GB for process in processes]
        workers = [process for process in processes[1:] if process.name() != "java"]
        worker_sizes_gb = [worker.memory_info().rss / BYTES_PER_GB for worker in workers]
        self.peak_total_gb = max(self.peak_total_gb, sum(sizes_gb))
        self.peak_driver_gb = max(self.peak_driver_gb, sizes_gb[0])
        self.peak_worker_gb = max([self.peak_worker_gb, *worker_sizes_gb])
        for process in processes:
            cpu_times = process.cpu_times()
            self.cpu_seconds_by_pid[process.pid] = cpu_times.user + cpu_times.system


@dataclass(frozen=True)
class Measurement:
    """The outcome of one run of a command."""

    seconds: float  # wall-clock time of the whole process
    output_directory: Path
    timed_out: bool
    usage: ResourceUsage
    log: str  # standard output and standard error

    @property
    def reported_seconds(self) -> list[float]:
        """The durations that the process itself printed, with `run_program.report_duration`."""
        return [float(seconds) for seconds in re.findall(r"seconds: (\S+)", self.log)]


def measure_command(command: list[str], output_directory: Path, options: RunOptions) -> Measurement:
    """Run a command until it exits, or kill its process tree at the timeout.

    Parameters
    ----------
    command : list of str
        The program and its arguments.
    output_directory : Path
        Where `command` writes its tables. The parent directory, which must exist, is the working
        directory and receives the log.
    options : RunOptions

    Returns
    -------
    Measurement

    Raises
    ------
    RuntimeError
        If the command exits with a status other than `options.expected_exit_status`.
    """
    log_path = output_directory.with_name("log")
    usage = ResourceUsage()
    with log_path.open("w") as log_file:
        start_time = time.perf_counter()
        process = subprocess.Popen(
            [*options.command_prefix, *command],
            stdout=log_file,
            stderr=log_file,
            env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1", **options.environment},
            cwd=output_directory.parent,
        )
        deadline = start_time + options.timeout_seconds
        while process.poll() is None and time.perf_counter() < deadline:
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
            if options.monitor_resources:
                with suppress(psutil.Error):
                    usage.record_sample(process.pid)
        seconds = time.perf_counter() - start_time

    timed_out = process.poll() is None
    if timed_out:
        _kill_process_tree(process.pid)
    log = log_path.read_text()
    if not timed_out and process.returncode != options.expected_exit_status:
        raise RuntimeError(
            f"{' '.join(command)} exited with status {process.returncode}, expected "
            f"{options.expected_exit_status}:\n{log[-LOG_TAIL_LENGTH:]}"
        )
    return Measurement(
        seconds=seconds,
        output_directory=output_directory,
        timed_out=timed_out,
        usage=usage,
        log=log,
    )


def _list_process_tree(root_pid: int) -> list[psutil.Process]:
    """The root process, followed by its descendants."""
    root = psutil.Process(root_pid)
    return [root, *root.children(recursive=True)]


def _kill_process_tree(root_pid: int) -> None:
    for process in _list_process_tree(root_pid):
        with suppress(psutil.Error):
            process.kill()
