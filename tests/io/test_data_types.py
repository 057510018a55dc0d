"""Conversion and merging of column types."""

import pyarrow as pa
import pytest
from pyspark.sql import types as T

from cobought.io.data_types import find_common_type, to_spark_compatible_type

SKU_STRUCT = T.StructType().add("sku", T.StringType())
SKU_AND_PRICE_STRUCT = T.StructType().add("sku", T.StringType()).add("price", T.DoubleType())


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (T.IntegerType(), T.LongType(), T.LongType()),
        (T.NullType(), T.DateType(), T.DateType()),
        (T.ArrayType(T.FloatType()), T.ArrayType(T.DoubleType()), T.ArrayType(T.DoubleType())),
        (SKU_STRUCT, SKU_AND_PRICE_STRUCT, SKU_STRUCT),
        (T.LongType(), T.DoubleType(), None),
        (T.ArrayType(T.LongType()), T.ArrayType(T.StringType()), None),
    ],
)
def test_find_common_type_widens_in_either_argument_order(left, right, expected):
    assert find_common_type(left, right) == expected
    assert find_common_type(right, left) == expected


@pytest.mark.parametrize(
    ("data_type", "expected"),
    [
        (pa.uint8(), pa.int16()),
        (pa.list_(pa.uint32()), pa.list_(pa.int64())),
        (pa.timestamp("ns", "UTC"), pa.timestamp("us", "UTC")),
        (pa.binary(16), pa.binary()),
    ],
)
def test_to_spark_compatible_type_replaces_unsupported_types(data_type, expected):
    assert to_spark_compatible_type(data_type) == expected
