"""The parts of a run's summary, which the terminal and notebooks render."""

from typing import Any, NamedTuple

from pyspark.sql import DataFrame

MAX_SUMMARY_ROWS = 12

Row = dict[str, Any]


class SummaryTable(NamedTuple):
    """A table of formatted cells."""

    title: str
    header: list[str]
    rows: list[list[str]]
    text_column_count: int = 1  # the remaining columns hold numbers, and are right-aligned


SummaryPart = str | SummaryTable  # a sentence may contain option placeholders


def collect_rows(frame: DataFrame) -> list[Row]:
    """Collect a small DataFrame as dictionaries."""
    return [row.asDict() for row in frame.collect()]
