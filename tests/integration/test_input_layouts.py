"""Input formats, layouts and invalid input, from the command or the API to the result."""

import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

import cobought
from cobought._messages import Interface
from cobought.cli.arguments import parse_arguments
from support import reference_implementation as reference
from support.baskets import parse_baskets
from support.results import get_rule_counts
from support.spark_settings import override_setting

BASKETS = parse_baskets("abc*3, ab*2, bc, d")
EXPECTED_RULES = reference.generate_rules(BASKETS, reference.find_itemsets(BASKETS, 2), 0.1)
LISTS = pa.table({"id": range(len(BASKETS)), "items": BASKETS})
LINES = pd.DataFrame(
    [(index // 2, index % 2, item) for index, basket in enumerate(BASKETS) for item in basket],
    columns=["member", "day", "sku"],
).sample(frac=1, random_state=0)
LONG_FLAGS = "--basket-col member,day --item-col sku"
# 900 baskets of two items, and 5 of forty.
LONG_TAIL_BASKETS = [[f"a{index % 9}", "b"] for index in range(900)] + [
    [str(index) for index in range(40)]
] * 5


def format_baskets(separator):
    return "".join(separator.join(basket) + "\n" for basket in BASKETS)


def make_file_writer(text):
    return lambda path: path.write_bytes(text if isinstance(text, bytes) else text.encode())


def get_marks(file_name):
    if "long" in file_name:
        return [pytest.mark.core]
    return [pytest.mark.jvm] if "orc" in file_name else []


def read_output(table, directory="out"):
    return pq.read_table(f"{directory}/{table}")


ONE_HOT = pd.DataFrame([{item: item in basket for item in "abcd"} for basket in BASKETS])
WRITER_AND_FLAGS_BY_FILE_NAME = {
    "list.parquet": (lambda path: pq.write_table(LISTS, path), ""),
    "long.parquet": (LINES.to_parquet, LONG_FLAGS),
    "list.orc": (lambda path: pyarrow.orc.write_table(LISTS, path), "--items-col items"),
    "list.jsonl": (make_file_writer("\n".join(map(json.dumps, LISTS.to_pylist()))), ""),
    "baskets.dat.gz": (make_file_writer(gzip.compress((format_baskets(" ") + "\n").encode())), ""),
    "long [1] é.CSV": (
        lambda path: LINES.rename(columns=str.upper).to_csv(path, sep=";"),
        LONG_FLAGS,
    ),
    "list.csv": (
        make_file_writer("items\n" + format_baskets("; ")),
        "--items-col items --item-separator ';'",
    ),
    "exported-lists.csv": (
        pd.DataFrame({"items": BASKETS}).to_csv,
        "--items-col items --item-separator ,",
    ),
    "ragged.csv": (
        lambda path: pd.DataFrame(BASKETS).to_csv(path, header=False),
        "--layout ragged --ignore-cols 1",
    ),
    "ragged.parquet": (pd.DataFrame(BASKETS).rename(columns=str).to_parquet, "--layout ragged"),
    "wide.tsv": (lambda path: ONE_HOT.to_csv(path, sep="\t"), "--layout wide"),
}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=get_marks(name)) for name in WRITER_AND_FLAGS_BY_FILE_NAME],
)
@pytest.mark.exhaustive
def test_mine_gives_same_rules_for_each_format_and_layout(cli, tmp_path, name):
    write_file, flags = WRITER_AND_FLAGS_BY_FILE_NAME[name]
    write_file(tmp_path / name)
    outcome = cli(f"mine --input '@{name}' {flags} --min-count 2 --output @out")
    assert get_rule_counts(read_output("rules")) == EXPECTED_RULES
    assert "Read 7 baskets and 4 distinct items" in outcome.out
    assert "mine itemsets: done in" in outcome.err


@pytest.mark.core
def test_mine_prunes_partitions_and_keeps_their_values_as_strings(cli, spark, tmp_path):
    for directory in (
        "day=2027-01-02/store=007",
        "day=2027-01-02/store=7",
        "day=2027-01-03/store=7",
    ):
        (tmp_path / "in" / directory).mkdir(parents=True)
        pq.write_table(LISTS, tmp_path / "in" / directory / "part.parquet")
    (tmp_path / "in/day=2027-01-03/store=7/part.parquet").write_bytes(b"never read")
    cli("mine --input @in --where \"day < '2027-01-03'\" --segment-by store,day --output @out")
    rules = cobought.read(spark, tmp_path / "out").rules
    assert {(row.store, str(row.day), row.n) for row in rules.collect()} == {
        ("007", "2027-01-02", 7),
        ("7", "2027-01-02", 7),
    }


def test_mine_filters_and_cleans_text_and_counts_dropped_rows(cli):
    Path("sales.csv").write_text(
        "Bon;Artikel;Menge;Tag\n01;0012;1,5;31.01.2027\n01;Tee;10;31.01.2027\n01;Tee;1;31.01.2027\n01;Tüte;1;31.01.2027\n"
        "1;0012;2;01.02.2027\n1;TEE;2;01.02.2027\n;Tee;1;01.02.2027\n2;Tee;-1;01.02.2027\n3;Tee;1;02.01.2027\n1;;1;01.02.2027\n"
    )
    Path("names.csv").write_text("artikel,name\n0012,<b>Honig</b>\n TEE ,[red]Grün\x1b[0m\n")
    command = "mine --input @sales.csv --basket-col bon --item-col artikel --min-count 1 --exclude-items Tüte --where \"menge > 0 and tag >= '2027-01-15'\" --output @out --run a"
    assert "differ only in letter case: TEE/Tee" in cli(command).out
    summary = cli(f"{command} --fold-case --item-table @names.csv").out
    assert get_rule_counts(read_output("rules"))[("0012",), ("tee",)] == (2, 2, 2, 2)
    assert "<b>Honig</b>" in summary
    assert "[red]Grün\\x1b[0m" in summary
    dropped = dict(read_output("runs")["dropped"][0].as_py())
    assert dropped == {
        "--where": 2,
        "null basket id": 1,
        "null item": 1,
        "excluded item": 1,
        "repeated item": 1,
    }


def test_mine_keeps_item_names_that_resemble_nulls_numbers_or_markup(cli):
    names = ["NA", "null", "#1", "0012", "=1+1", "<b>x</b>", "a,b"]
    pd.DataFrame(
        [(index, name) for index, item in enumerate(names) for name in (item, "z")],
        columns=["id", "item"],
    ).to_csv("in.csv", index=False)
    summary = cli(
        "mine --input @in.csv --basket-col id --item-col item --min-count 1 --output @out"
    ).out
    rules = get_rule_counts(read_output("rules"))
    assert {antecedent[0] for antecedent, consequent in rules if consequent == ("z",)} == set(names)
    assert all(f"\n{name} " in summary for name in names)


def test_mine_reads_files_with_different_column_orders(cli):
    os.mkdir("in")
    LINES[:5].to_csv("in/1.csv", index=False)
    LINES[5:][["sku", "day", "member"]].to_csv("in/2.csv", index=False, sep=";", encoding="utf-16")
    cli(f"mine --input '@in/*.csv' {LONG_FLAGS} --min-count 2 --output @out")
    assert get_rule_counts(read_output("rules")) == EXPECTED_RULES


def test_flag_overrides_config_file(cli, tmp_path):
    pq.write_table(LISTS, "in.parquet")
    Path("job.toml").write_text(
        f'input = "{tmp_path}/in.parquet"\nmin-count = 7\nmeasures = ["lift"]\nrun = 2027-01-31\n'
    )
    cli("mine --config @job.toml --min-count 2 --output @out")
    assert get_rule_counts(read_output("rules/run=2027-01-31")) == EXPECTED_RULES
    assert read_output("rules")["cosine"].null_count == len(EXPECTED_RULES)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--input @absent", "no files at"),
        ("--input @long.parquet", "cannot tell where the items are in"),
        ("--input @long.parquet --basket-col member --item-col item", "(it has member, day, sku"),
        ("--input @long.parquet --items-col day", 'column "day" is bigint'),
        ("--input @long.parquet --items-col sku", "--item-separator"),
        ("--input @list.parquet --basket-col id --item-col items", "use --items-col"),
        ("--input @broken.parquet", "broken.parquet"),
        ("--input @mixed", "2.parquet"),
        ("--input @broken.jsonl", "JSON"),
        ("--input @empty.csv --layout wide", "holds no rows"),
        ("--input @list.parquet --where 'id >'", "bad SQL in --where"),
        ("--input @list.parquet --where 'idd > 1'", "idd"),
        ("--input @list.parquet --where 'id < 0'", "no baskets"),
        ("--input @long.parquet --basket-col day --item-col sku --where 'sku > 0'", "--where"),
        ("--input @dates.csv --layout wide --where \"day > '2027-01-01'\"", "--date-order"),
        ("--input @dates.csv --layout wide", "--decimal-mark"),
        ("--input @list.parquet --keep 'lifts > 1'", "bad SQL in --keep"),
        ("--input @list.parquet --keep 'size(antecedent)'", "bad SQL in --keep"),
        ("--input @list.parquet --keep significant --measures lift", "--measures left out"),
        ("--input @list.parquet --segment-by items", "conflicts with a column"),
        ("--input @list.parquet --min-count 1 --max-itemsets 2", "--max-itemsets"),
        ("--input @list.parquet --min-support 1.5", "--min-support must be"),
        ("--input @list.parquet --mine-by lift=2", "must be one of all_confidence"),
        ("--input @list.parquet --measures cosin", 'Did you mean "cosine"'),
        ("--input @list.parquet --run ../x", "--run must start with"),
        ("--input @list.parquet --min-suport 1", 'Did you mean "--min-support"'),
        ("--input @list.parquet --config @bad.toml", 'unknown option "min_suport"'),
        ("--input '@{a'", "cannot use the path"),
        pytest.param(
            "--input @list.parquet --where \"id rlike '('\"", "--where", marks=pytest.mark.jvm
        ),
        ("--input-table absent", 'no table "absent"'),
    ],
)
def test_mine_reports_invalid_input_and_writes_nothing(cli, flags, message):
    pq.write_table(LISTS, "list.parquet")
    LINES.to_parquet("long.parquet", index=False)
    os.mkdir("mixed")
    pq.write_table(LISTS, "mixed/1.parquet")
    texts = {
        "broken.parquet": "x" * 99,
        "mixed/2.parquet": "x" * 99,
        "broken.jsonl": '{"items": ["a"]}\n{"it',
        "empty.csv": "",
        "bad.toml": "min_suport = 1",
        "dates.csv": "day;price\n01/02/2027;1.234\n",
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    outcome = cli(f"mine {flags} --output @out", status=2)
    assert outcome.err.splitlines()[-1].startswith("cobought: ")
    assert message in outcome.err.splitlines()[-1]
    assert not outcome.out
    assert not os.path.exists("out")


def test_parse_arguments_merges_repeated_spark_conf():
    flags = "mine --input a --output b --spark-conf x=1,y=2 --spark-conf y=3 --spark-conf z=4"
    assert parse_arguments(flags.split()).spark_conf == {"x": "1", "y": "3", "z": "4"}


def test_main_rejects_invalid_flag_without_importing_spark_or_numba():
    code = "import sys; from cobought.cli.main import main; print(main(['mine', '--top-k', '0']), {'pyspark', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "2 set()\n"


@pytest.mark.jvm
def test_mine_reads_subdirectories_and_globbed_partitions(cli):
    for directory, part in (
        ("plain", LISTS[:3]),
        ("plain/feb", LISTS[3:]),
        ("parts/s=1", LISTS),
        ("parts/s=2", LISTS),
    ):
        os.makedirs(directory)
        pq.write_table(part, f"{directory}/a.parquet")
    cli("mine --input @plain --min-count 2 --output @out --run a")
    cli("mine --input '@parts/s=*' --where 's = 2' --min-count 2 --output @out --run b")
    assert (
        get_rule_counts(read_output("rules/run=a"))
        == get_rule_counts(read_output("rules/run=b"))
        == EXPECTED_RULES
    )
    os.rename("plain/feb", "parts/old")
    assert "mixes partition directories" in cli("mine --input @parts --output @out", status=2).err


@pytest.mark.core
def test_mine_filters_and_segments_by_nanosecond_timestamps(cli):
    timestamps = pd.to_datetime(["2027-01-01 10:00"] * len(LINES))
    earlier_lines = LINES.assign(sku="z", at=timestamps - pd.Timedelta(days=1))
    all_lines = pd.concat([LINES.assign(at=timestamps), earlier_lines])
    all_lines.assign(utc=all_lines["at"].dt.tz_localize("UTC")).to_parquet("in.parquet")
    cli(
        f"mine --input @in.parquet {LONG_FLAGS} --where \"at >= '2027-01-01'\" --segment-by utc --min-count 2 --output @out"
    )
    assert get_rule_counts(read_output("rules")) == EXPECTED_RULES
    assert str(read_output("rules")["utc"][0]).startswith("2027-01-01 10:00")


def test_mine_compares_codes_as_strings_and_strips_list_brackets(cli):
    Path("in.csv").write_text('store,items\n1,"{a,b}"\n2,"[a, b]"\n')
    cli(
        "mine --input @in.csv --items-col items --item-separator , --where \"store != 'WEB'\" --min-count 2 --output @out"
    )
    assert get_rule_counts(read_output("rules"))[("a",), ("b",)] == (2, 2, 2, 2)


def test_mine_rejects_wide_file_with_extra_columns(cli):
    os.mkdir("in")
    ONE_HOT[["a", "b"]].to_csv("in/1.csv")
    ONE_HOT.to_csv("in/2.csv")
    assert (
        "has the columns c, d" in cli("mine --input @in --layout wide --output @out", status=2).err
    )


@pytest.mark.core
@pytest.mark.jvm
def test_mine_reads_text_and_writes_tables_on_remote_file_system(cli, spark, tmp_path):
    Path("a%41 b.dat").write_text(format_baskets(" "))
    cli("mine --input '@a%41 b.dat' --min-count 2 --min-confidence 0.1 --output @local")
    with override_setting(spark, "fs.viewfs.mounttable.mock.link./data", tmp_path.as_uri()):
        remote_root = "viewfs://mock/data"
        cli(
            f"mine --input '{remote_root}/a%41 b.dat' --min-count 2 --min-confidence 0.1 --output {remote_root}/out"
        )
    for directory in ("local", "out"):
        assert get_rule_counts(read_output("rules", directory)) == EXPECTED_RULES


def test_mine_detects_delimiter_per_file_when_titles_match(cli, tmp_path):
    (tmp_path / "in").mkdir()
    for name, delimiter in (("a", ","), ("b", ";")):
        lines = "".join(f"{name}{index},{item}\n" for index in range(20) for item in ("tea", "jam"))
        content = "Sales, by line\n" + f"receipt,sku\n{lines}".replace(",", delimiter)
        (tmp_path / "in" / f"{name}.csv").write_text(content)
    outcome = cli("mine --input @in --basket-col receipt --item-col sku --output @out")
    assert "Read 40 baskets" in outcome.out


def test_max_rules_error_suggests_max_basket_size(spark):
    with pytest.raises(cobought.CoboughtError) as raised:
        cobought.mine(LONG_TAIL_BASKETS, max_rules=100_000)
    message = raised.value.format_message(Interface.COMMAND_LINE)
    assert re.search(r"--max-rules.*5 long baskets hold up to 40 .*--max-basket-size 20", message)


def test_max_basket_size_drops_long_baskets(spark):
    result = cobought.mine(LONG_TAIL_BASKETS, max_basket_size=20, max_rules=18)
    assert result.rules.count() == 18  # 9 pairs, in both directions
    assert result.record.dropped == {"basket over --max-basket-size": 5}


def test_mine_raises_when_max_rules_exceeded_by_one(spark):
    with pytest.raises(cobought.CoboughtError) as raised:
        cobought.mine(LONG_TAIL_BASKETS, max_basket_size=20, max_rules=17)
    assert "--max-rules" in raised.value.format_message(Interface.COMMAND_LINE)


def test_max_rules_applies_after_top_k(spark):
    assert (
        cobought.mine(LONG_TAIL_BASKETS, max_basket_size=20, max_rules=3, top_k=3).rules.count()
        == 3
    )


def test_validate_requires_one_stratum_per_basket(spark):
    lines = pd.DataFrame(
        {
            "b": [1, 1, 2],
            "i": ["tea", "milk", "tea"],
            "promo": [True, False, True],
            "week": [1, None, 2],
        }
    )
    result = cobought.mine(lines, basket_col="b", item_col="i", min_count=1)
    assert cobought.validate(result, lines, control_for="week").record.n_baskets == 2
    with pytest.raises(cobought.CoboughtError, match='"promo" differs between the lines'):
        cobought.validate(result, lines, control_for="promo")
