"""Convert schemas between Spark and Arrow.

Private API: `to_arrow_schema`, `from_arrow_schema` and `from_arrow_type` in
`pyspark.sql.pandas.types`. Spark 3.5 has no public equivalent, and the Arrow types must be exactly
those that `mapInArrow` expects. Tested with PySpark 3.5.10 (conf/constraints-oldest.txt) and 4.3.0
(conf/constraints.txt).
"""

import inspect

import pyarrow as pa
from pyspark.sql.pandas import types as pandas_types
from pyspark.sql.types import DataType, StructType


def to_arrow_schema(schema: StructType) -> pa.Schema:
    """Convert a Spark schema. TimestampType becomes a timestamp in UTC."""
    if "timezone" in inspect.signature(pandas_types.to_arrow_schema).parameters:
        return pandas_types.to_arrow_schema(schema, timezone="UTC")
    return pandas_types.to_arrow_schema(schema)  # Spark 3.5 always uses UTC


def to_spark_schema(schema: pa.Schema) -> StructType:
    """Convert an Arrow schema. A timestamp without a time zone becomes TimestampNTZType."""
    return pandas_types.from_arrow_schema(schema, prefer_timestamp_ntz=True)


def to_spark_type(data_type: pa.DataType) -> DataType:
    """Convert one Arrow type, as `to_spark_schema` does. An unsupported type raises."""
    return pandas_types.from_arrow_type(data_type, prefer_timestamp_ntz=True)
