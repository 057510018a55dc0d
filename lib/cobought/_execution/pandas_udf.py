"""Create pandas UDFs with the same transport and error handling as block transforms."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import functions as F
from pyspark.sql.types import DataType

from cobought._execution.errors import attach_error_template
from cobought._execution.transport import transform_half_duplex


def create_pandas_udf(function: Callable[..., Any], return_type: DataType | str) -> Any:
    """Create a pandas UDF whose worker sends no output while input is unread.

    Parameters
    ----------
    function : callable
        Called for each batch, with one Series per input column. It returns a Series or, for a
        struct type, a DataFrame. A JobError that it raises can be restored by `translate_errors`.
    return_type : DataType or str
        The Spark type of the result.

    Returns
    -------
    UserDefinedFunction
        To be called with the input columns.
    """

    def apply_to_batches(batches: Iterator[Any]) -> Iterator[Any]:
        with attach_error_template():
            for batch in batches:
                yield function(*_to_tuple(batch))

    # Spark infers the type of the UDF from these annotations.
    def run_task(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.DataFrame]:
        return transform_half_duplex(apply_to_batches, batches, _measure_pandas_bytes)

    return F.pandas_udf(run_task, return_type)  # type: ignore[call-overload]


def _to_tuple(batch: Any) -> tuple[Any, ...]:
    """Spark passes a Series to a UDF of one column, and a tuple of Series to a UDF of several."""
    return batch if isinstance(batch, tuple) else (batch,)


def _measure_pandas_bytes(batch: Any) -> int:
    return int(sum(np.sum(column.memory_usage(index=False)) for column in _to_tuple(batch)))
