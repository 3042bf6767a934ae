"""Compiling the few hot loops."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic


def kernel[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Compiled code releases the GIL. It is cached beside the source, or in the user's home."""

    def compiled(function: Function) -> Function:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # neither place is writable, so each process compiles anew
            return numba.njit(nogil=True, **options)(function)

    return compiled


def _prefetch(_: Any, array: Any, place: Any) -> Any:
    """In a kernel, has the processor start fetching `array[place]`, which need not exist."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), ir.IntType(8).as_pointer())
        hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]  # to read, to keep close, as data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in (address, *hints)])
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *hints])

    return numba.void(array, numba.int64), emit


prefetch: Any = intrinsic(_prefetch)  # called without its first argument
