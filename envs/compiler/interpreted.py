"""Runs kernels as plain Python, for a debugger, when `NUMBA_DISABLE_JIT=1` is set."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


class _KernelArray(np.ndarray):
    """Behaves as in compiled code: numbers are read at 64 bits, and records have attributes.

    A field may not share its name with an attribute of arrays, such as `size`.
    """

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        if isinstance(item, np.signedinteger):
            return np.int64(item)
        return item.view((np.record, item.dtype)) if isinstance(item, np.void) else item


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """An entry point without compiling. Hashes overflow by design, so that warns of nothing."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            result = function(*map(as_kernel_array, arguments))
        return result.item() if isinstance(result, np.generic) else result

    return call


def as_kernel_array(value: Any) -> Any:
    if isinstance(value, tuple):
        return type(value)(*map(as_kernel_array, value))
    return value.view(_KernelArray) if isinstance(value, np.ndarray) else value
