"""Compiling the few hot loops."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compiled code releases the GIL. It is cached beside the source, or in the user's home."""

    def compiled(function: Function) -> Function:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # neither place is writable, so each process compiles anew
            return numba.njit(nogil=True, **options)(function)

    return compiled
