"""Commands that publish runs, and commands that apply them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import cobought
from cobought._execution.capabilities import get_capabilities
from support.results import collect_rows, index_by_sides


def test_mine_validate_and_recommend_share_output_directory(cli, spark, tmp_path):
    Path("jan.dat").write_text("a b\n" * 60 + "c\n" * 60)
    Path("feb.dat").write_text("a\n\na b\nc\n")

    mined = cli("mine --input @jan.dat --holdout 0.5 --output @out --run 01")
    assert "confirmed" in mined.out
    assert sorted(path.name for path in Path("out/runs").iterdir()) == ["job=mine", "job=validate"]
    validated = cli("validate --rules @out --input @feb.dat --output @out --run 02")
    assert "Used the rules of run 01" in validated.out
    recommended = cli("recommend --rules @out --input @feb.dat --evaluate --output @out")
    assert "hit rate at 5" in recommended.out
    failed = cli("validate --rules @out --rules-run 09 --input @feb.dat --output @out", status=2)
    assert "Set --rules-run to one of 01" in failed.err

    holdout_result = cobought.read(spark, tmp_path / "out", run="01")
    assert index_by_sides(holdout_result.validations)[("a",), ("b",)]["confirmed"]
    latest_result = cobought.read(spark, tmp_path / "out")
    assert index_by_sides(latest_result.validations)[("a",), ("b",)]["confidence"] == 0.5
    recommendations = collect_rows(latest_result.recommendations.where("not best_seller"))
    assert [(row["line"], row["item"]) for row in recommendations] == [(1, "b")]


@pytest.mark.exhaustive
def test_predict_finds_informative_feature_and_applies_list_under_same_key(cli, spark):
    generator = np.random.default_rng(0)
    feature_names = [f"v{number}" for number in range(1, 7)]
    features = pd.DataFrame(generator.integers(2, size=(5000, 6)), columns=feature_names)
    labels = generator.random(5000) < 0.4 + 0.2 * features.v1
    features.assign(y=labels.astype(int)).to_csv("training.csv", index=False)
    features[:2].assign(v1=[1, 0]).to_csv("new.csv", index=False)

    cli("predict --input @training.csv --layout wide --target y --output @out --run a")
    cli("predict --rules @out --input @new.csv --output @out --run a")

    assert pq.read_table("out/rule_list")["antecedent"].to_pylist() == [["v1"], []]
    assert pq.read_table("out/predictions")["prediction"].to_pylist() == [True, False]
    assert len(pq.read_table("out/evaluations")) == (4 if get_capabilities(spark).has_mllib else 2)


def test_summary_is_unchanged_by_prefilter_for_large_runs(cli, monkeypatch):
    generator = np.random.default_rng(0)
    noise = [" ".join(generator.choice(list("cdefghij"), 4)) for _ in range(200)]
    Path("in.dat").write_text("\n".join(["a b"] * 40 + noise))
    command = "mine --input @in.dat --rank-by confidence --output @out --run k"
    expected = cli(command).out
    assert expected.count("not significant") >= 10

    monkeypatch.setattr("cobought.fpm.views.MIN_RULES_FOR_PREFILTER", 0)
    assert cli(command).out == expected


@pytest.mark.jvm
def test_command_does_not_change_settings_of_running_session(cli, spark):
    pd.DataFrame({"id": [1, 1, 2], "item": list("aba")}).to_parquet("in.parquet")
    settings_before = spark.sql("set").collect()
    cli("mine --input @in.parquet --basket-col id --item-col item --output @out")
    assert spark.sql("set").collect() == settings_before
