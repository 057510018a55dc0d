"""Render summaries as plain text. Users' text is never interpreted as markup or terminal codes."""

import io
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cobought._messages import Interface, escape_control_characters, render_options
from cobought.reporting.summary import SummaryPart, SummaryTable

LOG_WIDTH = 200  # the line width when the output is not a terminal
_CELL_PADDING = (0, 1, 0, 0)  # top, right, bottom, left


def render_text(parts: Iterable[SummaryPart], interface: Interface, width: int = LOG_WIDTH) -> str:
    """Render a summary, with a blank line before and after each table.

    Parameters
    ----------
    parts : iterable of str or SummaryTable
        The sentences and tables.
    interface : Interface
        Decides how the sentences spell options.
    width : int
        The maximum width of a table, in characters. Sentences are not wrapped.

    Returns
    -------
    str
        The text, without colors, trailing spaces or a final newline.
    """
    console = Console(file=io.StringIO(), width=width, color_system=None, record=True)
    for part in parts:
        if isinstance(part, SummaryTable):
            console.line()
            console.print(_to_literal_text(part.title), soft_wrap=True)
            console.print(_to_rich_table(part))
            console.line()
        else:
            console.print(_to_literal_text(render_options(part, interface)), soft_wrap=True)

    text = "\n".join(line.rstrip() for line in console.export_text().splitlines())
    text = text.replace("\n\n\n", "\n\n")  # adjacent tables share one blank line
    return text.strip("\n")


def _to_literal_text(text: str) -> Text:
    """rich parses markup in a `str`, but not in a `Text`."""
    return Text(escape_control_characters(text))


def _to_rich_table(table: SummaryTable) -> Table:
    rich_table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=_CELL_PADDING)
    for column_index, name in enumerate(table.header):
        is_text = column_index < table.text_column_count
        rich_table.add_column(
            _to_literal_text(name),
            justify="left" if is_text else "right",
            overflow="fold",
            no_wrap=not is_text,
        )
    for row in table.rows:
        rich_table.add_row(*map(_to_literal_text, row))
    return rich_table
