import pyarrow as pa
import pytest
from pyspark.sql import types as T

from cobought._execution.schemas import to_arrow_schema, to_spark_schema, to_spark_type


@pytest.mark.core
@pytest.mark.parametrize(
    ("spark_type", "arrow_type"),
    [
        (T.TimestampType(), pa.timestamp("us", "UTC")),
        (T.TimestampNTZType(), pa.timestamp("us")),
        (T.ArrayType(T.StringType()), pa.list_(pa.string())),
    ],
)
def test_schema_conversions_map_types_in_both_directions(spark_type, arrow_type):
    spark_schema = T.StructType().add("value", spark_type)
    assert to_arrow_schema(spark_schema).types == [arrow_type]
    assert to_spark_schema(pa.schema({"value": arrow_type})) == spark_schema
    assert to_spark_type(arrow_type) == spark_type
