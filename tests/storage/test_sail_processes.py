"""Publish from separate processes on Sail: to S3 through a server, and to disk without one."""

import os
import sys

import pyarrow.fs
import pytest

import cobought
from support import all_jobs
from support.processes import (
    ROOT,
    find_free_port,
    run_process,
    run_python_script,
    start_process,
    wait_for_port,
)

pytestmark = [pytest.mark.sail, pytest.mark.slow]

S3_CREDENTIAL = "testtest"  # the access key and the secret key of the test's MinIO server
S3_REGION = "us-east-1"

# Publishes every job to Iceberg tables, and checks them and the Delta tables. It prints the number
# of rules that each format's library reads. Sail's catalog lasts only as long as this session.
ICEBERG_SCRIPT = """
    import json
    import os
    import shlex

    from deltalake import DeltaTable
    from pyiceberg.table import StaticTable
    from pyspark.sql import SparkSession

    import cobought
    from cobought.cli.main import main
    from support import all_jobs

    spark = SparkSession.builder.getOrCreate()
    spark.sql("create database shop location 's3://shop/iceberg'")
    output_flags = "--output-database shop --output-format iceberg"
    for command in all_jobs.list_commands("s3://shop/in", "shop", output_flags):
        assert main(shlex.split(command)) == 0
    for location in ("s3://shop/delta", "shop"):
        all_jobs.check_result(cobought.read(spark, location))

    uris = spark.read.format("binaryFile").load("s3://shop/iceberg/rules/metadata").inputFiles()
    latest_metadata_uri = max(uri for uri in uris if uri.endswith(".metadata.json"))
    s3_properties = {
        "s3.endpoint": os.environ["AWS_ENDPOINT"],
        "s3.region": os.environ["AWS_REGION"],
        "s3.access-key-id": os.environ["AWS_ACCESS_KEY_ID"],
        "s3.secret-access-key": os.environ["AWS_SECRET_ACCESS_KEY"],
        "s3.resolve-region": "false",
    }
    iceberg_rules = StaticTable.from_metadata(latest_metadata_uri, s3_properties).scan().to_arrow()
    delta_rules = DeltaTable("s3://shop/delta/rules").to_pandas()
    print(json.dumps({"delta": len(delta_rules), "iceberg": len(iceberg_rules)}), flush=True)
"""


def upload_inputs(endpoint):
    file_system = pyarrow.fs.S3FileSystem(
        access_key=S3_CREDENTIAL,
        secret_key=S3_CREDENTIAL,
        region=S3_REGION,
        endpoint_override=endpoint,
        allow_bucket_creation=True,
    )
    file_system.create_dir("shop")
    with file_system.open_output_stream("shop/in/sales.parquet") as stream:
        stream.write(all_jobs.build_sales().to_parquet())
    with file_system.open_output_stream("shop/in/people.csv") as stream:
        stream.write(all_jobs.build_people().to_csv(index=False).encode())


@pytest.fixture
def s3_environment(tmp_path):
    """The environment variables for a MinIO server whose bucket `shop` has the jobs' inputs."""
    port = find_free_port()
    endpoint = f"http://127.0.0.1:{port}"
    command = f"{ROOT}/.servers/conda/bin/minio server --address 127.0.0.1:{port} data"
    minio_environment = {
        "MINIO_ROOT_USER": S3_CREDENTIAL,
        "MINIO_ROOT_PASSWORD": S3_CREDENTIAL,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    with start_process(command, tmp_path / "s3.log", **minio_environment):
        wait_for_port(port)
        upload_inputs(endpoint)
        yield {
            "AWS_ACCESS_KEY_ID": S3_CREDENTIAL,
            "AWS_SECRET_ACCESS_KEY": S3_CREDENTIAL,
            "AWS_REGION": S3_REGION,
            "AWS_ENDPOINT": endpoint,
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


@pytest.fixture
def client_environment(tmp_path, s3_environment):
    """The environment variables for a client of a Sail server that can access that bucket."""
    port = find_free_port()
    command = f"{sys.executable} -m pysail spark server --ip 127.0.0.1 --port {port}"
    with start_process(command, tmp_path / "sail.log", **s3_environment):
        wait_for_port(port)
        yield s3_environment | {"SPARK_REMOTE": f"sc://127.0.0.1:{port}"}


def test_sail_server_publishes_delta_and_iceberg_to_s3(tmp_path, client_environment):
    output_flags = "--output s3://shop/delta --output-format delta"
    commands = all_jobs.list_commands("s3://shop/in", "s3://shop/delta", output_flags)
    (mine_command,) = (command for command in commands if command.startswith("mine "))
    parquet_command = f"cobought {mine_command} --output-format parquet"
    assert (
        "--output-format"
        in run_process(parquet_command, tmp_path, status=2, **client_environment).stderr
    )

    for command in [mine_command, *commands]:  # mine runs twice, before the jobs that use its rules
        run_process(f"cobought {command}", tmp_path, **client_environment)
    rule_counts = run_python_script(
        ICEBERG_SCRIPT, tmp_path, PYTHONPATH=f"{ROOT}/tests", **client_environment
    )

    assert rule_counts == {"delta": all_jobs.RULE_COUNT, "iceberg": all_jobs.RULE_COUNT}
    assert not list(tmp_path.glob("spark-warehouse/*/*"))  # no scratch file is left


def test_sail_runtime_needs_no_java_and_leaves_no_temporary_files(spark, tmp_path):
    all_jobs.build_sales().to_parquet(tmp_path / "sales.parquet")
    (tmp_path / "scratch").mkdir()
    command = f"cobought mine --runtime sail --input sales.parquet {all_jobs.LONG_LAYOUT_FLAGS} --output out"
    environment = {"JAVA_HOME": str(tmp_path), "TMPDIR": str(tmp_path / "scratch")}

    run_process(command, tmp_path, **environment)
    assert cobought.read(spark, tmp_path / "out").rules.count() == all_jobs.RULE_COUNT
    stderr = run_process(f"{command} --engine mllib", tmp_path, status=2, **environment).stderr
    assert "needs Spark's JVM" in stderr

    assert sorted(os.listdir(tmp_path)) == ["out", "sales.parquet", "scratch"]
    assert os.listdir(tmp_path / "scratch") == []
