"""Detect the column of customer ids, and hash its values."""

from collections.abc import Sequence

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from cobought._execution.sql import to_column
from cobought.io.column_names import find_columns_by_role
from cobought.io.input_table import InputTable
from cobought.io.text.values import MISSING_VALUE_TOKENS, matches_any_token
from cobought.preprocessing.id_hashing import build_id_hash

# A column with no more distinct values is an attribute, such as a loyalty tier or household size.
MAX_ATTRIBUTE_CARDINALITY = 10
_ID_TYPES = (T.StringType, T.NumericType, T.BinaryType)
_ANONYMOUS_TOKENS = (*MISSING_VALUE_TOKENS, "guest", "anonymous", "unknown")


def find_customer_column(table: InputTable, candidates: Sequence[str]) -> str | None:
    """Return the first candidate with the name, type and cardinality of a customer id, or None."""
    for name in find_columns_by_role("customer", candidates):
        if isinstance(table.get_type(name), _ID_TYPES) and _has_id_cardinality(table, name):
            return name
    return None


def build_customer_hash(table: InputTable, column_name: str) -> Column:
    """Hash the customer id. A missing id, or a token such as "guest", gives null."""
    id_hash = build_id_hash(table, [column_name])
    if isinstance(table.get_type(column_name), T.IntegralType):
        return id_hash
    is_anonymous = matches_any_token(to_column(column_name).cast("string"), _ANONYMOUS_TOKENS)
    return F.when(~is_anonymous, id_hash)


def _has_id_cardinality(table: InputTable, column_name: str) -> bool:
    # The first rows usually suffice, which saves a scan.
    if table.get_sample_rows([column_name])[column_name].nunique() > MAX_ATTRIBUTE_CARDINALITY:
        return True
    distinct_values = table.frame.select(to_column(column_name)).dropna().distinct()
    return distinct_values.limit(MAX_ATTRIBUTE_CARDINALITY + 1).count() > MAX_ATTRIBUTE_CARDINALITY
