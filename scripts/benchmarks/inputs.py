"""The input files of the benchmarks. They are generated on demand, from fixed seeds."""

import gzip
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

import synthetic_data

BASKETS_PER_FILE = 250_000
BASKETS_PER_STORE = 500
ROW_GROUP_COUNT = 4  # so that several tasks can read one file
FIMI_ROW_GROUP_COUNT = 2
SMALL_FILE_COUNT = 5000
LINES_PER_SMALL_FILE = 200

# The column options for blended baskets in the long layout, and for The Complete Journey.
LONG_LAYOUT_OPTIONS = {"basket_col": "id", "item_col": "item"}
JOURNEY_OPTIONS = {"basket_col": "basket_id", "item_col": "product_id"}


class Layout(StrEnum):
    """How blended baskets are stored. The value ends the name of their directory."""

    LIST = "list"  # columns `id` and `items`, a list of strings
    INTEGER_LIST = "integers"
    LIST_WITH_STORES = "stores"
    LIST_WITH_CUSTOMERS = "customers"
    LIST_WITH_REPEAT_CUSTOMERS = "regulars"
    LONG = "long"  # columns `id` and `item`, a string
    INTEGER_LONG = "lines"
    LONG_CSV = "csv"
    RAGGED_TEXT = "ragged"  # a line per basket, with items separated by spaces


CUSTOMER_COUNT_BY_LAYOUT = {
    Layout.LIST_WITH_CUSTOMERS: 1_000_000,
    Layout.LIST_WITH_REPEAT_CUSTOMERS: 5000,
}


class MissingDatasetError(Exception):
    """A workload needs a public data set whose directory was not given."""


@dataclass(frozen=True)
class Inputs:
    """Each method writes an input under `work_directory` if necessary, and returns its path."""

    work_directory: Path
    fimi_directory: Path | None
    journey_directory: Path | None

    def get_journey_transactions(self) -> Path:
        if not self.journey_directory:
            raise MissingDatasetError("The Complete Journey is required: pass --journey")
        return self.journey_directory / "transactions.parquet"

    def prepare_fimi_dataset(self, name: str) -> Path:
        """A FIMI data set as Parquet, with columns `id` and `items`, a list of strings."""
        path = self.work_directory / f"{name}.parquet"
        if not path.exists():
            baskets = self._read_fimi_baskets(name)
            table = pa.table({"id": np.arange(len(baskets)), "items": baskets})
            self._write_table(name, table, FIMI_ROW_GROUP_COUNT)
        return path

    def prepare_tiny_baskets(self) -> Path:
        table = pa.table({"items": [["a", "b"], ["a", "c"], ["a", "b", "c"]] * 30})
        return self._write_table("tiny", table, row_group_count=1)

    def prepare_blended_baskets(
        self, basket_count: int, seed: int = 0, layout: Layout = Layout.LIST
    ) -> Path:
        """A directory of baskets, each a random half of one retail basket plus half of another.

        Without `fimi_directory`, synthetic baskets replace the retail data set.
        """
        source_name = "retail" if self.fimi_directory else "zipf"
        directory = self.work_directory / f"blended-{source_name}-{basket_count}-{seed}-{layout}"
        completion_marker = directory / "_done"
        if completion_marker.exists():
            return directory

        directory.mkdir(exist_ok=True)
        if self.fimi_directory:
            source_baskets = self._read_fimi_baskets("retail")
        else:
            source_baskets = synthetic_data.generate_zipf_baskets()
        baskets_per_file = min(basket_count // 2, BASKETS_PER_FILE)
        for file_index in range(basket_count // baskets_per_file):
            rng = np.random.default_rng([seed, file_index])
            baskets = synthetic_data.blend_baskets(source_baskets, baskets_per_file, rng)
            basket_ids = file_index * baskets_per_file + np.arange(baskets_per_file)
            _write_baskets(basket_ids, baskets, layout, directory / str(file_index))
        completion_marker.touch()
        return directory

    def prepare_labeled_records(self, row_count: int) -> Path:
        table = synthetic_data.generate_labeled_records(row_count)
        return self._write_table(f"records-{row_count}", table)

    def prepare_large_baskets(self, basket_count: int) -> Path:
        table = synthetic_data.generate_large_baskets(basket_count)
        return self._write_table(f"large-baskets-{basket_count}", table)

    def prepare_dense_baskets(self, rule_count: int) -> Path:
        table = synthetic_data.generate_dense_baskets(rule_count)
        return self._write_table(f"dense-{rule_count}", table)

    def prepare_survey(self) -> Path:
        return self._write_table("survey", synthetic_data.generate_survey())

    def prepare_small_files(self, extension: str) -> Path:
        """A directory with a million lines in 5,000 files. `extension` is "parquet" or "csv"."""
        directory = self.work_directory / f"small-{extension}"
        if directory.exists():
            return directory

        directory.mkdir()
        source_directory = self.prepare_blended_baskets(500_000, layout=Layout.INTEGER_LONG)
        lines = pq.read_table(source_directory / "0.parquet")
        write_file = csv.write_csv if extension == "csv" else pq.write_table
        for file_index in range(SMALL_FILE_COUNT):
            file_lines = lines.slice(file_index * LINES_PER_SMALL_FILE, LINES_PER_SMALL_FILE)
            write_file(file_lines, directory / f"{file_index}.{extension}")
        return directory

    def prepare_sales_csv(self, basket_count: int) -> Path:
        """Blended baskets as one CSV file of eight columns, with about 750 bytes per basket."""
        path = self.work_directory / f"export-{basket_count}.csv"
        if path.exists():
            return path

        source_directory = self.prepare_blended_baskets(basket_count, layout=Layout.INTEGER_LONG)
        partial_path = path.with_suffix(".part")
        with partial_path.open("wb") as file:
            for file_index, source_path in enumerate(sorted(source_directory.glob("*.parquet"))):
                sales = synthetic_data.add_sales_columns(pq.read_table(source_path))
                csv.write_csv(sales, file, csv.WriteOptions(include_header=file_index == 0))
        partial_path.rename(path)
        return path

    def _write_table(
        self, name: str, table: pa.Table, row_group_count: int = ROW_GROUP_COUNT
    ) -> Path:
        path = self.work_directory / f"{name}.parquet"
        pq.write_table(table, path, row_group_size=len(table) // row_group_count + 1)
        return path

    def _read_fimi_baskets(self, name: str) -> pa.ListArray:
        if not self.fimi_directory:
            raise MissingDatasetError(f"{name}.dat.gz is required: pass --fimi")
        with gzip.open(self.fimi_directory / f"{name}.dat.gz", "rt") as file:
            return pa.array([line.split() for line in file])


def _write_baskets(
    basket_ids: np.ndarray, baskets: pa.ListArray, layout: Layout, path_stem: Path
) -> None:
    if layout == Layout.RAGGED_TEXT:
        lines = pc.binary_join(baskets, " ").to_pylist()
        path_stem.with_suffix(".dat").write_text("\n".join(lines))
        return
    table = _build_basket_table(basket_ids, baskets, layout)
    if layout == Layout.LONG_CSV:
        csv.write_csv(table, path_stem.with_suffix(".csv"))
    else:
        pq.write_table(table, path_stem.with_suffix(".parquet"))


def _build_basket_table(basket_ids: np.ndarray, baskets: pa.ListArray, layout: Layout) -> pa.Table:
    if layout in (Layout.INTEGER_LIST, Layout.INTEGER_LONG):
        baskets = baskets.cast(pa.list_(pa.int64()))
    if layout in (Layout.LONG, Layout.INTEGER_LONG, Layout.LONG_CSV):
        line_basket_ids = basket_ids[baskets.value_parent_indices()]
        return pa.table({"id": line_basket_ids, "item": baskets.flatten()})

    columns = {"id": basket_ids, "items": baskets}
    if layout == Layout.LIST_WITH_STORES:
        columns["store"] = basket_ids // BASKETS_PER_STORE
    elif layout in CUSTOMER_COUNT_BY_LAYOUT:
        rng = np.random.default_rng(basket_ids[0])
        columns["customer"] = rng.integers(CUSTOMER_COUNT_BY_LAYOUT[layout], size=len(basket_ids))
    return pa.table(columns)
