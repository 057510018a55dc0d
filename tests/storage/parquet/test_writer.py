"""The Parquet files that publishing writes."""

from datetime import date

import pandas as pd
import pyarrow.parquet as pq
import pytest

import cobought

pytestmark = pytest.mark.core


@pytest.fixture
def baskets():
    items = [["tea", "milk", "café"], ["café", "jam"]] * 200
    return pd.DataFrame({"items": items, "the.store": ["x", "y", None, "x"] * 100})


@pytest.mark.jvm
def test_publish_writes_every_partition_with_spark_writer(spark, baskets, tmp_path):
    dated_baskets = baskets.assign(day=date(2027, 1, 2))
    cobought.publish(cobought.mine(dated_baskets, segment_by=["the.store", "day"]), tmp_path)
    paths = list(tmp_path.rglob("run=*/*.parquet"))
    table_names = {path.relative_to(tmp_path).parts[0] for path in paths}
    assert table_names == {"itemsets", "rules", "runs"}
    assert all(pq.read_metadata(path).created_by.startswith("parquet-mr ") for path in paths)


def test_publish_writes_schema_of_empty_table(spark, baskets, tmp_path):
    result = cobought.mine(baskets, min_count=len(baskets) + 1)
    published = cobought.publish(result, tmp_path, run="k")
    assert published.record.n_itemsets == 0
    assert published.record.n_rules == 0
    assert published.rules.collect() == []
    assert pq.read_table(tmp_path / "rules").column_names == [*result.rules.columns, "run"]
