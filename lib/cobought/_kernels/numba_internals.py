"""Every use of Numba's private or undocumented API.

Tested on Numba 0.57.1 (conf/constraints-oldest.txt) and 0.68.1 (conf/constraints.txt), the two
ends of the supported range. This module relies on:

- the compiler options ``_nrt``, ``no_cfunc_wrapper`` and ``no_cpython_wrapper``;
- ``numba.core.registry.cpu_target``, in `initialize_compiler`;
- ``Dispatcher.stats.cache_path``, and cache files being named after a function's
  ``__qualname__``, in `compile_with_cache`;
- the target context's ``make_array`` and ``cast``, in `prefetch`.
"""

import os
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core.registry import cpu_target
from numba.extending import intrinsic

# Callers allocate, so kernels need no reference counting (`_nrt`). That makes them faster to run
# and to compile. No kernel is called through a C function pointer.
PRIVATE_KERNEL_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True}
# An inline step is never called from Python.
PRIVATE_INLINE_OPTIONS = {"no_cpython_wrapper": True}

# The arguments of llvm.prefetch that follow the address.
_READ_ACCESS = 0
_MAX_LOCALITY = 3
_DATA_CACHE = 1


def initialize_compiler() -> None:
    """Load Numba's type and code generation registries, which it otherwise loads on first use.

    A process calls this before it forks workers, so that they do not each repeat the work.
    """
    cpu_target.target_context.refresh()


def compile_with_cache(
    function: Callable[..., Any], cache_key: str, options: dict[str, Any]
) -> Callable[..., Any]:
    """Compile `function` on first use, into cache files whose names include `cache_key`.

    Raises RuntimeError or OSError if no cache directory is writable.
    """
    function.__qualname__ = f"{function.__name__}_{cache_key}"
    dispatcher = numba.njit(cache=True, **options)(function)
    # For code in a zip file, Numba selects a directory without checking that it is writable.
    os.makedirs(dispatcher.stats.cache_path, exist_ok=True)
    return dispatcher


@intrinsic
def prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
    """In a kernel, start loading ``array[index]`` into the CPU cache. Any `index` is safe."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array_type, index_type = signature.args
        array_value, index_value = arguments
        data_pointer = context.make_array(array_type)(context, builder, array_value).data
        offset = context.cast(builder, index_value, index_type, numba.intp)
        address = builder.bitcast(builder.gep(data_pointer, [offset]), ir.IntType(8).as_pointer())
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        builder.call(
            function, [address, int32(_READ_ACCESS), int32(_MAX_LOCALITY), int32(_DATA_CACHE)]
        )

    return numba.void(array, index), generate_code
