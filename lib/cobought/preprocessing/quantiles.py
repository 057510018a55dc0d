"""Summarize numeric columns in quantile sketches, and compute equal-frequency bin edges."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from cobought._execution.arrow import coalesce_tables, to_contiguous_array
from cobought._execution.block_dataset import KeyedBlock
from cobought._execution.spark_dataset import SparkBlockDataset
from cobought._execution.sql import to_column
from cobought._kernels.compilation import Array
from cobought.preprocessing.numeric_values import to_float_array

SKETCH_RESOLUTION = 4096  # the number of quantiles that a compressed sketch distinguishes
SKETCH_BATCH_BYTES = 1 << 25
MIN_EDGE_DIGITS = 4
MAX_EDGE_DIGITS = 17  # represents any float64 exactly


class QuantileSketch(NamedTuple):
    """A column's distribution. It is exact up to `SKETCH_RESOLUTION` distinct values."""

    values: Array  # float64, ascending; if compressed, the smallest value of each merged run
    frequencies: Array  # the number of rows that each of `values` represents
    missing_count: int  # rows that are null, NaN or infinite

    @property
    def sparsity(self) -> float:
        """The share of rows that are zero or missing."""
        absent_count = self.missing_count + self.frequencies[self.values == 0].sum()
        row_count = self.missing_count + self.frequencies.sum()
        return float(absent_count / max(row_count, 1))


class _ColumnSketch(NamedTuple):
    column_name: str
    sketch: QuantileSketch


def build_sketch(values: Array, frequencies: Array, missing_count: int) -> QuantileSketch:
    """Build a sketch from finite `values`, in any order and with repeats, and their frequencies."""
    values, value_indices = np.unique(values, return_inverse=True)
    frequencies = np.bincount(value_indices, frequencies, len(values))
    if len(values) > SKETCH_RESOLUTION:
        quantile_indices = np.cumsum(frequencies) * SKETCH_RESOLUTION // frequencies.sum()
        reaches_new_quantile = np.diff(quantile_indices, prepend=-1) > 0
        # A frequent value must not be merged with others, so a run also starts after it.
        run_starts = np.flatnonzero(reaches_new_quantile | np.roll(reaches_new_quantile, 1))
        values = values[run_starts]
        frequencies = np.add.reduceat(frequencies, run_starts)
    return QuantileSketch(values, frequencies, missing_count)


def sketch_columns(frame: DataFrame, column_names: Sequence[str]) -> dict[str, QuantileSketch]:
    """Build a sketch of each of `column_names`, in one pass over `frame`."""

    def sketch_batches(tables: Iterator[pa.Table]) -> Iterator[KeyedBlock]:
        for table in coalesce_tables(tables, SKETCH_BATCH_BYTES):
            for column_index, name in enumerate(column_names):
                numbers = to_float_array(name, to_contiguous_array(table[name]))
                numbers = numbers[np.isfinite(numbers)]
                missing_count = len(table) - len(numbers)
                sketch = build_sketch(numbers, np.ones(len(numbers)), missing_count)
                yield KeyedBlock(column_index, _ColumnSketch(name, sketch))

    if not column_names:
        return {}
    rows = SparkBlockDataset(frame.select(*map(to_column, column_names)))
    merged = rows.map(sketch_batches).shuffle_by_key(rows.core_count).map(_merge_sketches).collect()
    empty_sketch = QuantileSketch(np.zeros(0), np.zeros(0), 0)  # for a frame without rows
    return dict.fromkeys(column_names, empty_sketch) | dict(merged)


def compute_bin_edges(sketch: QuantileSketch, bin_count: int) -> list[float]:
    """Compute the edges of approximately equal-frequency bins.

    A value with at least ``1 / bin_count`` of the rows gets a separate bin, and the remaining bins
    divide the other rows equally. With at most `bin_count` distinct values, each gets a bin.

    Parameters
    ----------
    sketch : QuantileSketch
        The column's distribution.
    bin_count : int
        The target number of bins.

    Returns
    -------
    list of float
        The ascending inner edges. A value equal to an edge belongs to the bin above it.
    """
    values = sketch.values
    if len(values) <= bin_count:
        bin_starts = set(range(len(values)))
    else:
        bin_starts = _find_bin_starts(sketch.frequencies, bin_count)
    inner_starts = [index for index in bin_starts if 0 < index < len(values)]
    return sorted({_round_edge(values[index], values[index - 1]) for index in inner_starts})


def _merge_sketches(received: Iterator[_ColumnSketch]) -> Iterator[_ColumnSketch]:
    """Merge the sketches of one column."""
    batches = list(received)
    merged = build_sketch(
        values=np.concatenate([batch.sketch.values for batch in batches]),
        frequencies=np.concatenate([batch.sketch.frequencies for batch in batches]),
        missing_count=sum(batch.sketch.missing_count for batch in batches),
    )
    yield _ColumnSketch(batches[0].column_name, merged)


def _find_bin_starts(frequencies: Array, bin_count: int) -> set[int]:
    """The indices of the values that start a bin. They can include 0 and the array's length."""
    is_frequent = frequencies >= frequencies.sum() / bin_count
    frequent_indices = np.flatnonzero(is_frequent)
    cumulative_counts = np.cumsum(np.where(is_frequent, 0, frequencies))
    remaining_bin_count = max(bin_count - len(frequent_indices), 1)
    quantile_counts = (
        cumulative_counts[-1] * np.arange(1, remaining_bin_count) / remaining_bin_count
    )
    quantile_indices = np.searchsorted(cumulative_counts, quantile_counts)
    return {*frequent_indices, *(frequent_indices + 1), *(quantile_indices + 1)}


def _round_edge(edge: float, previous_value: float) -> float:
    """Round `edge` to the fewest significant digits that keep it in (previous_value, edge]."""
    digit_counts = range(MIN_EDGE_DIGITS, MAX_EDGE_DIGITS + 1)
    candidates = (float(f"{edge:.{digit_count}g}") for digit_count in digit_counts)
    return next(candidate for candidate in candidates if previous_value < candidate <= edge)
