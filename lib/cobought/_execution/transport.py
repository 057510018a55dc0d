"""Keep a Python worker from writing to its socket while input is still unread.

A worker and its JVM share one TCP connection. If the worker's receive buffer overflows while it
sends, Linux can discard the JVM's acknowledgements too, and both sides then deadlock.
"""

import os
import pickle
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import IO, Any

MAX_MEMORY_BYTES = 64 << 20  # per queue; later batches are spilled to disk

_SPILLED = object()


class BatchQueue:
    """A first-in, first-out queue that spills to an unnamed file beyond MAX_MEMORY_BYTES."""

    def __init__(self, measure_bytes: Callable[[Any], int]) -> None:
        self.byte_count = 0
        self._measure_bytes = measure_bytes
        self._entries: deque[tuple[Any, int]] = deque()
        self._memory_bytes = 0
        self._file: IO[bytes] | None = None
        self._read_offset = 0

    def __bool__(self) -> bool:
        return bool(self._entries)

    def append(self, batch: Any) -> None:
        batch_bytes = self._measure_bytes(batch)
        self.byte_count += batch_bytes
        if self._memory_bytes < MAX_MEMORY_BYTES:
            self._memory_bytes += batch_bytes
            self._entries.append((batch, batch_bytes))
            return
        if self._file is None:
            # Spark tells its workers the disks that it uses for scratch data.
            directory = os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0] or None
            self._file = tempfile.TemporaryFile(dir=directory)  # noqa: SIM115  see close
        self._file.seek(0, os.SEEK_END)
        pickle.dump(batch, self._file, pickle.HIGHEST_PROTOCOL)
        self._entries.append((_SPILLED, batch_bytes))

    def pop(self) -> Any:
        batch, batch_bytes = self._entries.popleft()
        self.byte_count -= batch_bytes
        if batch is not _SPILLED:
            self._memory_bytes -= batch_bytes
            return batch
        assert self._file
        self._file.seek(self._read_offset)
        batch = pickle.load(self._file)
        self._read_offset = self._file.tell()
        return batch

    def close(self) -> None:
        if self._file:
            self._file.close()


def transform_half_duplex(
    transform: Callable[[Iterator[Any]], Iterable[Any]],
    batches: Iterable[Any],
    measure_bytes: Callable[[Any], int],
) -> Iterator[Any]:
    """Yield `transform(batches)`, but nothing before `batches` is exhausted.

    Output is buffered, and as many bytes of input are prefetched. So the size of the queues is
    proportional to the smaller of the input and the output.

    Parameters
    ----------
    transform : callable
        Maps an iterator of input batches to output batches, lazily.
    batches : iterable
        The input, as Spark reads it from the worker's socket.
    measure_bytes : callable
        Returns the size of an input or output batch.

    Yields
    ------
    object
        The output batches, in order.
    """
    unread = iter(batches)
    with (
        closing(BatchQueue(measure_bytes)) as prefetched,
        closing(BatchQueue(measure_bytes)) as buffered_outputs,
    ):

        def prefetch_batch() -> bool:
            """Return false at the end of the input."""
            batch = next(unread, None)
            if batch is not None:
                prefetched.append(batch)
            return batch is not None

        def iterate_input() -> Iterator[Any]:
            while prefetched or prefetch_batch():
                yield prefetched.pop()

        outputs = iter(transform(iterate_input()))
        for output in outputs:
            buffered_outputs.append(output)
            has_unread_input = True
            while has_unread_input and prefetched.byte_count <= buffered_outputs.byte_count:
                has_unread_input = prefetch_batch()
            if not has_unread_input:
                break
        else:
            deque(unread, maxlen=0)  # the transform may have stopped before the end of its input
        while buffered_outputs:
            yield buffered_outputs.pop()
        yield from outputs
