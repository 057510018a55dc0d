"""Packed keys against integer arithmetic."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from _kernels.strategies import few_examples
from cobought._kernels import key_packing
from cobought._kernels.limits import MAX_INT32, MAX_UINT32

high_parts = st.integers(0, MAX_INT32)
low_parts = st.integers(0, MAX_UINT32)


@few_examples
@given(high_parts, low_parts)
@example(MAX_INT32, MAX_UINT32)
def test_pack_keys_and_pack_key_equal_positional_notation(high, low):
    expected = high * 2**32 + low
    assert key_packing.pack_keys(np.array([high], np.int32), low).tolist() == [expected]
    assert key_packing.pack_key(high, low) == expected


@few_examples
@given(st.integers(0, 2**63 - 1))
@example(2**63 - 1)
def test_unpacking_equals_divmod(key):
    high, low = divmod(key, 2**32)
    assert key_packing.unpack_high(np.array([key])).tolist() == [high]
    assert key_packing.unpack_low(np.array([key])).tolist() == [low]
    assert key_packing.unpack_key(key) == (high, low)
