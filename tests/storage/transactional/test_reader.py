"""Queries on the tables of a run that is replaced after it was read."""

import pandas as pd
import pytest

import cobought
from cobought._execution.errors import translate_errors
from cobought.exceptions import RunReplacedError
from support.baskets import parse_baskets


@pytest.mark.parametrize(
    "table_format",
    [pytest.param("parquet", marks=pytest.mark.jvm), pytest.param("delta", marks=pytest.mark.sail)],
)
@pytest.mark.core
def test_query_raises_after_run_is_replaced(spark, tmp_path, table_format):
    database = tmp_path.name.lower()
    baskets = pd.DataFrame({"items": parse_baskets("ab*6"), "the store": "x"})

    def publish_rules(**options):
        result = cobought.mine(baskets, segment_by="the store", **options)
        cobought.publish(
            result, tmp_path, output_format=table_format, output_database=database, run="k"
        )

    publish_rules()
    rules = cobought.read(spark, database).rules
    assert rules.where("n_both = 6").count() == 2
    publish_rules(min_count=7)
    with pytest.raises(RunReplacedError), translate_errors():
        rules.where("n_both = 6").count()


@pytest.mark.sail
def test_stored_run_can_be_published_under_same_key(spark, tmp_path):
    options = {"output_format": "delta", "run": "k"}
    cobought.publish(cobought.mine(parse_baskets("ab*6")), tmp_path, **options)
    cobought.publish(cobought.read(spark, tmp_path), tmp_path, **options)
    assert cobought.read(spark, tmp_path).rules.count() == 2
