"""Decorators that compile with Numba: kernels for compiled callers, entry points for Python."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable
from numpy.typing import NDArray

from osotrio.envs.util.cache import keep_on_disk
from osotrio.envs.util.interpreted import interpreted

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime, passing an array costs no reference counting, and nothing can allocate.
KERNEL_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INLINE_OPTIONS: Any = {**KERNEL_OPTIONS, "forceinline": True}

_IS_INTERPRETED: bool = numba.config.DISABLE_JIT  # type: ignore[attr-defined]


def kernel(function: Function) -> Function:
    """Compile `function` wherever compiled code calls it. From Python it runs as plain Python."""
    return register_jitable(**KERNEL_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A small kernel on a hot path, where passing its arrays would cost as much as its work."""
    return register_jitable(**INLINE_OPTIONS)(function)


def entry_point(function: Function) -> Function:
    """Compile `function` for calls from Python, and keep the machine code on disk."""
    return _cached(function, nogil=False)


def long_entry_point(function: Function) -> Function:
    """An entry point that works for long enough to let other threads run meanwhile."""
    return _cached(function, nogil=True)


def _cached(function: Function, nogil: bool) -> Function:
    if _IS_INTERPRETED:
        return cast(Function, interpreted(function))
    dispatcher = numba.njit(**KERNEL_OPTIONS, nogil=nogil)(function)
    keep_on_disk(dispatcher)
    return cast(Function, dispatcher)


def specialize(function: Function, *examples: Any) -> Function:
    """An entry point's code for arguments just like these, called without checking their types."""
    if _IS_INTERPRETED:
        return function
    dispatcher: Any = function
    return cast(Function, dispatcher.compile(tuple(map(numba.typeof, examples))))
