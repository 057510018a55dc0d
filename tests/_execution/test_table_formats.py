"""Setup instructions for a table format that the session lacks."""

from types import SimpleNamespace

import pytest

from cobought._execution.table_formats import explain_missing_format
from cobought.exceptions import CoboughtError

NOT_FOUND_MESSAGE = "[DATA_SOURCE_NOT_FOUND] Failed to find the data source: x."
DELTA_SETTINGS = [
    "spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog",
]


def get_explanation(table_format, spark_version="4.1.3", spark_message=NOT_FOUND_MESSAGE):
    mock_spark = SimpleNamespace(version=spark_version)
    with (
        pytest.raises(CoboughtError, match=r"^sales is a table, but this Spark") as raised,
        explain_missing_format(mock_spark, table_format, "sales is a table, but"),
    ):
        raise RuntimeError(spark_message)
    return str(raised.value)


@pytest.mark.parametrize(
    ("table_format", "spark_version", "expected_package"),
    [
        ("delta", "3.5.10", "io.delta:delta-spark_2.12"),
        ("delta", "4.0.1", "io.delta:delta-spark_4.0_2.13"),
        ("delta", "4.3.0", "io.delta:delta-spark_4.3_2.13"),
        ("iceberg", "3.5.2-amzn-1", "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12"),
        ("iceberg", "4.0.1", "org.apache.iceberg:iceberg-spark-runtime-4.0_2.13"),
        ("hudi", "3.5.10", "org.apache.hudi:hudi-spark3.5-bundle_2.12"),
        ("hudi", "4.0.1", "org.apache.hudi:hudi-spark4.0-bundle_2.13"),
    ],
)
def test_explain_missing_format_names_package_for_spark_version(
    table_format, spark_version, expected_package
):
    assert f"--packages {expected_package}:VERSION" in get_explanation(table_format, spark_version)


@pytest.mark.parametrize("setting", DELTA_SETTINGS)
def test_explain_missing_format_names_delta_settings_with_package(setting):
    assert f"--conf {setting}" in get_explanation("delta")


def test_explain_missing_format_recommends_iceberg_catalog_without_metastore():
    message = get_explanation("iceberg")
    assert "spark.sql.catalog.local.type=hadoop" in message
    assert "spark.sql.catalog.local.warehouse=" in message


@pytest.mark.parametrize(
    "spark_message",
    [
        "[DELTA_CONFIGURE_SPARK_SESSION_WITH_EXTENSION_AND_CATALOG] ...",
        "... configured with the\nDeltaSparkSessionExtension and the DeltaCatalog. ...",
    ],
)
def test_explain_missing_format_names_only_settings_for_unconfigured_delta(spark_message):
    message = get_explanation("delta", spark_message=spark_message)
    assert all(f"--conf {setting}" in message for setting in DELTA_SETTINGS)
    assert "--packages" not in message


def test_explain_missing_format_propagates_other_errors():
    error = RuntimeError("[PATH_NOT_FOUND] Path does not exist: sales.")
    with pytest.raises(RuntimeError) as raised, explain_missing_format(None, "delta", "prefix"):
        raise error
    assert raised.value is error
