"""`FileOptions`: the caller's settings for opening input files."""

from dataclasses import dataclass, field

from cobought.io.text.decoding import TextFormat
from cobought.io.text.values import ValueFormat


@dataclass(frozen=True)
class FileOptions:
    """How to read the input files, and which of their columns the job needs.

    Attributes
    ----------
    format : str or None
        The file format. None infers it from the file extensions.
    text : TextFormat
        The encoding, delimiter and header of text files, and the columns that options name.
    value_format : ValueFormat
        How string columns write numbers and dates.
    where : str or None
        A SQL condition on the rows. Its conjuncts on partition columns prune the files.
    layout : str or None
        The layout of a text file, such as "long" or "ragged". None is accepted only for
        space-delimited files, which are ragged.
    ignored_columns : tuple of str
        For ragged text: the positions to skip, counted from 1.
    sql_expressions : tuple of str
        Expressions besides `where`. The columns that they reference are needed.
    item_column_pattern : str or None
        The columns that it selects are needed; see `match_item_columns`.
    detects_customer_column : bool
        Whether the columns with a conventional name for a customer id are needed.
    has_line_ids : bool
        Whether to identify each line of ragged text by the added columns `file` and `line`.
    """

    format: str | None = None
    text: TextFormat = field(default_factory=TextFormat)
    value_format: ValueFormat = field(default_factory=ValueFormat)
    where: str | None = None
    layout: str | None = None
    ignored_columns: tuple[str, ...] = ()
    sql_expressions: tuple[str, ...] = ()
    item_column_pattern: str | None = None
    detects_customer_column: bool = False
    has_line_ids: bool = False
