"""Row-level transformations before packing: filters, basket-level fields and collations."""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import Window
from pyspark.sql import functions as F

from cobought._execution.sql import to_column
from cobought.io.column_names import normalize_column_name
from cobought.io.input_table import InputTable

# The baskets of several lines that must show the pattern, if other baskets lack the field.
MIN_FIRST_LINE_EXAMPLES = 5


def find_first_line_columns(
    table: InputTable, basket_cols: Sequence[str], candidates: Sequence[str]
) -> list[str]:
    """Find the columns that have a value only on the first line of a basket.

    E-commerce exports write order-level fields, such as the status, in this way.

    Parameters
    ----------
    table : InputTable
        Rows in the long layout. Only its first rows are examined.
    basket_cols : sequence of str
        The columns of the basket id.
    candidates : sequence of str
        The columns to examine.

    Returns
    -------
    list of str
        The candidates that are empty on every later line of a basket.
    """
    names = [
        name for name in candidates if normalize_column_name(name) not in table.non_null_columns
    ]
    if not names:
        return []
    sample = table.get_sample_rows([*basket_cols, *names]).dropna(subset=list(basket_cols))
    basket_ids = sample[list(basket_cols)]
    is_later_line = (basket_ids == basket_ids.shift()).all(axis=1)
    is_first_line = ~is_later_line
    is_first_of_several = is_first_line & is_later_line.shift(-1, fill_value=False)
    if not is_first_of_several.any():
        return []
    first_line_columns = []
    for name in names:
        has_value = sample[name].notna() & (sample[name] != "")
        if has_value[is_later_line].any():
            continue
        example_count = has_value[is_first_of_several].sum()
        if has_value[is_first_line].all() or example_count >= MIN_FIRST_LINE_EXAMPLES:
            first_line_columns.append(name)
    return first_line_columns


def fill_within_baskets(
    table: InputTable, basket_cols: Sequence[str], column_names: Sequence[str]
) -> InputTable:
    """Fill the null and empty cells of `column_names` from another line of the same basket."""
    frame = table.frame
    basket_window = Window.partitionBy(*map(to_column, basket_cols))
    for name in column_names:
        value = F.when(to_column(name).cast("string") != "", to_column(name))
        frame = frame.withColumn(name, F.coalesce(value, F.max(value).over(basket_window)))
    return replace(table, frame=frame)


def normalize_collated_columns(table: InputTable, column_names: Sequence[str]) -> InputTable:
    """Give equal bytes to the values that a column's collation compares as equal."""
    frame = table.frame
    for name in column_names:
        if " collate " in table.get_type(name).simpleString():
            spelling = F.min(F.collate(to_column(name), "UTF8_BINARY"))
            frame = frame.withColumn(name, spelling.over(Window.partitionBy(to_column(name))))
    return replace(table, frame=frame)


def apply_row_filter(table: InputTable) -> tuple[InputTable, int | None]:
    """Apply ``table.where``. Also return the row count before it, if known without another pass."""
    if not table.where:
        return table, None
    from cobought.io.expressions import filter_rows

    frame, row_count = filter_rows(
        table.frame, table.where, table.value_format, table.partition_columns
    )
    unfiltered_row_count = row_count if table.is_text else None
    return replace(table, frame=frame, where=None), unfiltered_row_count
