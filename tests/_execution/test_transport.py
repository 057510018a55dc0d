"""Half-duplex transforms, in this process and over a worker's socket."""

import os
import time

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cobought._execution import transport
from cobought._execution.pandas_udf import create_pandas_udf
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._execution.transport import transform_half_duplex


@given(
    batches=st.lists(st.binary(max_size=20), max_size=12),
    copy_count=st.integers(0, 3),
    consumed_count=st.integers(0, 12),
    memory_bytes=st.integers(0, 60),
)
def test_transform_half_duplex_yields_same_output_only_after_all_input(
    batches, copy_count, consumed_count, memory_bytes
):
    unread = list(batches)

    def read_input():
        while unread:
            yield unread.pop(0)

    def transform(inputs):
        for _, batch in zip(range(consumed_count), inputs, strict=False):
            yield from [batch] * copy_count

    outputs = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transport, "MAX_MEMORY_BYTES", memory_bytes)
        for output in transform_half_duplex(transform, read_input(), len):
            assert not unread
            outputs.append(output)
    assert outputs == [batch for batch in batches[:consumed_count] for _ in range(copy_count)]


def test_transform_half_duplex_streams_large_output_of_small_input():
    produced = []

    def transform(inputs):
        for batch in inputs:
            for index in range(1000):
                produced.append(index)
                yield batch * 10

    assert next(transform_half_duplex(transform, [b"a", b"b"], len)) == b"a" * 10
    assert produced == [0]


def create_queue_recorder(log_path):
    """Return a function that logs the bytes in the receive queues of its process's sockets."""

    def record_unread_bytes():
        time.sleep(0.05)  # lets the JVM fill the queue
        ports = {
            f"{connection.laddr.port:04X}:{connection.raddr.port:04X}"
            for connection in psutil.Process().net_connections("tcp")
            if connection.raddr
        }
        unread_bytes = 0
        for table in ("tcp", "tcp6"):
            with open(f"/proc/net/{table}") as sockets:
                next(sockets)  # the header
                for line in sockets:
                    _, local_address, remote_address, _, queue_sizes, *_ = line.split()
                    _, local_port = local_address.split(":")
                    _, remote_port = remote_address.split(":")
                    _, receive_queue_size = queue_sizes.split(":")
                    if f"{local_port}:{remote_port}" in ports:
                        unread_bytes += int(receive_queue_size, 16)
        with open(log_path, "a") as log:
            print(unread_bytes, file=log)

    return record_unread_bytes


@pytest.mark.jvm
@pytest.mark.core
@pytest.mark.skipif(not os.path.exists("/proc/net/tcp"), reason="it reads Linux's socket table")
@pytest.mark.parametrize("interface", ["blocks", "udf", "plain mapInArrow"])
def test_worker_has_no_unread_input_when_it_sends(spark, tmp_path, monkeypatch, interface):
    """The plain call is the control: it shows that the recorder sees the condition."""
    record_unread_bytes = create_queue_recorder(str(tmp_path / "log"))

    def observe_outputs(outputs):
        for output in outputs:
            record_unread_bytes()
            yield output

    def observe_half_duplex(*arguments):
        return observe_outputs(transform_half_duplex(*arguments))

    for module in ("spark_dataset", "pandas_udf"):
        monkeypatch.setattr(
            f"cobought._execution.{module}.transform_half_duplex", observe_half_duplex
        )
    rows = spark.range(100_000, numPartitions=1).selectExpr(
        "repeat(cast(id as string), 20) as text"
    )
    if interface == "blocks":
        frame = SparkBlockDataset(rows).to_frame(rows.schema)
    elif interface == "udf":
        frame = rows.select(create_pandas_udf(lambda texts: texts, "string")("text"))
    else:
        frame = rows.mapInArrow(observe_outputs, rows.schema)
    frame.write.format("noop").mode("overwrite").save()
    unread_bytes = np.loadtxt(tmp_path / "log")
    assert len(unread_bytes) >= 2
    # The few bytes that end the stream stay unread until the task is over.
    assert (unread_bytes.max() > 1000) == (interface == "plain mapInArrow")
