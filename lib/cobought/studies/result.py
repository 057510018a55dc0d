"""The result of a study: its tables, its figure, and their printed form."""

from dataclasses import dataclass

import pandas as pd
from plotly.graph_objects import Figure

from cobought.reporting.summary import SummaryPart, SummaryTable


@dataclass(frozen=True)
class Study:
    """The result of one simulation study.

    Attributes
    ----------
    name : str
        The study's name, as given to `cobought.study`.
    tables : dict of str to pandas.DataFrame
        The result tables, by title.
    figure : plotly.graph_objects.Figure
        A plot of the results.
    notes : tuple of str
        Sentences that are printed after the tables.
    """

    name: str
    tables: dict[str, pd.DataFrame]
    figure: Figure
    notes: tuple[str, ...] = ()

    @property
    def summary_parts(self) -> list[SummaryPart]:
        """The tables, formatted for printing, followed by the notes."""
        tables = [_to_summary_table(title, table) for title, table in self.tables.items()]
        return [*tables, *self.notes]


def _to_summary_table(title: str, table: pd.DataFrame) -> SummaryTable:
    header = [str(name) for name in table.columns]
    rows = [[_format_cell(value) for value in row] for row in table.itertuples(index=False)]
    text_columns = table.select_dtypes(exclude="number").columns
    return SummaryTable(title, header, rows, text_column_count=len(text_columns))


def _format_cell(value: object) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value)
