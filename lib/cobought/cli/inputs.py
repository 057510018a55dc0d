"""Open the files and tables that a command's flags name."""

from dataclasses import replace

from pyspark.sql import SparkSession

from cobought._messages import OPTION
from cobought.cli.options import ItemTableFlags, JobCommand, is_table_name
from cobought.exceptions import CoboughtError
from cobought.io.file_options import FileOptions
from cobought.io.input_table import InputTable
from cobought.io.opening import open_files, open_table
from cobought.io.text.decoding import TextFormat
from cobought.io.text.values import ValueFormat
from cobought.pipeline.inputs import build_layout_config, get_stored_config
from cobought.pipeline.option_types import InputReference
from cobought.pipeline.options import InputOptions, ItemTableOptions, SignificanceOptions
from cobought.preprocessing.config import LayoutConfig
from cobought.storage.run import Run


def open_input(
    spark: SparkSession, command: JobCommand, rules_run: Run | None, *, needs_line_ids: bool
) -> InputTable:
    """Open `input` or `input_table`.

    Parameters
    ----------
    spark : SparkSession
        The session that reads the input.
    command : JobCommand
        The flags. A text reader uses the columns that they name to find the header and to skip the
        other columns.
    rules_run : Run, optional
        The run whose stored layout applies where the flags give none.
    needs_line_ids : bool
        Whether each line of a ragged file gets the columns `file` and `line`.

    Returns
    -------
    InputTable
        The rows, with the part of `where` that has not yet been applied.
    """
    options = command.job_options
    if command.input_table:
        table = open_table(spark, command.input_table, OPTION.input_table)
        return replace(table, where=options.where)

    layout = _select_layout(options, get_stored_config(rules_run).layout)
    text_format = TextFormat(
        encoding=command.encoding,
        delimiter=_select_delimiter(command, layout),
        expected_columns=_list_expected_columns(command, layout, rules_run),
        no_header=command.no_header,
        sheets=command.sheet,
    )
    file_options = FileOptions(
        format=command.format,
        text=text_format,
        value_format=ValueFormat(command.decimal_mark, command.date_order),
        where=options.where,
        layout=layout.name,
        ignored_columns=options.ignore_cols,
        sql_expressions=tuple(options.list_references(InputReference.SQL_EXPRESSION)),
        item_column_pattern=layout.items_col,
        detects_customer_column=isinstance(options, SignificanceOptions)
        and not options.customer_col,
        has_line_ids=needs_line_ids,
    )
    return open_files(spark, str(command.input), file_options)


def open_item_table(spark: SparkSession, command: JobCommand) -> InputTable | None:
    """Open `item_table`, if the command has that flag and it is set."""
    if not (isinstance(command, ItemTableFlags) and command.item_table):
        return None
    if is_table_name(command.item_table):
        return open_table(spark, command.item_table, OPTION.item_table)

    options = command.job_options
    assert isinstance(options, ItemTableOptions)
    across = getattr(options, "across", None)
    expected_columns = filter(
        None, [options.item_key, across, *options.item_label, *options.levels]
    )
    text_format = TextFormat(
        expected_columns=tuple(expected_columns), legacy_encoding=command.encoding
    )
    file_options = FileOptions(text=text_format, layout="products")
    return open_files(spark, command.item_table, file_options, OPTION.item_table)


def _select_layout(options: InputOptions, stored_layout: LayoutConfig) -> LayoutConfig:
    layout = build_layout_config(options)
    if layout.name:
        return layout
    if options.item_separator and not options.basket_col and stored_layout.name != "list":
        return replace(stored_layout, name="ragged")
    return stored_layout


def _select_delimiter(command: JobCommand, layout: LayoutConfig) -> str | None:
    delimiter = command.delimiter
    if not delimiter and layout.name == "ragged":
        delimiter = command.job_options.item_separator
    if not delimiter:
        return None
    delimiter = delimiter.strip(" ") or " "
    if len(delimiter) > 1:
        raise CoboughtError(f"in a ragged file, {OPTION.item_separator} takes one character.")
    return delimiter


def _list_expected_columns(
    command: JobCommand, layout: LayoutConfig, rules_run: Run | None
) -> tuple[str, ...]:
    stored_config = get_stored_config(rules_run)
    names = [layout.item_col, layout.items_col, getattr(command, "customer_col", None)]
    names += layout.basket_cols
    names += stored_config.encodings
    for column_names in command.list_references(InputReference.COLUMN_NAMES):
        names += column_names
    if rules_run:
        names += [*rules_run.metadata.segment_by, stored_config.customer_col]
    # With a header, a number is a column's position instead of its name.
    return tuple(name for name in names if name and (command.no_header or not name.isdecimal()))
