"""A Sail server in this process's threads, which serves this process alone."""

import json
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import psutil
from pyspark.sql import SparkSession

from cobought._execution.scratch import create_scratch_directory
from cobought._execution.session import IN_PROCESS_SETTING
from cobought.exceptions import CoboughtError, RetryableError

CATALOG_VARIABLE = "SAIL_CATALOG__LIST"
CONNECT_TIMEOUT_SECONDS = 60
# gRPC would close a connection that is idle for 30 minutes, and could not open another.
_CHANNEL_OPTIONS = [("grpc.client_idle_timeout_ms", 2**31 - 1)]


def check_persistent_catalog() -> None:
    """Sail's default catalog is in memory, so no later process could find a table in it."""
    if CATALOG_VARIABLE not in os.environ:
        raise CoboughtError(
            "--output-database with --runtime sail needs a catalog that outlives the process. "
            f"Configure one in {CATALOG_VARIABLE}, or publish to a directory with --output and "
            "--output-format delta."
        )


@contextmanager
def start_sail_session() -> Iterator[SparkSession]:
    """Start a server, and connect its only client."""
    try:
        from pysail.spark import SparkConnectServer

        # Imported now, to keep the port open for no longer than the connection takes.
        import_module("pyspark.sql.connect.session")
    except ImportError:
        raise CoboughtError(
            "--runtime sail needs the extra of that name: pip install '.[sail]'"
        ) from None
    with create_scratch_directory() as scratch_directory:
        spill_directories = json.dumps([str(scratch_directory)], ensure_ascii=False)
        os.environ.setdefault("SAIL_RUNTIME__TEMPORARY_FILES__PATHS", spill_directories)
        os.environ.setdefault("SAIL_EXECUTION__BATCH_SIZE", "65536")
        os.environ.setdefault("RUST_LOG", "off")
        server = SparkConnectServer(ip="127.0.0.1")
        server.start()
        spark = _connect_exclusively(server.listening_address[1])
        spark.conf.set(IN_PROCESS_SETTING, str(scratch_directory))
        try:
            yield spark
        except Exception:  # not on an interrupt: stopping would wait for the running tasks
            _stop_session_and_server(spark, server)
            raise
        _stop_session_and_server(spark, server)


def _connect_exclusively(port: int) -> SparkSession:
    import grpc
    from pyspark.sql.connect.client import DefaultChannelBuilder
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    url = f"sc://127.0.0.1:{port}"
    channel = DefaultChannelBuilder(url, _CHANNEL_OPTIONS).toChannel()
    grpc.channel_ready_future(channel).result(CONNECT_TIMEOUT_SECONDS)
    close_port(port)

    class OpenChannelBuilder(DefaultChannelBuilder):
        def toChannel(self) -> grpc.Channel:
            return channel

    ConnectSession.builder.channelBuilder(OpenChannelBuilder(url)).create()
    # This gives the same session, and switches `pyspark.sql.functions` to Spark Connect.
    return SparkSession.builder.remote(url).getOrCreate()


def close_port(port: int) -> None:
    """Refuse further connections to this process's `port`. Sail has no authentication.

    Raises RetryableError if another process has already connected.
    """
    if sys.platform == "win32":  # there a socket has no file descriptor
        return
    for connection in _list_connections():
        if connection.laddr.port == port and connection.status == psutil.CONN_LISTEN:
            # Closing the descriptor would free its number, and shutdown() makes Sail spin.
            with socket.socket() as unbound_socket:
                os.dup2(unbound_socket.fileno(), connection.fd, inheritable=False)
    connections = [connection for connection in _list_connections() if connection.raddr]
    own_ports = {
        connection.laddr.port for connection in connections if connection.raddr.port == port
    }
    foreign = [
        connection
        for connection in connections
        if connection.laddr.port == port and connection.raddr.port not in own_ports
    ]
    for connection in foreign:
        with socket.socket(fileno=os.dup(connection.fd)) as accepted_socket:
            accepted_socket.shutdown(socket.SHUT_RDWR)
    if foreign:
        raise RetryableError(f"another process connected to Sail's port {port} as it started.")


def _list_connections() -> list[Any]:
    return psutil.Process().net_connections("tcp")


def _stop_session_and_server(spark: SparkSession, server: Any) -> None:
    spark.stop()
    server.stop()
