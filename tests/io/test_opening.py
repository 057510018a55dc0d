"""Opening directories of Parquet, JSON, ORC and text files, and of table formats."""

import json
import os
from datetime import datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

import cobought
from cobought.io import parquet
from cobought.io.file_options import FileOptions
from cobought.io.opening import open_files
from support.results import get_itemset_counts
from support.spark_settings import override_setting

LONG_FLAGS = "--basket-col b --item-col i --min-count 1 --output @out"
FIRST_LINES = {"b": [1, 1, 2], "i": ["tea", "milk", "tea"]}
SECOND_LINES = {"b": [3, 3], "i": ["tea", "milk"]}
EXPECTED_ITEMSETS = {("tea",): 3, ("milk",): 2, ("milk", "tea"): 2}


def write_file(path, columns=None, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if columns is None:
        Path(path).write_text(text)
    elif path.endswith(".json"):
        pd.DataFrame(columns).to_json(path, orient="records", lines=True)
    elif path.endswith(".csv"):
        pd.DataFrame(columns).to_csv(path, index=False)
    else:
        (pyarrow.orc if path.endswith(".orc") else pq).write_table(pa.table(columns), path)


def read_itemset_counts():
    return get_itemset_counts(pq.read_table("out/itemsets"))


def run_failing_mine(cli, flags):
    message = cli(f"mine {flags}", status=2).err.splitlines()[-1]
    assert not os.path.exists("out")
    return message


@pytest.mark.jvm
@pytest.mark.parametrize(
    ("metadata_file", "path", "expected_phrases"),
    [
        ("_delta_log/0.json", "t", ["Delta", "--packages io.delta"]),
        ("_delta_log/0.json", "t/data/*.parquet", ["Delta table at", "deleted rows"]),
        ("metadata/v1.metadata.json", "t", ["Iceberg", "--packages"]),
        ("metadata/v1.metadata.json", "t/data", ["Iceberg table at"]),
        (".hoodie/hoodie.properties", "t", ["Hudi", "--packages"]),
        (".hoodie/hoodie.properties", "t/data/a.parquet", ["Hudi table at"]),
    ],
)
def test_open_files_never_reads_data_files_of_table_format(
    cli, metadata_file, path, expected_phrases
):
    write_file("t/data/a.parquet", FIRST_LINES)
    write_file(f"t/{metadata_file}", text="{}")
    message = run_failing_mine(cli, f"--input '@{path}' {LONG_FLAGS}")
    assert all(phrase in message for phrase in expected_phrases)


@pytest.mark.sail
@pytest.mark.parametrize("table_format", ["delta", "iceberg"])
def test_open_files_reads_current_snapshot_of_table_format(cli, spark, tmp_path, table_format):
    for rows in (FIRST_LINES, SECOND_LINES):
        spark.createDataFrame(pd.DataFrame(rows)).write.format(table_format).mode("overwrite").save(
            f"{tmp_path}/t"
        )
    cli(f"mine --input @t {LONG_FLAGS}")
    assert read_itemset_counts() == dict.fromkeys(EXPECTED_ITEMSETS, 1)


@pytest.mark.parametrize(
    "extension", ["parquet", "csv", "json", pytest.param("orc", marks=pytest.mark.jvm)]
)
@pytest.mark.parametrize(("name", "flags"), [("i", ""), ("s", "--where 's > 0'")])
def test_check_files_names_file_that_lacks_used_column(cli, extension, name, flags):
    write_file(f"in/a.{extension}", FIRST_LINES | {"s": [1] * 3})
    write_file(
        f"in/b.{extension}",
        {
            "new" if key == name else key: cells
            for key, cells in (SECOND_LINES | {"s": [1] * 2}).items()
        },
    )
    message = run_failing_mine(cli, f"--input @in {LONG_FLAGS} {flags}")
    assert f"b.{extension}" in message
    assert f'"{name}"' in message or f"columns {name}," in message


def test_check_files_ignores_unused_columns_and_pruned_partitions(cli):
    write_file("in/day=2/a.parquet", FIRST_LINES | {"note": [1] * 3, "old": [1] * 3})
    write_file("in/day=10/b.parquet", SECOND_LINES | {"note": ["x"] * 2})
    write_file("in/day=1/c.parquet", {"b": [9], "sku": ["jam"]})
    cli(f"mine --input @in {LONG_FLAGS} --where 'day > 1'")
    assert read_itemset_counts() == EXPECTED_ITEMSETS
    assert "c.parquet lacks" in cli(f"mine --input @in {LONG_FLAGS}", status=2).err


@pytest.mark.core
@pytest.mark.parametrize("step", [1, -1])
def test_open_parquet_merges_integer_widths_and_timestamp_units(cli, step):
    column_types = [(pa.int32(), "ns"), (pa.int64(), "us")][::step]
    for day, (rows, (integer_type, unit)) in enumerate(
        zip((FIRST_LINES, SECOND_LINES), column_types, strict=True)
    ):
        times = pa.array([datetime(2027, 1, 2)] * len(rows["b"]), pa.timestamp(unit))
        write_file(
            f"in/day={day}/a.parquet", rows | {"b": pa.array(rows["b"], integer_type), "t": times}
        )
    cli(f"mine --input @in {LONG_FLAGS} --where \"t >= '2027-01-01' and day < 5\"")
    assert read_itemset_counts() == EXPECTED_ITEMSETS


@pytest.mark.parametrize("extension", ["parquet", "csv", "json"])
def test_open_files_names_empty_file(cli, extension):
    write_file(f"in/day=1/a.{extension}", FIRST_LINES)
    write_file(f"in/day=2/late.{extension}")
    assert f"late.{extension}" in run_failing_mine(cli, f"--input @in {LONG_FLAGS}")


@pytest.mark.jvm
def test_open_parquet_checks_files_on_remote_file_system(cli, spark, tmp_path, monkeypatch):
    write_file("in/a.parquet", FIRST_LINES)
    write_file("in/b.parquet", {"b": range(4000), "sku": list(map(str, range(4000)))})
    monkeypatch.setattr(parquet, "MAX_FOOTER_BYTES", 5000)  # only b.parquet is larger
    with override_setting(spark, "fs.viewfs.mounttable.remote.link./data", tmp_path.as_uri()):
        assert "b.parquet lacks" in run_failing_mine(
            cli, f"--input viewfs://remote/data/in {LONG_FLAGS}"
        )
        write_file("in/c.parquet")
        assert "c.parquet holds no rows" in run_failing_mine(
            cli, f"--input viewfs://remote/data/in {LONG_FLAGS}"
        )


def test_open_files_suggests_pattern_that_excludes_other_formats(cli):
    for name in ("a.csv", "b.csv.bak", "c.csv.tmp", "README.md"):
        write_file(f"in/{name}", text="tea,milk\n")
    flags = "--layout ragged --min-count 1 --output @out"
    message = run_failing_mine(cli, f"--input @in {flags}")
    assert "README.md, b.csv.bak, c.csv.tmp" in message
    cli(f"mine --input {message.rpartition('such as ')[2].rstrip('.')} {flags}")
    assert read_itemset_counts() == dict.fromkeys(EXPECTED_ITEMSETS, 1)


@pytest.mark.parametrize(
    "flags", ["--output @in/out", "--output @out --report @in/r.html", "--output @in"]
)
def test_mine_rejects_output_inside_input(cli, flags):
    write_file("in/a.parquet", FIRST_LINES)
    assert "is inside --input" in run_failing_mine(
        cli, f"--input @in --basket-col b --item-col i {flags}"
    )
    assert os.listdir("in") == ["a.parquet"]


def test_prune_partitions_compares_number_with_alphanumeric_values(cli):
    command = f"mine --input @in {LONG_FLAGS} --segment-by store --where 'store != 9'"
    for store, key in (("1", "a"), ("W1", "b")):
        write_file(f"in/store={store}/a.parquet", FIRST_LINES)
        cli(f"{command} --run {key}")
    rules = pq.read_table("out/rules").to_pandas()
    assert set(zip(rules.run, rules.store, strict=True)) == {("a", "1"), ("b", "1"), ("b", "W1")}


@pytest.mark.jvm
def test_open_json_keeps_long_ids_exact_next_to_float(cli):
    ids = ["1.0", "9007199254740993", "9007199254740992"]
    write_file(
        "in.json",
        text="".join(f'{{"b": {basket_id}, "i": {json.dumps(basket_id)}}}\n' for basket_id in ids),
    )
    assert "Read 3 baskets" in cli(f"mine --input @in.json {LONG_FLAGS}").out


def test_open_parquet_coalesces_small_files_without_splitting_baskets(cli, spark, tmp_path):
    (tmp_path / "sales").mkdir()
    for index in range(70):  # each basket has a line in two files
        lines = pd.DataFrame({"receipt": [index, (index + 1) % 70], "item": ["tea", "jam"]})
        lines.to_parquet(tmp_path / f"sales/{index}.parquet")
    source = open_files(spark, str(tmp_path / "sales"), FileOptions())
    assert source.frame.select(F.spark_partition_id()).distinct().count() <= 2 * os.cpu_count()
    cli("mine --input @sales --basket-col receipt --item-col item --output @out")
    itemsets = cobought.read(spark, tmp_path / "out").itemsets.collect()
    assert [row["count"] for row in itemsets] == [70] * 3
