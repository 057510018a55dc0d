"""Map Arrow types to those that Spark supports, and find the common type of two Spark types."""

import pyarrow as pa
from pyspark.sql import types as T

from cobought._execution.arrow import to_plain_type

_UINT64_DIGITS = 20
# Spark has no unsigned integers, so each maps to the next wider signed type.
_SPARK_COMPATIBLE_TYPE_BY_NAME = {
    "uint8": pa.int16(),
    "uint16": pa.int32(),
    "uint32": pa.int64(),
    "uint64": pa.decimal128(_UINT64_DIGITS),
    "date64[ms]": pa.date32(),
}
# Within each list, a type can be cast to any later one without loss.
_WIDENING_ORDERS: list[list[T.DataType]] = [
    [T.ByteType(), T.ShortType(), T.IntegerType(), T.LongType(), T.DecimalType(_UINT64_DIGITS, 0)],
    [T.FloatType(), T.DoubleType()],
]


def to_spark_compatible_type(data_type: pa.DataType) -> pa.DataType:
    """Return the closest Arrow type that has a Spark equivalent, converting nested types too."""
    storage_type = getattr(data_type, "storage_type", data_type)  # of an extension type
    data_type = to_plain_type(storage_type)
    if pa.types.is_list(data_type):
        return pa.list_(to_spark_compatible_type(data_type.value_type))
    if pa.types.is_struct(data_type):
        fields = [(field.name, to_spark_compatible_type(field.type)) for field in data_type]
        return pa.struct(fields)
    if pa.types.is_timestamp(data_type):
        return pa.timestamp("us", data_type.tz)
    if pa.types.is_fixed_size_binary(data_type):
        return pa.binary()
    return _SPARK_COMPATIBLE_TYPE_BY_NAME.get(str(data_type), data_type)


def find_common_type(left: T.DataType, right: T.DataType) -> T.DataType | None:
    """Find a type in which columns of both types can be read.

    Parameters
    ----------
    left, right : DataType
        Spark types. The null type is compatible with any other.

    Returns
    -------
    DataType or None
        The wider of two integer or two floating-point types; for arrays, an array of the common
        element type; for structs, the fields that both have. None if there is no such type.
    """
    if left == T.NullType():
        return right
    if right in (T.NullType(), left):
        return left
    if isinstance(left, T.ArrayType) and isinstance(right, T.ArrayType):
        element_type = find_common_type(left.elementType, right.elementType)
        return None if element_type is None else T.ArrayType(element_type)
    if isinstance(left, T.StructType) and isinstance(right, T.StructType):
        shared_fields = [field for field in left if field in right.fields]
        return T.StructType(shared_fields) if shared_fields else None
    for order in _WIDENING_ORDERS:
        if left in order and right in order:
            return max(left, right, key=order.index)
    return None
