import json

import numpy as np
import pandas as pd
import pytest

from support.processes import ROOT, run_process

pytestmark = pytest.mark.slow
BASKET_COUNT = 12_000
FILE_COUNT = 6


def write_files(rows, directory):
    directory.mkdir()
    for index in range(FILE_COUNT):
        rows[index::FILE_COUNT].to_parquet(directory / f"{index}.parquet", index=False)


@pytest.mark.parametrize("speculation", ["false", "true"])
def test_mine_gives_same_totals_when_executor_is_lost_after_each_shuffle(tmp_path, speculation):
    generator = np.random.default_rng(0)
    baskets = pd.DataFrame(
        {
            "id": range(BASKET_COUNT),
            "customer": generator.integers(900, size=BASKET_COUNT),
            "item": (generator.zipf(1.3, (BASKET_COUNT, 6)) % 200).tolist(),
        }
    )
    write_files(baskets, tmp_path / "lists")
    shuffled_lines = baskets.explode("item").astype(int).sample(frac=1, random_state=0)
    write_files(shuffled_lines, tmp_path / "lines")

    command = f"python {ROOT}/tests/support/executor_faults.py {speculation}"
    output = run_process(command, tmp_path, SPARK_SCALA_VERSION="2.13").stdout
    report = json.loads(output.splitlines()[-1])

    assert report["list_totals"] == report["line_totals"] == report["expected_totals"]
    assert report["killed_executor_count"] == report["stage_count"] >= 12
    rule_count = report["expected_totals"][0]
    assert rule_count > 1000
