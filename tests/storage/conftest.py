"""Fixtures that the storage tests share."""

import pandas as pd
import pytest


@pytest.fixture(params=["parquet", pytest.param("delta", marks=pytest.mark.sail)])
def output_format(request):
    """Each format that can be published to a directory."""
    return request.param


@pytest.fixture
def write_baskets(tmp_path):
    """A function that writes a Parquet file of equal baskets under the test's directory."""

    def write_file(file_name, basket_count):
        baskets = pd.DataFrame({"id": range(basket_count), "items": [["a", "b"]] * basket_count})
        baskets.to_parquet(tmp_path / file_name)

    return write_file


@pytest.fixture
def read_latest_runs(spark):
    """A function that returns the table `latest_runs` of an output directory, as keys by job."""

    def read_table(directory, table_format="parquet"):
        frame = spark.read.format(table_format).load(f"{directory}/latest_runs")
        return {row.job: row.run for row in frame.collect()}

    return read_table
