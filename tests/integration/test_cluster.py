"""A standalone master with two workers, whose executors get the code only from the packed archive."""

import os
import re
import sys
import zipfile
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.processes import (
    ROOT,
    find_free_port,
    read_mined_tables,
    run_process,
    start_process,
    wait_for_log_text,
)

pytestmark = pytest.mark.slow
WORKER_NAMES = ("worker1", "worker2")
JOB_FLAGS = "--input baskets --segment-by store --min-count 20"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    generator = np.random.default_rng(0)
    (directory / "baskets").mkdir()
    for part in range(4):
        stores = generator.choice(["big"] * 8 + ["small", "smaller"], 5000)
        items = (generator.zipf(1.3, (5000, 6)) % 200).tolist()
        pq.write_table(
            pa.table({"store": stores, "items": items}), directory / f"baskets/{part}.parquet"
        )
    run_process(f"{ROOT}/scripts/pack.sh dist", directory, PYTHON=sys.executable)
    run_process(f"cobought mine {JOB_FLAGS} --output local", directory)
    return directory


@pytest.fixture(scope="module")
def submit_command(directory):
    """Start a master and two workers, and yield the command that submits the job to them."""
    master = f"spark://127.0.0.1:{find_free_port()}"
    deploy = "spark-class org.apache.spark.deploy"
    with ExitStack() as processes:
        command = f"{deploy}.master.Master --host 127.0.0.1 --port {master.rpartition(':')[2]} --webui-port 0"
        processes.enter_context(
            start_process(
                command,
                directory / "master.log",
                SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false",
            )
        )
        for name in WORKER_NAMES:
            command = f"{deploy}.worker.Worker {master} --host 127.0.0.1 --webui-port 0 --cores 1 --memory 2g --work-dir {directory}/{name}"
            processes.enter_context(start_process(command, directory / f"{name}.log"))
            wait_for_log_text(directory / f"{name}.log", "Successfully registered")
        settings = "--conf spark.driver.host=127.0.0.1 --conf spark.ui.enabled=false --conf spark.scheduler.minRegisteredResourcesRatio=1 --total-executor-cores 2"
        environment_flags = f"--archives dist/cobought-env.tar.gz#env --conf spark.pyspark.python=./env/bin/python --conf spark.pyspark.driver.python={sys.executable}"
        yield f"spark-submit --master {master} {settings} {environment_flags} {ROOT}/jobs/mine.py {JOB_FLAGS}"


def test_cluster_and_local_mode_give_same_tables(directory, submit_command):
    run_process(f"{submit_command} --output clustered", directory)
    assert read_mined_tables(directory / "clustered") == read_mined_tables(directory / "local")
    assert len(read_mined_tables(directory / "local")[1]) > 1000
    for name in WORKER_NAMES:
        assert list((directory / name).glob("*/*/env/lib/*/site-packages/cobought"))
        assert not list((directory / name).glob("*/*/env/lib/*/site-packages/pyspark"))


def test_kernels_run_from_zip_without_writable_cache(directory):
    code = "import sys; sys.path.insert(0, 'dist/cobought.zip'); import numpy; from cobought._kernels import ragged; print(ragged.__file__, ragged.sort_rows(ragged.build_ragged_array(numpy.array([2]), numpy.array([5, 3]))).values)"
    assert (
        run_process(f'python -c "{code}"', directory, XDG_CACHE_HOME=os.devnull).stdout.strip()
        == "dist/cobought.zip/cobought/_kernels/ragged.py [3 5]"
    )


def test_packed_wheel_does_not_require_pyspark(directory):
    (wheel_path,) = (directory / "dist").glob("cobought-*.whl")
    with zipfile.ZipFile(wheel_path) as wheel:
        (name,) = [name for name in wheel.namelist() if name.endswith("/METADATA")]
        metadata = wheel.read(name).decode()
    required = re.findall(r"^Requires-Dist: ([\w-]+)(?!.*extra ==)", metadata, re.MULTILINE)
    assert "numba" in required
    assert "pyspark" not in required
