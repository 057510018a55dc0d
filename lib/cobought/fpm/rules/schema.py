"""The columns of the rule table: their names, order and types."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from cobought._execution.schemas import to_spark_schema
from cobought._execution.sql import quote_identifier
from cobought.stats.columns import CUSTOMER_AND_VALUE_COLUMNS, SCORED_COLUMNS, TEST_RESULT_COLUMNS
from cobought.stats.measures import COUNT_COLUMNS

RULE_SIDES = ("antecedent", "consequent")
RULE_STATISTIC_COLUMNS = (*COUNT_COLUMNS, *SCORED_COLUMNS, *CUSTOMER_AND_VALUE_COLUMNS)
_BOOLEAN_COLUMNS = (*TEST_RESULT_COLUMNS, "confirmed")
_INTEGER_COLUMNS = (*COUNT_COLUMNS, "n_customers")


def list_rule_columns(segment_by: Sequence[str]) -> list[str]:
    """Return the column names of the rule table, in order."""
    return [*segment_by, "rule_id", *RULE_SIDES, *RULE_STATISTIC_COLUMNS]


def build_rule_schema(segment_schema: pa.Schema, item_type: pa.DataType) -> T.StructType:
    """Return the Spark schema of the rule table, with the columns of `list_rule_columns`."""
    side_fields = [(side, pa.list_(item_type)) for side in RULE_SIDES]
    key_schema = pa.schema([*segment_schema, ("rule_id", pa.int64()), *side_fields])
    statistic_fields = [
        T.StructField(name, get_column_type(name)) for name in RULE_STATISTIC_COLUMNS
    ]
    return T.StructType([*to_spark_schema(key_schema), *statistic_fields])


def get_column_type(name: str) -> T.DataType:
    """Return the Spark type of a count, measure or test result column."""
    if name in _BOOLEAN_COLUMNS:
        return T.BooleanType()
    if name in _INTEGER_COLUMNS:
        return T.LongType()
    return T.DoubleType()


def get_sql_type(name: str) -> str:
    """Return `get_column_type(name)` as a SQL type name."""
    return get_column_type(name).simpleString()


def select_columns_or_null(
    frame: DataFrame, column_names: Sequence[str], expressions: Mapping[str, str] | None = None
) -> DataFrame:
    """Select columns, with typed NULLs for those that `frame` lacks.

    Parameters
    ----------
    frame : DataFrame
    column_names : sequence of str
        The columns of the result, in order.
    expressions : mapping of str to str, optional
        By column name, SQL of the form ``<expression> as <name>``. It takes precedence over a
        column of `frame`.

    Returns
    -------
    DataFrame
    """
    # SQL text, because each Column object would cost several calls to the JVM.
    sql_by_name = {name: quote_identifier(name) for name in frame.columns}
    sql_by_name.update(expressions or {})
    for name in column_names:
        if name not in sql_by_name:
            sql_by_name[name] = f"cast(null as {get_sql_type(name)}) as {name}"
    return frame.selectExpr(*(sql_by_name[name] for name in column_names))


def with_rule_id(rules: DataFrame) -> DataFrame:
    """Add `rule_id`, a 64-bit hash of the two sides that is equal for all integer item types."""
    has_integer_items = dict(rules.dtypes)["antecedent"].endswith("int>")
    sides = [f"cast({side} as array<bigint>)" if has_integer_items else side for side in RULE_SIDES]
    return rules.withColumn("rule_id", F.expr(f"xxhash64(size(antecedent), {', '.join(sides)})"))
