"""Files that cobought did not write are never replaced."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from cobought import CoboughtError
from cobought._execution.file_system import LocalFileSystem
from cobought.storage.parquet.ownership import check_run_ownership
from cobought.storage.parquet.paths import RunPaths
from support.file_system_faults import stage_run

STORED_RUNS = Path(__file__).parents[2] / "fixtures/format2/parquet"


@pytest.fixture
def run_paths(tmp_path):
    root = shutil.copytree(STORED_RUNS, tmp_path / "out")
    return RunPaths(str(root), "mine", "2026-12-15")


def test_check_run_ownership_accepts_published_run(run_paths):
    check_run_ownership(LocalFileSystem(), run_paths, database=None)


@pytest.mark.parametrize("table_name", ["rules", "runs"])
def test_check_run_ownership_raises_for_unlisted_file(run_paths, table_name):
    Path(run_paths.get_partition_directory(table_name), "notes.txt").touch()
    with pytest.raises(CoboughtError, match=r"notes\.txt, which cobought did not write"):
        check_run_ownership(LocalFileSystem(), run_paths, database=None)


def test_claim_raises_for_foreign_latest_runs(spark, tmp_path, write_baskets):
    (tmp_path / "latest_runs").mkdir()
    write_baskets("latest_runs/foreign.parquet", 3)
    with pytest.raises(CoboughtError, match=r"foreign\.parquet, which cobought did not write"):
        stage_run(spark, tmp_path, 1)
    assert len(pq.read_table(tmp_path / "latest_runs")) == 3
