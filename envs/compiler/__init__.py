"""Compiles kernels with Numba, and caches them. No other package uses Numba's internals."""

from osotrio.envs.compiler.decorators import (
    compile_ahead,
    entry_point,
    inlined,
    kernel,
    long_entry_point,
    specialize,
    unchecked,
)

__all__ = [
    "compile_ahead",
    "entry_point",
    "inlined",
    "kernel",
    "long_entry_point",
    "specialize",
    "unchecked",
]
