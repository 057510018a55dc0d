import ast
import re
import runpy
import shlex
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cobought.cli.arguments import parse_arguments

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: path.read_text("utf-8") for name, path in PAGES.items()}
EXAMPLES = {
    name: "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    for name, text in TEXTS.items()
}


def test_generated_tables_are_current():
    regenerate_tables = runpy.run_path(ROOT / "scripts/doc_tables.py")["regenerate_tables"]
    assert [name for name, text in TEXTS.items() if regenerate_tables(text) != text] == []


def test_links_point_to_existing_files_and_headings():
    for name, text in TEXTS.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text):
            path = PAGES[name].parent / target
            assert path.exists(), (name, target)
            if anchor:
                assert f"# {anchor.replace('-', ' ')}\n" in path.read_text("utf-8").lower(), (
                    name,
                    anchor,
                )


def test_every_documented_command_parses(monkeypatch):
    monkeypatch.chdir(ROOT)
    joined = "\n".join(TEXTS.values()).replace("\\\n", " ").replace("$day", "2027-01-31")
    joined = joined.replace("--config nightly.toml", "--config conf/nightly.toml")
    lines = re.findall(
        r"^(?:\$ )?cobought (\w+ (?:--|coin).*)|jobs/(\w+)\.py( --.*)", joined, re.MULTILINE
    )
    commands = [parse_arguments(shlex.split("".join(line), comments=True)) for line in lines]
    assert len(commands) > 10


@pytest.mark.jvm
@pytest.mark.parametrize("page", [name for name, code in EXAMPLES.items() if code])
@pytest.mark.exhaustive
def test_python_examples_run(page, spark, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", "demo/sales"])
    runpy.run_path(ROOT / "scripts/sample_shop.py", run_name="__main__")
    exec(EXAMPLES[page].replace('"demo/', f'"{tmp_path}/demo/'), {"spark": spark})
    assert re.search(
        r"^\|.*\d.*\|$", capsys.readouterr().out, re.MULTILINE
    )  # each shows a Spark table


def list_recipe_flags():
    """The job's flags in each recipe for a platform that the tests cannot start."""
    blocks = re.findall(r"```sh\n(spark-submit --master .*?)```", TEXTS["clusters.md"], re.DOTALL)
    flags = [block.replace("\\\n", " ").split("jobs/mine.py")[1] for block in blocks]
    dag = ast.parse((ROOT / "conf/airflow_dag.py").read_text())
    flags_node = next(node.value for node in dag.body if isinstance(node, ast.Assign))
    return [*flags, shlex.join(eval(ast.unparse(flags_node))).replace("{{ ds }}", "2027-01-31")]


@pytest.mark.parametrize(
    "flags", list_recipe_flags(), ids=["standalone", "yarn", "kubernetes", "airflow"]
)
def test_recipe_flags_run_locally(flags, cli, tmp_path):
    (tmp_path / "conf").mkdir()
    config = (ROOT / "conf/nightly.toml").read_text().replace("/warehouse", str(tmp_path))
    for config_path in ("conf/nightly.toml", "nightly.toml"):  # --files drops the directory
        (tmp_path / config_path).write_text(config)
    day = tmp_path / "sales/day=2027-01-31"
    day.mkdir(parents=True)
    lines = {"receipt": [*range(6)] * 2, "sku": [*"aaaaaabbbbbb"], "store": [1] * 12}
    pq.write_table(pa.table(lines), day / "a.parquet")
    cli("mine " + flags.replace("s3a://shop/", "@").replace("/opt/cobought/", "@"))
    assert pq.read_table(tmp_path / "affinity/rules")["n_both"].to_pylist() == [6, 6]
