import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from cobought._redaction import redact_uris
from cobought.cli.main import main
from cobought.cli.options import COMMANDS, JobCommand
from cobought.storage.metadata import RunMetadata
from cobought.storage.settings import select_stored_settings


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s3a://KEY:SECRET@shop/sales", "s3a://***@shop/sales"),
        ("s3a://KEY:SEC/RE+T@shop/sales", "s3a://***@shop/sales"),
        ("s3a://KEY:7/SECRET@shop/sales", "s3a://***@shop/sales"),
        ("s3://KEY:/SECRET@shop/sales", "s3://***@shop/sales"),
        ("https://host/a.csv?SECRET", "https://host/a.csv?***"),
        ("ftp://user:SEC@RET@host/a", "ftp://***@host/a"),
        ("https://TOKEN@host/a.csv", "https://***@host/a.csv"),
        ("no files at wasbs://c@account/a?sv=1&sig=SECRET", "no files at wasbs://c@account/a?***"),
        ("sc://host:443/;token=SECRET", "sc://host:443/;***"),
    ],
)
def test_redact_uris_removes_credentials(text, expected):
    assert redact_uris(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "abfss://container@account.dfs.core.windows.net/sales",
        "hdfs://namenode:8020/user/a@b/sales",
        "s3a://shop/part-?/day=2027-01-0?/*.csv",
        "file:///data/a@b",
    ],
)
def test_redact_uris_keeps_locations(text):
    assert redact_uris(text) == text


def test_every_option_but_spark_conf_is_stored():
    commands = [command for command in COMMANDS.values() if issubclass(command, JobCommand)]
    assert commands
    for command in commands:
        options = dict.fromkeys(command.model_fields)
        stored = select_stored_settings(command.spec.name, options)
        assert options.keys() - stored.keys() == {"spark_conf"}


def test_run_metadata_contains_no_credential():
    uri = "s3a://KEY:SECRET@shop/sales"
    settings = {"input": uri, "rules": uri, "spark_conf": {"a": "SECRET"}, "alpha": 0.01}
    metadata = RunMetadata("mine", settings=settings, input=uri, remarks=[f"{uri} has a title."])
    assert "SECRET" not in str(metadata)
    assert metadata.settings["alpha"] == 0.01


def test_spark_setting_reaches_no_table_report_or_log(cli):
    pd.DataFrame({"items": [["https://shop.test/p?id=1", "b"]] * 9}).to_parquet("in.parquet")
    flags = "--spark-conf spark.hadoop.fs.s3a.secret.key=EXAMPLESECRET --report @report.html"
    outcome = cli(f"mine --input @in.parquet --output @out --min-count 2 {flags}")
    assert "https://shop.test/p?id=1" in outcome.out  # items are data, and are not redacted
    (runs_row,) = pq.read_table("out/runs").to_pylist()
    assert json.loads(runs_row["settings"])["min_count"] == 2
    assert "EXAMPLESECRET" not in f"{runs_row}{outcome}{Path('report.html').read_text('utf-8')}"


@pytest.mark.parametrize(
    "flags",
    [
        "--spark-conf EXAMPLESECRET",
        "--spark-conf a.secret=EXAMPLESECRET --spark-conf b",
        "--conf=a.secret=EXAMPLESECRET",
        "--min-count s3a://KEY:EXAMPLESECRET@shop",
    ],
)
def test_flag_error_does_not_echo_secret(flags, capsys):
    assert main(f"mine --input a --output b {flags}".split()) == 2
    assert "EXAMPLESECRET" not in capsys.readouterr().err


def test_traceback_does_not_echo_secret(capsys, monkeypatch):
    def raise_error(command):
        raise RuntimeError(f"rejected {command.spark_conf}")

    monkeypatch.setattr("cobought.cli.running.run_command", raise_error)
    assert main(["mine", "--input=a", "--output=b", "--spark-conf=a.password=EXAMPLESECRET"]) == 1
    assert "rejected {'a.password': '***'}" in capsys.readouterr().err
