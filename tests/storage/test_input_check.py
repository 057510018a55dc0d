"""The checks of `min_baskets` and `max_input_drop`."""

import hashlib
from pathlib import Path

import pandas as pd
import pytest

import cobought


def hash_directory_tree(directory):
    """Map each path under `directory` to the hash of its content, or to None for a directory."""
    return {
        path: hashlib.md5(path.read_bytes()).digest() if path.is_file() else None
        for path in Path(directory).rglob("*")
    }


def test_input_drop_exits_with_3_and_changes_nothing(
    cli, spark, tmp_path, write_baskets, output_format
):
    write_baskets("full.parquet", 11_909)
    write_baskets("partial.parquet", 522)
    command = f"mine --output @out --output-format {output_format} --retain 1"
    cli(f"{command} --input @full.parquet --run 2027-01-01")
    hashes_before = hash_directory_tree("out")

    next_command = f"{command} --run 2027-01-02"
    stderr = cli(f"{next_command} --input @partial.parquet", status=3).err
    assert "has 522 baskets, and that of run 2027-01-01 had 11,909" in stderr
    assert "--max-input-drop 1" in stderr
    assert "mine itemsets" not in stderr  # the stage has not started
    stderr = cli(f"{next_command} --input @full.parquet --where 'id < 0'", status=3).err
    assert "has 0 baskets" in stderr
    assert hash_directory_tree("out") == hashes_before

    cli(f"{next_command} --input @partial.parquet --max-input-drop 1")
    assert cobought.read(spark, tmp_path / "out").record.n_baskets == 522


@pytest.mark.exhaustive
def test_min_baskets_applies_to_every_job(cli):
    lines = pd.DataFrame({"id": [*range(40)] * 2, "item": ["a"] * 40 + ["b"] * 40})
    lines.assign(customer=lines["id"] % 20).to_parquet("in.parquet")
    input_flags = "--input @in.parquet --basket-col id --item-col item"
    cli(f"mine {input_flags} --output @rules --min-baskets 40")
    for command in (
        "mine --holdout 0.5",
        "pairs",
        "compare --by 'id % 2'",
        "substitutes",
        "predict --target a",
        "validate --rules @rules",
        "recommend --rules @rules",
    ):
        stderr = cli(f"{command} {input_flags} --output @out --min-baskets 41", status=3).err
        assert "has 40 baskets, fewer than --min-baskets 41" in stderr
    assert not Path("out").exists()
    # A holdout that leaves nothing to mine is an invalid option, and not a small input.
    cli(f"mine {input_flags} --output @out --min-baskets 40 --holdout 0.9999", status=2)


def test_max_input_drop_counts_holdout_and_accepts_exact_limit(spark, tmp_path, read_latest_runs):
    def publish_baskets(basket_count, key, **options):
        result = cobought.mine([["a", "b"]] * basket_count, **options)
        cobought.publish(result, tmp_path, run=key, max_input_drop=0.3)

    publish_baskets(100, "1", holdout=0.5)
    with pytest.raises(cobought.InputCheckError, match=r"69 baskets.* 100.* max_input_drop=0\.3"):
        publish_baskets(69, "2")
    publish_baskets(70, "2")
    assert read_latest_runs(tmp_path) == {"mine": "2", "validate": "1"}
