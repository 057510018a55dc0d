"""Serialize blocks as DataFrame rows: a shuffle key, and the pickled block.

It uses the deprecated attribute `pickle.Pickler.fast`, which disables the memo. With a memo, the
bytes depend on which objects are identical, so equal blocks could sort differently when a task is
retried. The C pickler has no other way to disable it. Tested with CPython 3.11. A block must
therefore contain no reference cycle.
"""

import io
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql.types import BinaryType, LongType, StructType

from cobought._execution.block_dataset import KeyedBlock, SideOutput

KEY_COLUMN = "shuffle_key"
BLOCK_COLUMN = "block"
SERIALIZED_SCHEMA = StructType().add(KEY_COLUMN, LongType()).add(BLOCK_COLUMN, BinaryType())

# Shuffle keys are not negative, so negative keys can mark the other types of row.
NO_SHUFFLE_KEY = -1
SIDE_OUTPUT_KEY = -2

# Protocol 5 would restore read-only arrays, for which Numba compiles a separate signature.
_PICKLE_PROTOCOL = 4


def serialize_blocks(blocks: Iterator[Any]) -> Iterator[pa.RecordBatch]:
    """Yield a one-row batch of SERIALIZED_SCHEMA for each block, KeyedBlock or SideOutput."""
    for block in blocks:
        if isinstance(block, SideOutput):
            yield _build_row(SIDE_OUTPUT_KEY, block.value)
        elif isinstance(block, KeyedBlock):
            yield _build_row(block.shuffle_key, block.block)
        else:
            yield _build_row(NO_SHUFFLE_KEY, block)


def _build_row(shuffle_key: int, block: Any) -> pa.RecordBatch:
    key_column = pa.array([shuffle_key], pa.int64())
    block_column = _wrap_bytes(_pickle_without_memo(block))
    return pa.RecordBatch.from_arrays([key_column, block_column], SERIALIZED_SCHEMA.names)


def _pickle_without_memo(block: Any) -> bytes:
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream, protocol=_PICKLE_PROTOCOL)
    pickler.fast = True
    pickler.dump(block)
    return stream.getvalue()


def _wrap_bytes(payload: bytes) -> pa.Array:
    """Create a binary array of one value, without copying `payload`."""
    validity_buffer = None
    _, offset_buffer = pa.array([0, len(payload)], pa.int32()).buffers()
    buffers = [validity_buffer, offset_buffer, pa.py_buffer(payload)]
    return pa.Array.from_buffers(pa.binary(), 1, buffers)


def deserialize_blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    """Yield the block of each row of SERIALIZED_SCHEMA, without its key."""
    for batch in batches:
        for payload in batch[BLOCK_COLUMN]:
            yield pickle.loads(payload.as_buffer())


def deserialize_by_key(batches: Iterable[pa.RecordBatch]) -> Iterator[Iterator[Any]]:
    """Yield an iterator of blocks for each shuffle key, in ascending order of key.

    The blocks of a key are ordered by their serialized bytes, not by arrival, so that a retried
    task produces the same output.
    """
    payloads_by_key = defaultdict(list)
    for batch in batches:
        shuffle_keys = batch[KEY_COLUMN].to_pylist()
        for shuffle_key, payload in zip(shuffle_keys, batch[BLOCK_COLUMN].to_pylist(), strict=True):
            payloads_by_key[shuffle_key].append(payload)
    for shuffle_key in sorted(payloads_by_key):
        yield _unpickle_in_descending_order(payloads_by_key.pop(shuffle_key))


def _unpickle_in_descending_order(payloads: list[bytes]) -> Iterator[Any]:
    """Consume `payloads`, so that each is freed as soon as it is unpickled."""
    payloads.sort()
    while payloads:
        yield pickle.loads(payloads.pop())
