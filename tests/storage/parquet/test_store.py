"""What other programs read from a directory of Parquet tables."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cobought
from cobought._execution.paths import to_reader_path
from support.baskets import parse_baskets
from support.results import get_rule_counts

pytestmark = pytest.mark.core


def test_parquet_readers_see_only_current_version_of_each_run(cli, spark, tmp_path):
    pq.write_table(pa.table({"items": parse_baskets("ab*6, c"), "store": [1] * 7}), "in.parquet")
    output_directory = tmp_path / "out [a]"  # Spark would read the brackets as a glob
    command = f"mine --input @in.parquet --output '{output_directory}'"
    cli(f"{command} --run a")
    cli(f"{command} --run b")
    cli(f"{command} --run b --measures lift")
    cli(f"{command} --run c")
    cli(f"{command} --run c --min-count 99")

    query = "select run, count(*) from read_parquet('out ?a?/rules/*/*.parquet') group by run order by run"
    assert duckdb.sql(query).fetchall() == [("a", 2), ("b", 2)]
    assert spark.read.parquet(to_reader_path(spark, f"{output_directory}/rules")).count() == 4
    assert len(pq.read_table(output_directory / "rules")) == 4
    runs = pq.read_table(output_directory / "runs").sort_by("n_rules").to_pylist()
    assert [(run["job"], run["n_baskets"], run["n_rules"]) for run in runs] == [
        ("mine", 7, 0),
        ("mine", 7, 2),
        ("mine", 7, 2),
    ]
    assert cobought.read(spark, output_directory).rules.count() == 0
    first_rules = cobought.read(spark, output_directory, run="a").rules
    assert get_rule_counts(first_rules)[("a",), ("b",)] == (7, 6, 6, 6)

    # A run that those readers could not combine with the others is rejected before it is computed.
    stderr = cli(f"{command} --segment-by store", status=2).err
    assert "other segment columns" in stderr
    assert "score and write" not in stderr
