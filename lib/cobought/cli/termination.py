"""End a command promptly on SIGINT or SIGTERM, leaving no process and no scratch data."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn

import psutil

from cobought._execution.scratch import remove_open_directories

GRACE_SECONDS = 4  # for the orderly cleanup; stores are also safe against a kill at any step
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class TerminationHandler:
    """On a signal: cancel Spark's jobs, unwind the main thread, and exit by a deadline."""

    def __init__(self) -> None:
        self.is_requested = False
        self.cancel_jobs: Callable[[], object] = lambda: None
        self._earlier_children = set(psutil.Process().children())
        self._exit_lock = threading.Lock()

    def install(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for signal_number in _SIGNALS:
                signal.signal(signal_number, self._handle_signal)

    def list_started_processes(self) -> list[psutil.Process]:
        """The processes that the command has started, with their descendants."""
        processes = []
        for child in set(psutil.Process().children()) - self._earlier_children:
            with suppress(psutil.Error):
                processes += [child, *child.children(recursive=True)]
        return processes

    def exit_process(self) -> NoReturn:
        """A normal exit would wait for the threads in which Sail runs its tasks."""
        self._exit_lock.acquire()  # of the main thread and the timer, only the first proceeds
        try:
            for process in self.list_started_processes():
                with suppress(psutil.Error):
                    process.kill()
            print("cobought: interrupted", file=sys.stderr, flush=True)
        finally:
            remove_open_directories()
            os._exit(1)

    def _handle_signal(self, signal_number: int, frame: FrameType | None) -> None:
        if self.is_requested:
            return
        self.is_requested = True
        threading.Timer(GRACE_SECONDS, self.exit_process).start()
        # In another thread, because the main thread's connection to Spark may be in use.
        threading.Thread(target=self._request_cancellation, daemon=True).start()
        raise KeyboardInterrupt

    def _request_cancellation(self) -> None:
        with suppress(Exception):  # the session may be starting or stopping
            self.cancel_jobs()


@contextmanager
def handle_termination() -> Iterator[TerminationHandler]:
    """If a signal arrives inside the block, the process exits with status 1 at its end."""
    handler = TerminationHandler()
    previous_handlers = {number: signal.getsignal(number) for number in _SIGNALS}
    handler.install()
    try:
        yield handler
    finally:
        if handler.is_requested:
            handler.exit_process()
        if threading.current_thread() is threading.main_thread():
            for signal_number, previous_handler in previous_handlers.items():
                signal.signal(signal_number, previous_handler)
