"""SIMD vectors of 16 float32 for kernels, each instruction with its meaning in plain Python.

LLVM splits them into whatever registers the processor has. Left to itself, it would keep a matrix
product's sums in memory.
"""

import math
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from osotrio.envs.compiler.instructions import instruction
from osotrio.util import Array

LANES = 16
HAS_AVX512 = bool(binding.get_host_cpu_features().get("avx512f"))
"""Whether a vector takes one register of 32, and not two or four of half as many."""

_INDEX = ir.IntType(32)
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _VectorType(types.Type):
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _LLVM_VECTOR)  # type: ignore[no-untyped-call]


_VECTOR = _VectorType("vector")


def aligned_zeros(*shape: int) -> Array:
    """float32 that begins on a cache line, so that no vector lies across two."""
    size = math.prod(shape)
    raw = np.zeros(size + LANES, np.float32)
    return raw[-raw.ctypes.data // raw.itemsize % LANES :][:size].reshape(shape)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, offset = context.make_array(signature.args[0])(context, builder, values[0]), values[1]
    if context.enable_boundscheck:
        for index in (offset, builder.add(offset, offset.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [offset]), _LLVM_VECTOR.as_pointer())


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values), align=4)


@instruction(lambda source, offset: _VECTOR(source, types.int64), _load)
def load(source: Array, offset: int) -> Array:
    return source[offset : offset + LANES].copy()


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _address(context, builder, signature, values), align=4)
    return context.get_dummy_value()


@instruction(lambda target, offset, vector: types.none(target, types.int64, _VECTOR), _store)
def store(target: Array, offset: int, vector: Array) -> None:
    target[offset : offset + LANES] = vector


def _splat(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    first = builder.insert_element(_LLVM_VECTOR(None), values[0], _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))


@instruction(lambda number: _VECTOR(types.float32), _splat)
def splat(number: float) -> Array:
    """The number in every lane."""
    return np.full(LANES, number, np.float32)


@instruction(
    lambda first, second: _VECTOR(_VECTOR, _VECTOR),
    lambda _, builder, __, values: builder.fadd(*values, flags=["contract"]),
)
def add(first: Array, second: Array) -> Array:
    """With `multiply` as an argument, it is one fused instruction where the processor has it."""
    return np.asarray(first + second)


@instruction(
    lambda first, second: _VECTOR(_VECTOR, _VECTOR),
    lambda _, builder, __, values: builder.fmul(*values, flags=["contract"]),
)
def multiply(first: Array, second: Array) -> Array:
    return np.asarray(first * second)


@instruction(
    lambda first, second: _VECTOR(_VECTOR, _VECTOR),
    lambda _, builder, __, values: builder.select(
        builder.fcmp_ordered("<", *values), *values[::-1]
    ),
)
def maximum(first: Array, second: Array) -> Array:
    """NaN in the first stays, so that a diverged network shows."""
    return np.asarray(np.where(first < second, second, first))


@instruction(
    lambda test, vector: _VECTOR(_VECTOR, _VECTOR),
    lambda _, builder, __, values: builder.select(
        builder.fcmp_ordered(">", values[0], _LLVM_VECTOR(None)), values[1], _LLVM_VECTOR(None)
    ),
)
def where_positive(test: Array, vector: Array) -> Array:
    """The vector in the lanes in which `test` is above 0, and 0 in the others."""
    return np.asarray(np.where(test > 0, vector, 0))


def _sum(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (vector,), half = values, LANES // 2
    while half:
        upper = ir.VectorType(_INDEX, LANES)([(lane + half) % LANES for lane in range(LANES)])
        vector, half = (
            builder.fadd(vector, builder.shuffle_vector(vector, vector, upper)),
            half // 2,
        )
    return builder.extract_element(vector, _INDEX(0))


@instruction(lambda vector: types.float32(_VECTOR), _sum)
def sum_lanes(vector: Array) -> float:
    return float(vector.sum())
