from pathlib import Path

import pytest

from cobought.cli.arguments import parse_arguments
from cobought.cli.spark_settings import build_direct_settings


def parse_command_with_settings(*values):
    flags = [f"--spark-conf={value}" for value in values]
    return parse_arguments(["mine", "--input=a", "--output=b", *flags])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["spark.jars=a.jar,b.jar"], {"spark.jars": "a.jar,b.jar"}),
        (["spark.x=-Xlog:gc:file=a,filecount=5"], {"spark.x": "-Xlog:gc:file=a,filecount=5"}),
        (["spark.a=1, spark.b=2"], {"spark.a": "1", "spark.b": "2"}),
        (["a=1,b=2"], {"a": "1", "b": "2"}),
        (["spark.a=x,y", "spark.b=z"], {"spark.a": "x,y", "spark.b": "z"}),
        (['"spark.a=x,spark.y=1",spark.b=2'], {"spark.a": "x,spark.y=1", "spark.b": "2"}),
        (['spark.a=-Dx="1,2"'], {"spark.a": '-Dx="1,2"'}),
    ],
)
def test_spark_conf_splits_only_before_setting_name(values, expected):
    assert parse_command_with_settings(*values).spark_conf == expected


def test_direct_settings_are_private_in_local_mode():
    settings = build_direct_settings(parse_command_with_settings(), Path("scratch"))
    assert settings["spark.driver.host"] == settings["spark.driver.bindAddress"] == "127.0.0.1"
    assert settings["spark.authenticate"] == "true"


def test_direct_settings_let_cluster_reach_driver():
    settings = build_direct_settings(
        parse_command_with_settings("spark.master=spark://master:7077"), Path("scratch")
    )
    assert not settings.keys() & {
        "spark.driver.host",
        "spark.driver.bindAddress",
        "spark.authenticate",
    }


def test_local_properties_bind_loopback_and_authenticate():
    lines = (Path(__file__).parents[2] / "conf/local.properties").read_text().splitlines()
    settings = dict(line.split(maxsplit=1) for line in lines if line.startswith("spark."))
    assert settings["spark.driver.host"] == settings["spark.driver.bindAddress"] == "127.0.0.1"
    assert settings["spark.authenticate"] == "true"
