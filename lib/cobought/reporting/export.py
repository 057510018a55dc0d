"""Export a run's main table as a CSV file or an Excel workbook."""

from typing import Any

from pyspark.sql import SparkSession

from cobought._execution.frames import collect_arrow_table
from cobought._messages import OPTION, Interface, render_options
from cobought._redaction import redact_uris
from cobought.exceptions import CoboughtError
from cobought.reporting.csv_export import encode_csv
from cobought.reporting.export_table import prepare_export_table
from cobought.reporting.files import check_output_file, write_file
from cobought.reporting.view import RunView
from cobought.reporting.workbook import encode_workbook

MAX_ROWS = 100_000
_EXTENSIONS = (".csv", ".xlsx")


def check_export_path(spark: SparkSession, path: str) -> None:
    """Raise CoboughtError unless `path` is a .csv or .xlsx file that can be written."""
    if not path.lower().endswith(_EXTENSIONS):
        raise CoboughtError(f"{OPTION.export} needs a .csv or .xlsx file, got {path}.")
    check_output_file(spark, path, OPTION.export, _EXTENSIONS)


def export_run(view: RunView[Any], path: str) -> str:
    """Write the first MAX_ROWS rows of a run's main table, in the view's export order.

    Parameters
    ----------
    view : RunView
        The view of the run.
    path : str
        The file or URI to write. Its extension, .csv or .xlsx, selects the format.

    Returns
    -------
    str
        A line for the summary, which names the file and its number of rows.

    Raises
    ------
    CoboughtError
        If `path` has another extension, or cannot be written.
    """
    table_name = view.main_table_name
    frame = view.run.tables[table_name]
    spark = frame.sparkSession
    check_export_path(spark, path)

    rows = collect_arrow_table(frame.orderBy(view.get_export_order()).limit(MAX_ROWS))
    table = prepare_export_table(rows, view.metadata, view.id_columns, view.load_labels())
    total_count = view.run.get_totals(table_name)["rows"]
    rows_description = _describe_exported_rows(table_name, len(rows), total_count)
    if path.lower().endswith(".csv"):
        file_content = encode_csv(table)
    else:
        file_content = encode_workbook(table, table_name, _list_notes(view, rows_description))
    write_file(spark, path, file_content)
    return f"Export: {redact_uris(path)} ({rows_description})"


def _describe_exported_rows(table_name: str, exported_count: int, total_count: int) -> str:
    if total_count > exported_count:
        return (
            f"the first {exported_count:,} of the {total_count:,} rows of {table_name}; "
            "that is the limit"
        )
    return f"{exported_count:,} rows of {table_name}"


def _list_notes(view: RunView[Any], rows_description: str) -> list[str]:
    notes = [
        f"This workbook contains {rows_description}.",
        *view.describe_input(),
        *view.metadata.remarks,
    ]
    return [render_options(note, Interface.COMMAND_LINE) for note in notes]
