"""Read from and publish to a real HDFS NameNode and DataNode, which scripts/servers.sh installs."""

from contextlib import ExitStack

import pytest

import cobought
from cobought._execution.hadoop import HadoopFileSystem
from support import all_jobs
from support.file_system_faults import assert_replacement_is_atomic
from support.processes import ROOT, find_free_port, run_process, start_process, wait_for_log_text

pytestmark = pytest.mark.slow

STARTUP_TIMEOUT_SECONDS = 120
LOG4J_PROPERTIES = """\
log4j.rootLogger=INFO,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
"""


def write_hadoop_configuration(directory, uri):
    """Write `directory`/conf for a cluster that listens only on the loopback interface."""
    ephemeral_address = "127.0.0.1:0"
    settings = {
        "fs.defaultFS": uri,
        "hadoop.tmp.dir": directory / "data",
        "dfs.webhdfs.enabled": "false",
        "dfs.namenode.datanode.registration.ip-hostname-check": "false",
        "dfs.namenode.http-address": ephemeral_address,
        "dfs.datanode.hostname": "127.0.0.1",
        "dfs.datanode.address": ephemeral_address,
        "dfs.datanode.ipc.address": ephemeral_address,
        "dfs.datanode.http.address": ephemeral_address,
    }
    for name in ("hdfs", "datanode", "static"):
        (directory / "conf/webapps" / name).mkdir(parents=True)
    properties = "".join(
        f"<property><name>{name}</name><value>{value}</value></property>"
        for name, value in settings.items()
    )
    for name in ("core-site.xml", "hdfs-site.xml"):
        (directory / "conf" / name).write_text(f"<configuration>{properties}</configuration>")
    (directory / "conf/log4j.properties").write_text(LOG4J_PROPERTIES)


@pytest.fixture(scope="module")
def hdfs_uri(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hdfs")
    uri = f"hdfs://127.0.0.1:{find_free_port()}"
    write_hadoop_configuration(directory, uri)
    java_command = f"{ROOT}/.servers/conda/bin/java -cp conf:{ROOT}/.servers/hadoop/*"
    name_node_command = f"{java_command} org.apache.hadoop.hdfs.server.namenode.NameNode"
    data_node_command = f"{java_command} org.apache.hadoop.hdfs.server.datanode.DataNode"
    run_process(f"{name_node_command} -format -force", directory)
    with ExitStack() as servers:
        servers.enter_context(start_process(name_node_command, directory / "name.log"))
        servers.enter_context(start_process(data_node_command, directory / "data.log"))
        wait_for_log_text(
            directory / "data.log", "Successfully sent block report", STARTUP_TIMEOUT_SECONDS
        )
        yield uri


def test_jobs_publish_replace_retain_and_report_on_hdfs(cli, spark, hdfs_uri):
    file_system = HadoopFileSystem(spark, hdfs_uri)
    input_uri = f"{hdfs_uri}/in"
    output_uri = f"{hdfs_uri}/out"
    report_uri = f"{hdfs_uri}/reports/a.html"
    file_system.write(f"{input_uri}/sales.parquet", all_jobs.build_sales().to_parquet())
    file_system.write(
        f"{input_uri}/people.csv", all_jobs.build_people().to_csv(index=False).encode()
    )
    commands = all_jobs.list_commands(input_uri, output_uri, f"--output {output_uri}")
    (mine_command,) = (command for command in commands if command.startswith("mine "))

    for command in commands:
        cli(command)
    all_jobs.check_result(cobought.read(spark, output_uri))

    cli(f"{mine_command} --min-count 999 --report {report_uri}")
    assert cobought.read(spark, output_uri).rules.count() == 0

    cli(f"{mine_command} --run 2 --retain 1 --report {report_uri}")
    assert file_system.list_names(f"{output_uri}/rules") == ["run=2"]
    assert spark.read.parquet(f"{output_uri}/latest_runs").where("job = 'mine'").first().run == "2"
    assert file_system.list_names(f"{hdfs_uri}/reports") == ["a.html"]
    assert b"Bought together" in file_system.read(report_uri)

    assert "cannot reach" in cli(f"{mine_command} --report dbfs:/a.html", status=2).err


def test_commit_is_atomic_when_killed_at_any_file_operation(spark, hdfs_uri):
    assert_replacement_is_atomic(spark, f"{hdfs_uri}/killed")
