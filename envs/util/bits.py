"""Single machine instructions that Numba does not offer, each with its meaning in plain Python."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from osotrio.envs.util.compiled import INLINE_OPTIONS, Array

_WORD = ir.IntType(64)
_intrinsic: Callable[[Any], Any] = intrinsic  # Callers leave out the first argument.


def count_bits(bits: int) -> int:
    return int(bits).bit_count()


def lowest_bit(bits: int) -> int:
    """The index of the lowest set bit. `bits` may not be 0."""
    return (int(bits) & -int(bits)).bit_length() - 1


def store_bytes(target: Array, offset: int, word: int, count: int) -> None:
    """Write the lowest `count` bytes of `word` into a flat int8 array, the lowest first."""
    little_endian = int(word).to_bytes(_WORD.width // 8, "little", signed=True)
    target[offset : offset + count] = memoryview(little_endian).cast("b")[:count]


@_intrinsic
def _population(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@_intrinsic
def _trailing_zeros(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@_intrinsic
def _store(typing: Any, target: Any, offset: Any, word: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, values[0])
        offset, word, count = values[1:]
        if context.enable_boundscheck:
            for index in (offset, builder.sub(builder.add(offset, count), _WORD(1))):
                cgutils.do_boundscheck(context, builder, index, array.nitems)
        word = word if sys.byteorder == "little" else builder.bswap(word)
        source = cgutils.alloca_once_value(builder, word)
        cgutils.raw_memcpy(builder, builder.gep(array.data, [offset]), source, count, 1)

    return types.none(target, types.int64, types.int64, types.int64), generate


_compiled_as = functools.partial(overload, jit_options=INLINE_OPTIONS, strict=False)
_compiled_as(count_bits)(lambda bits: lambda bits: _population(bits))
_compiled_as(lowest_bit)(lambda bits: lambda bits: _trailing_zeros(bits))
_compiled_as(store_bytes)(lambda *_: lambda array, at, word, count: _store(array, at, word, count))
