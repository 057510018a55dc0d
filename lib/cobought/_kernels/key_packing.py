"""Pack two 32-bit integers into one int64 key, so that pairs sort and hash as scalars.

`pack_keys`, `unpack_high` and `unpack_low` take arrays. Kernels call `pack_key` and `unpack_key`.
"""

from typing import Any

import numpy as np

from cobought._kernels.compilation import Array, inline_macro

LOW_BIT_COUNT = 32
LOW_MASK = (1 << LOW_BIT_COUNT) - 1


def pack_keys(high: Any, low: Any) -> Array:
    """Combine integers or arrays into int64 keys that sort by `high`, then by `low`.

    A key is negative if either part is. Otherwise `high` must be below 2^31, and `low` below 2^32.
    """
    return np.asarray(high, np.int64) << LOW_BIT_COUNT | low


def unpack_high(keys: Array) -> Array:
    """Return the `high` part of each int64 key."""
    return keys >> LOW_BIT_COUNT


def unpack_low(keys: Array) -> Array:
    """Return the `low` part of each int64 key."""
    return keys & LOW_MASK


@inline_macro
def pack_key(high: int, low: int) -> np.int64:
    """In a kernel, `pack_keys` for one pair of integers."""
    return np.int64(high) << LOW_BIT_COUNT | low


@inline_macro
def unpack_key(key: int) -> tuple[int, int]:
    """In a kernel, return the `high` and `low` parts of one int64 key."""
    return key >> LOW_BIT_COUNT, key & LOW_MASK
