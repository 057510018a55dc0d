"""Run a command, and report whether a Python worker's socket was ever full in both directions.

Usage: python scripts/benchmarks/socket_queues.py cobought pairs --input ...
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

SAMPLE_SECONDS = 0.005
PROCESS_SCAN_SECONDS = 0.25
BACKLOG_BYTES = 64 * 1024


class PortPair(NamedTuple):
    local_port: int
    remote_port: int


class QueueSizes(NamedTuple):
    unsent_bytes: int
    unread_bytes: int


def list_worker_ports(pid: int) -> set[PortPair]:
    """The ports of each TCP connection of the process's Python descendants."""
    ports = set()
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if process.name().startswith("python"):
                for connection in process.net_connections("tcp"):
                    if connection.raddr:
                        ports.add(PortPair(connection.laddr.port, connection.raddr.port))
    return ports


def parse_port(address: str) -> int:
    """The port of a hexadecimal ADDRESS:PORT from /proc/net/tcp."""
    _, port = address.split(":")
    return int(port, 16)


def read_queue_sizes(ports: set[PortPair]) -> Iterator[QueueSizes]:
    """The kernel's current queue sizes for each of these connections."""
    for protocol in ("tcp", "tcp6"):
        _header, *lines = Path("/proc/net", protocol).read_text().splitlines()
        for line in lines:
            _, local_address, remote_address, _, queue_sizes, *_ = line.split()
            if PortPair(parse_port(local_address), parse_port(remote_address)) in ports:
                unsent_bytes, unread_bytes = queue_sizes.split(":")
                yield QueueSizes(int(unsent_bytes, 16), int(unread_bytes, 16))


def print_summary(samples: list[QueueSizes]) -> None:
    backlog_count = sum(min(sample) > BACKLOG_BYTES for sample in samples)
    max_unread_bytes = max(
        (sample.unread_bytes for sample in samples if sample.unsent_bytes), default=0
    )
    print(
        f"{backlog_count:,} of {len(samples):,} samples had over {BACKLOG_BYTES // 1024} KiB "
        "queued in both directions."
    )
    print(f"While a worker had unsent bytes, at most {max_unread_bytes:,} bytes were unread.")


def main(command: list[str]) -> int:
    samples: list[QueueSizes] = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            ports = list_worker_ports(process.pid)
            next_scan_time = time.monotonic() + PROCESS_SCAN_SECONDS
            while time.monotonic() < next_scan_time:
                samples.extend(read_queue_sizes(ports))
                time.sleep(SAMPLE_SECONDS)
    print_summary(samples)
    return process.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
