import socket
import subprocess
import sys

import pytest

from cobought.cli.sail import close_port
from cobought.exceptions import RetryableError


def test_close_port_disconnects_process_that_connected_first():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        code = f"import socket; print(socket.create_connection(('127.0.0.1', {port}), 60).recv(1))"
        with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as client:
            with listener.accept()[0], pytest.raises(RetryableError, match="another process"):
                close_port(port)
            assert client.communicate()[0].strip() == b"b''"
