"""Add the internal columns that are computed from input columns.

They are the customer hash, the split key, the return flag, the comparison group and the line value.
"""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from cobought._execution.sql import to_column
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.column_names import (
    CUSTOMER_COLUMN,
    GROUP_COLUMN,
    RETURNED_COLUMN,
    SPLIT_COLUMN,
    VALUE_COLUMN,
    find_columns_by_role,
)
from cobought.io.input_table import InputTable
from cobought.preprocessing.config import AttributeColumns, LayoutConfig
from cobought.preprocessing.customers import build_customer_hash
from cobought.preprocessing.id_hashing import build_content_hash, build_id_hash
from cobought.preprocessing.layouts import check_scalar_columns

_NEGATIVE_NUMBER_PATTERN = r"^[-(]\d"  # -1, or (1) in accounting notation


def add_derived_columns(
    table: InputTable,
    layout: LayoutConfig,
    attributes: AttributeColumns,
    *,
    item_columns: Sequence[str],
    customer_column: str | None,
    sql_columns: Sequence[str],
) -> InputTable:
    """Add each internal column that the job needs and the input supports.

    Parameters
    ----------
    table : InputTable
        The input rows.
    layout : LayoutConfig
        The resolved layout.
    attributes : AttributeColumns
        The attributes that the job needs.
    item_columns : sequence of str
        The columns that hold items. They are the split key of baskets without an id.
    customer_column : str or None
        The column of customer ids.
    sql_columns : sequence of str
        The columns that the row filter or the group expression refers to. The user has already
        considered these, so they are not checked for negative quantities.

    Returns
    -------
    InputTable
        `table` with the added columns.

    Raises
    ------
    CoboughtError
        If the customer column is not scalar, or an expression is invalid.
    """
    columns = {}
    if customer_column is not None:
        check_scalar_columns(table, [customer_column], f"Check {OPTION.customer_col}.")
        columns[CUSTOMER_COLUMN] = build_customer_hash(table, customer_column)
    if attributes.split_by is not None:
        columns[SPLIT_COLUMN] = _build_split_key(table, layout, attributes, item_columns)
    if layout.name == "long":
        is_returned = _build_return_flag(table, sql_columns)
        if is_returned is not None:
            columns[RETURNED_COLUMN] = is_returned
    if columns:
        table = replace(table, frame=table.frame.withColumns(columns))
    if attributes.group_sql:
        table = replace(table, frame=_add_group_column(table, attributes.group_sql))
    if attributes.value_sql:
        table = replace(table, frame=_add_value_column(table, attributes.value_sql))
    return table


def _build_split_key(
    table: InputTable,
    layout: LayoutConfig,
    attributes: AttributeColumns,
    item_columns: Sequence[str],
) -> Column:
    """Hash the `split_by` columns, else the input's basket id, else the basket's content."""
    basket_ids = [name for name in layout.basket_cols if name not in table.generated_id_columns]
    id_columns = attributes.split_by or basket_ids
    if id_columns:
        return build_id_hash(table, id_columns)
    feature_columns = [name for name in item_columns if name not in attributes.target]
    return build_content_hash(table, feature_columns)


def _build_return_flag(table: InputTable, sql_columns: Sequence[str]) -> Column | None:
    """Whether a line's quantity is negative, or None if there is no usable quantity column."""
    candidates = [name for name in table.columns if name not in sql_columns]
    quantity_columns = find_columns_by_role("quantity", candidates)
    if not quantity_columns:
        return None
    name = quantity_columns[0]
    if isinstance(table.get_type(name), T.StringType):
        return to_column(name).rlike(_NEGATIVE_NUMBER_PATTERN)
    if isinstance(table.get_type(name), T.NumericType):
        return to_column(name) < 0
    return None


def _add_group_column(table: InputTable, sql: str) -> DataFrame:
    from cobought.io.expressions import with_expression

    frame = with_expression(table.frame, GROUP_COLUMN, sql, table.value_format, OPTION.by)
    return frame.withColumn(GROUP_COLUMN, F.col(GROUP_COLUMN).cast("string"))


def _add_value_column(table: InputTable, sql: str) -> DataFrame:
    from cobought.io.expressions import with_expression

    option = OPTION.value_col
    frame = with_expression(table.frame, VALUE_COLUMN, sql, table.value_format, option, "number")
    if not isinstance(frame.schema[VALUE_COLUMN].dataType, T.NumericType):
        raise CoboughtError(f'{option} "{sql}" must give a number.')
    return frame.withColumn(VALUE_COLUMN, F.col(VALUE_COLUMN).cast("double"))
