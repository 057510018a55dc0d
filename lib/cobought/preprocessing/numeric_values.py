"""The conversion of a wide table's column to floats, shared by fitting and applying its bins."""

import pyarrow as pa
import pyarrow.compute as pc

from cobought._kernels.compilation import Array
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.text.values import MISSING_VALUE_TOKENS, parse_values


def to_float_array(column_name: str, values: pa.Array) -> Array:
    """Convert a column to float64.

    Parameters
    ----------
    column_name : str
        The column's name, for the error message.
    values : pyarrow.Array
        Numbers, booleans or text.

    Returns
    -------
    float64 array
        Text such as "yes" and "no" becomes 1 and 0. A null or a token such as "NA" becomes NaN.

    Raises
    ------
    CoboughtError
        If a value cannot be converted.
    """
    if pa.types.is_string(values.type):
        boolean_digits = parse_values(values, "yes").cast(pa.int8()).cast(pa.string())
        is_missing = pc.is_in(pc.utf8_lower(values), pa.array(MISSING_VALUE_TOKENS))
        values = pc.if_else(is_missing, None, pc.coalesce(boolean_digits, values))
    try:
        return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise CoboughtError(
            f'column "{column_name}" must hold numbers. Check {OPTION.column_kinds}.'
        ) from None
