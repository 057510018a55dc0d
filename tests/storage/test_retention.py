"""The runs that `retain` drops from a directory of Parquet tables."""

import re
from pathlib import Path

import pytest

import cobought
from cobought._messages import Interface, render_options
from cobought.storage.parquet import attempt
from support.file_system_faults import (
    commit_run,
    publish_run,
    read_served_run_numbers,
    read_stored_run_numbers,
    stage_run,
)


def render_flags(message):
    return render_options(message, Interface.COMMAND_LINE)


def test_retain_drops_old_runs_except_those_in_use_or_with_foreign_files(
    spark, tmp_path, monkeypatch
):
    stage_run(spark, tmp_path, 0, key="0")  # an attempt that never commits
    for run_number in (1, 2, 3):
        commit_run(spark, tmp_path, run_number, key=str(run_number))
    publisher = stage_run(spark, tmp_path, 4, key="4", retain=2)
    runs = publisher.store.commit()
    foreign_file = tmp_path / "rules/run=2/notes.txt"
    foreign_file.write_text("notes")

    publisher.finish_publishing(runs)
    in_use_message, foreign_message, dropped_message = map(render_flags, publisher.messages)
    assert in_use_message == "Run 0 was not dropped: another job is writing it."
    assert re.match(r"Run 2 was not dropped: .*notes\.txt.* --run or --output", foreign_message)
    assert dropped_message == "--retain 2 dropped the mine runs 1."

    # Once the attempt has expired, it is deleted without a message.
    monkeypatch.setattr(attempt, "ATTEMPT_TIMEOUT_SECONDS", -1)
    publisher.messages.clear()
    publisher.finish_publishing(runs)
    assert list(map(render_flags, publisher.messages)) == [foreign_message]
    assert set(read_stored_run_numbers(spark, tmp_path)) == {2, 3, 4}
    assert not (tmp_path / "_attempts").exists()

    with pytest.raises(cobought.CoboughtError, match="which cobought did not write"):
        stage_run(spark, tmp_path, 9, key="2")
    assert foreign_file.exists()


def test_retain_lets_running_backfill_commit(spark, tmp_path):
    backfill_publisher = stage_run(spark, tmp_path, 1, key="2026-01-01", retain=1)
    publish_run(spark, tmp_path, 2, key="2027-01-01", retain=1)

    backfill_runs = backfill_publisher.store.commit()
    assert read_stored_run_numbers(spark, tmp_path) == [1, 1, 2, 2]
    backfill_publisher.finish_publishing(backfill_runs)
    assert backfill_publisher.messages == [
        "Run 2026-01-01 is not the latest mine run: 2027-01-01 is."
    ]


def test_retain_orders_keys_numerically_within_their_series(spark, tmp_path):
    for key, run_number in {"8": 8, "9": 9, "10": 10, "test": 0, "11": 11}.items():
        publish_run(spark, tmp_path, run_number, key=key, retain=2)
        assert read_served_run_numbers(spark, tmp_path) == {run_number}
    assert set(read_stored_run_numbers(spark, tmp_path)) == {0, 10, 11}
    with pytest.raises(cobought.CoboughtError, match='merge run "010" with run "10"'):
        stage_run(spark, tmp_path, 1, key="010")


def test_retain_keeps_and_reports_run_of_similar_series(spark, tmp_path):
    publish_run(spark, tmp_path, 1, key="store7-2027-02-01")
    publish_run(spark, tmp_path, 2, key="store12-2027-01-30")
    messages = publish_run(spark, tmp_path, 3, key="store12-2027-01-31", retain=1)
    dropped_message, kept_message = map(render_flags, messages)
    assert dropped_message == "--retain 1 dropped the mine runs store12-2027-01-30."
    assert "kept the mine runs store7-2027-02-01" in kept_message
    assert cobought.read(spark, tmp_path, "store7-2027-02-01").rules.count() == 1


@pytest.mark.exhaustive
def test_retain_and_input_check_match_ambiguous_keys_by_source(cli, write_baskets):
    write_baskets("large.parquet", 100)
    write_baskets("small.parquet", 10)
    command = "mine --output @out --retain 1"
    cli(f"{command} --input @large.parquet --run 20270129-010203")
    summary = cli(f"{command} --input @small.parquet --run 20270130-010204").out
    assert "--max-input-drop was not checked" in summary
    summary = cli(f"{command} --input @small.parquet --run 20270131-010205").out
    assert "dropped the mine runs 20270130-010204." in summary
    assert "kept the mine runs 20270129-010203:" in summary
    write_baskets("large.parquet", 10)
    cli(f"{command} --input @large.parquet --run 20270201-010206", status=3)


@pytest.mark.exhaustive
def test_retain_keeps_key_whose_number_may_be_store_id(cli, write_baskets):
    for store_id, basket_count in ((7, 100), (12, 10)):
        write_baskets("staging.parquet", basket_count)
        cli(f"mine --input @staging.parquet --output @out --run store{store_id} --retain 1")
    assert {path.name for path in Path("out/rules").iterdir()} == {"run=store7", "run=store12"}
