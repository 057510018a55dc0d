"""The decorators that compile kernels, and the conventions that kernels follow.

Disk cache
----------
Numba invalidates a cached kernel only when the kernel's own file changes, although the machine code
also contains inline steps, constants and NamedTuple layouts from other files. `kernel` therefore
adds a hash of all source files of this package to the cache key, which makes a stale entry
impossible. A kernel may use any definition in this package, and none from the rest of cobought.

Notation
--------
``int32[node_count]`` is a C-contiguous array of that dtype and size. A kernel writes its result to
`out`. A scratch array has no meaning outside the call.

Idioms
------
Kernels are the hot path, so these forms are deliberate:

- No allocation and no bounds checks. The caller sizes every array, and checks each size that a
  user controls (see `limits`). If the output size is unknown, the kernel returns when its buffer
  is full, and the caller resumes it. A scalar that must survive the call is an array of size 1.
- Unsigned indices, as in ``values[np.uint64(index)]``. For a signed index, Numba emits a test for
  wraparound, which also prevents vectorization. Both operands of a sum are cast, because Numba
  types uint64 + int64 as float64.
- Casts of arguments. Numba compiles an inline step once for each combination of argument types.
- Branchless appends: ``out[size] = value``, then ``size += condition``. A rejected value is
  overwritten by the next, which is cheaper than a mispredicted branch.
- Fixed-width inner loops. A loop of constant length compiles to a few vector instructions, with no
  branch on the remainder. It overruns the end of the data, so the arrays end in padding.
- Stamps. ``last_row[value] == row`` tests membership in the current row, and unlike a boolean
  array it needs no reset between rows.
"""

import hashlib
from collections.abc import Callable
from importlib import resources
from typing import Any

import numba
from numpy.typing import NDArray

from cobought._kernels.numba_internals import (
    PRIVATE_INLINE_OPTIONS,
    PRIVATE_KERNEL_OPTIONS,
    compile_with_cache,
)

Array = NDArray[Any]

# Without the GIL, kernels run in parallel where tasks are threads. NumPy's error model omits the
# check for division by zero.
_OPTIONS = {"nogil": True, "error_model": "numpy", **PRIVATE_KERNEL_OPTIONS}
_HASH_LENGTH = 12  # hexadecimal digits


def hash_package_sources(package: str) -> str:
    """Hash the Python files of `package`, which may be in a directory or in a zip file."""
    digest = hashlib.sha256()
    for file in sorted(resources.files(package).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".py"):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:_HASH_LENGTH]


SOURCE_HASH = hash_package_sources("cobought._kernels")


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, and cache it on disk if a cache directory is writable."""
    try:
        return compile_with_cache(function, SOURCE_HASH, _OPTIONS)
    except (RuntimeError, OSError):
        return numba.njit(**_OPTIONS)(function)


def inline_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile an inline step: a function that only kernels call, and that LLVM inlines."""
    return numba.njit(forceinline=True, **PRIVATE_INLINE_OPTIONS, **_OPTIONS)(function)


def inline_macro(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `inline_kernel`, but Numba substitutes the body at each call, before type inference.

    Use it for a short body without loops, which then compiles faster. Others compile more slowly.
    """
    return numba.njit(inline="always", **_OPTIONS)(function)
