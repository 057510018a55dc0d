"""Convert the objects that the Python API accepts to an `InputTable`."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from cobought._execution.frames import create_frame
from cobought.exceptions import CoboughtError
from cobought.io.data_types import to_spark_compatible_type
from cobought.io.input_table import InputTable

_BASKET_ID_COLUMN = "basket"
# Arrow infers the null type for a column without values. Such a column is given string items.
_NULL_TYPE_REPLACEMENTS = {pa.null(): pa.string(), pa.list_(pa.null()): pa.list_(pa.string())}


def to_input_table(data: Any, name: str = "the input") -> InputTable:
    """Wrap a Spark DataFrame, or copy local data to the active Spark session.

    Parameters
    ----------
    data : Spark DataFrame, pandas DataFrame, pandas Series or iterable
        A Series or an iterable of collections has one basket per element, and gives the columns
        `basket` (the index) and `items`. An iterable of scalars is a single basket.
    name : str
        How error messages refer to `data`.

    Returns
    -------
    InputTable

    Raises
    ------
    CoboughtError
        If `data` has another type, if a column mixes types, or if no Spark session is active.
    """
    if hasattr(type(data), "sparkSession"):  # a DataFrame of classic Spark or of Spark Connect
        return InputTable(data, name)
    if isinstance(data, pd.DataFrame):
        return InputTable(_to_spark_frame(data, name), name)
    frame = _to_spark_frame(_to_basket_frame(data, name), name)
    return InputTable(frame, name, generated_id_columns=(_BASKET_ID_COLUMN,))


def _to_basket_frame(data: Any, name: str) -> pd.DataFrame:
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        raise CoboughtError(
            f"{name} must be a Spark or pandas DataFrame, or a list or Series of baskets, "
            f"not {type(data).__name__}."
        )
    baskets = data if isinstance(data, pd.Series) else _to_basket_series(data)
    basket_ids = baskets.index
    if isinstance(basket_ids, pd.MultiIndex):
        basket_ids = basket_ids.map(str)
    return pd.DataFrame({_BASKET_ID_COLUMN: basket_ids, "items": baskets.to_numpy()})


def _to_basket_series(data: Iterable[Any]) -> pd.Series:
    elements = pd.Series(list(data), dtype=object)
    is_single_basket = not elements.map(pd.api.types.is_list_like).any()
    return pd.Series([list(elements)]) if is_single_basket else elements


def _to_spark_frame(data: pd.DataFrame, name: str) -> DataFrame:
    spark = SparkSession.getActiveSession()
    if spark is None:
        raise CoboughtError("start Spark first: pyspark.sql.SparkSession.builder.getOrCreate().")
    try:
        arrays = [_to_arrow_array(values) for _, values in data.items()]
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise CoboughtError(f"a column of {name} mixes types: {error}") from None
    column_names = [str(label) for label in data.columns]
    return create_frame(spark, pa.table(arrays, column_names))


def _to_arrow_array(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if values.dtype == object and pd.api.types.infer_dtype(values) == "mixed":
        values = values.map(_convert_set_to_list)
    array = pa.array(values, from_pandas=True)
    data_type = pa.int64() if array.type == pa.uint64() else to_spark_compatible_type(array.type)
    data_type = _NULL_TYPE_REPLACEMENTS.get(data_type, data_type)
    return array.cast(data_type, safe=False)


def _convert_set_to_list(value: Any) -> Any:
    return list(value) if isinstance(value, set | frozenset) else value
