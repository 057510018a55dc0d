"""Compute each rule's measures, confidence intervals and significance tests in a pandas UDF.

The UDF needs the four COUNT_COLUMNS. It also reads the *evidence columns* that are present, which
describe a rule beyond its own contingency table. A score whose evidence is absent is NULL.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from cobought._execution.pandas_udf import create_pandas_udf
from cobought._kernels.compilation import Array
from cobought._kernels.ragged import compute_offsets
from cobought.fpm.rules.schema import get_column_type, select_columns_or_null
from cobought.stats.measures import COUNT_COLUMNS, ContingencyCounts
from cobought.stats.scoring import RuleEvidence, score_counts
from cobought.stats.significance import DesignEffects, Generalizations

GENERALIZATIONS_COLUMN = "_generalizations"  # from `pack_generalizations`
IS_PAIR_COLUMN = "_is_pair"  # whether the antecedent has one item; used without the column above
LOG_SEARCH_SPACE_COLUMN = "_log_search_space"  # ln of the multiple-testing correction factor
SIZE_INFLATION_COLUMN = "_size_inflation"
DESIGN_EFFECT_COLUMNS = tuple(f"_effect_{name}" for name in DesignEffects._fields)

_NUMERIC_INPUT_COLUMNS = (
    *COUNT_COLUMNS,
    LOG_SEARCH_SPACE_COLUMN,
    SIZE_INFLATION_COLUMN,
    *DESIGN_EFFECT_COLUMNS,
    "value_antecedent",
    "value_consequent",
    "n_customers",
)
_INPUT_COLUMNS = (*_NUMERIC_INPUT_COLUMNS, GENERALIZATIONS_COLUMN, IS_PAIR_COLUMN)
_PACKED_GENERALIZATION = np.dtype([("antecedent", "<u4"), ("both", "<u4")])


def pack_generalizations(offsets: Array, antecedent_counts: Array, both_counts: Array) -> pa.Array:
    """Pack the counts of each rule's generalizations into one binary value.

    A list column would be slower, as pandas creates one NumPy array for each of its rows.

    Parameters
    ----------
    offsets : Array
        The generalizations of rule i are the entries ``offsets[i]:offsets[i + 1]``.
    antecedent_counts, both_counts : Array
        By generalization, the baskets that contain its antecedent, and both its sides.

    Returns
    -------
    pyarrow.Array
        The values of GENERALIZATIONS_COLUMN.
    """
    records = np.empty(len(antecedent_counts), _PACKED_GENERALIZATION)
    records["antecedent"] = antecedent_counts
    records["both"] = both_counts
    byte_offsets = (offsets * _PACKED_GENERALIZATION.itemsize).astype(np.int32)
    validity_bitmap = None
    buffers = [validity_bitmap, pa.py_buffer(byte_offsets), pa.py_buffer(records)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def score_batch(
    columns: Mapping[str, Any], computed_columns: Sequence[str], alpha: float
) -> pd.DataFrame:
    """Score rules in this process.

    Parameters
    ----------
    columns : mapping of str to pandas.Series, or pandas.DataFrame
        COUNT_COLUMNS and any evidence columns. Other columns are ignored.
    computed_columns : sequence of str
        The scores to compute.
    alpha : float
        The significance level of the tests and the confidence intervals.

    Returns
    -------
    pandas.DataFrame
        The `computed_columns`, with one row per rule.

    Raises
    ------
    CoboughtError
        If the counts of a rule are inconsistent.
    """
    numeric_columns = {
        name: columns[name].to_numpy(np.float64, na_value=np.nan)
        for name in _NUMERIC_INPUT_COLUMNS
        if name in columns
    }
    counts = ContingencyCounts.from_columns(*(numeric_columns[name] for name in COUNT_COLUMNS))
    rule_count = len(counts.total)
    unknown = np.full(rule_count, np.nan)
    antecedent_values = numeric_columns.get("value_antecedent", unknown)
    consequent_values = numeric_columns.get("value_consequent", unknown)
    evidence = RuleEvidence(
        generalizations=_read_generalizations(columns, counts),
        log_search_space=numeric_columns.get(LOG_SEARCH_SPACE_COLUMN, unknown),
        size_inflation=numeric_columns.get(SIZE_INFLATION_COLUMN, unknown),
        design_effects=DesignEffects._make(
            numeric_columns.get(name, np.ones(rule_count)) for name in DESIGN_EFFECT_COLUMNS
        ),
        value=antecedent_values + consequent_values,
        customer_counts=numeric_columns.get("n_customers", unknown),
    )
    return score_counts(counts, computed_columns, alpha, evidence)


def with_scores(
    frame: DataFrame, output_columns: Sequence[str], computed_columns: Sequence[str], alpha: float
) -> DataFrame:
    """Score a DataFrame of rules.

    Parameters
    ----------
    frame : DataFrame
        COUNT_COLUMNS, any evidence columns, and any other columns.
    output_columns : sequence of str
        The columns of the result. One that is not computed comes from `frame`, or else is NULL.
    computed_columns : sequence of str
        The scores to compute.
    alpha : float
        The significance level of the tests and the confidence intervals.

    Returns
    -------
    DataFrame
    """
    input_names = [name for name in frame.columns if name in _INPUT_COLUMNS]

    def score_columns(*columns: pd.Series) -> pd.DataFrame:
        return score_batch(dict(zip(input_names, columns, strict=True)), computed_columns, alpha)

    schema = T.StructType([T.StructField(name, get_column_type(name)) for name in computed_columns])
    # Spark evaluates a non-deterministic UDF only once, even if a filter also uses its result.
    udf = create_pandas_udf(score_columns, schema).asNondeterministic()
    expressions = {name: f"_scores.{name} as {name}" for name in computed_columns}
    return select_columns_or_null(
        frame.withColumn("_scores", udf(*input_names)), output_columns, expressions
    )


def _read_generalizations(
    columns: Mapping[str, Any], counts: ContingencyCounts
) -> Generalizations | None:
    if GENERALIZATIONS_COLUMN in columns:
        return _unpack_generalizations(columns[GENERALIZATIONS_COLUMN].to_numpy())
    if IS_PAIR_COLUMN in columns:
        # The only generalization of x -> Y is {} -> Y, whose counts the rule's own table has.
        # Those of a longer rule are unknown.
        is_pair = columns[IS_PAIR_COLUMN].to_numpy(bool)
        return Generalizations(
            offsets=np.arange(len(is_pair) + 1),
            antecedent=np.where(is_pair, counts.total, np.nan),
            both=counts.consequent,
        )
    return None


def _unpack_generalizations(packed_values: Array) -> Generalizations:
    byte_counts = np.fromiter(map(len, packed_values), np.int64, len(packed_values))
    records = np.frombuffer(b"".join(packed_values), _PACKED_GENERALIZATION)
    return Generalizations(
        offsets=compute_offsets(byte_counts // _PACKED_GENERALIZATION.itemsize),
        antecedent=records["antecedent"].astype(np.float64),
        both=records["both"].astype(np.float64),
    )
