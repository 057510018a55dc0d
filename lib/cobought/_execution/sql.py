"""Build Spark SQL text with correct quoting, and report errors in the SQL of an option."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from cobought._execution.errors import is_transient, summarize_error
from cobought.exceptions import CoboughtError


def quote_identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def to_column(name: str) -> Column:
    """Refer to the column `name`, without interpreting a dot as access to a nested field."""
    return F.col(quote_identifier(name))


def quote_string(value: str) -> str:
    """Return `value` as a SQL string literal."""
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    escaped = escaped.replace("$", "\\u0024")  # Spark substitutes ${...} even inside a literal
    return f"'{escaped}'"


def get_column_types(schema: StructType) -> dict[str, str]:
    """Map each column name to its SQL type, such as "array<string>"."""
    return {field.name: field.dataType.simpleString() for field in schema}


def to_ddl(column_types: dict[str, str]) -> str:
    """Format a mapping of column names to SQL types as a DDL column list."""
    return ", ".join(
        f"{quote_identifier(name)} {sql_type}" for name, sql_type in column_types.items()
    )


def build_utc_timestamp_sql(microseconds_sql: str) -> str:
    """Return SQL that converts microseconds since the Unix epoch to a TIMESTAMP_NTZ in UTC."""
    return f"timestamp_ntz '1970-01-01' + ({microseconds_sql}) * interval '0.000001' second"


@contextmanager
def explain_sql_errors(option: str, sql: str) -> Iterator[None]:
    """Report a Spark error in the enclosed block as an error in the user's SQL.

    Parameters
    ----------
    option : str
        The option that supplied the SQL, such as ``OPTION.where``.
    sql : str
        The SQL as the user wrote it.

    Raises
    ------
    CoboughtError
        In place of any PySparkException that is not transient.
    """
    try:
        yield
    except PySparkException as error:
        if is_transient(error):
            raise
        raise CoboughtError(f'bad SQL in {option} "{sql}": {summarize_error(error)}') from None


def analyze_plan(frame: DataFrame) -> DataFrame:
    """Return `frame`, but raise now if its plan is invalid."""
    # Spark Connect analyzes a plan only when it needs a schema that the client cannot infer.
    frame.selectExpr("*").schema  # noqa: B018
    return frame
