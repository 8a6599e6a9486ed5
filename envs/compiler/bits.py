"""Single machine instructions that Numba does not offer, each with its meaning in plain Python."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from osotrio.envs.compiler.instructions import instruction
from osotrio.util import Array

ONE_HOTS, ONE_HOT_BYTES = 8, 6

_WORD = ir.IntType(64)
_INT = types.int64


@instruction(lambda bits: _INT(_INT), lambda _, builder, __, values: builder.ctpop(values[0]))
def count_bits(bits: int) -> int:
    return int(bits).bit_count()


@instruction(
    lambda bits: _INT(_INT), lambda _, builder, __, values: builder.cttz(*values, cgutils.true_bit)
)
def lowest_bit(bits: int) -> int:
    """The index of the lowest set bit. `bits` may not be 0."""
    return (int(bits) & -int(bits)).bit_length() - 1


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, offset, word, count = values
    address = _address(context, builder, signature.args[0], array, offset, count)
    source = cgutils.alloca_once_value(builder, _little_endian(builder, word))
    cgutils.raw_memcpy(builder, address, source, count, 1)
    return context.get_dummy_value()


@instruction(lambda target, offset, word, count: types.none(target, _INT, _INT, _INT), _store)
def store_bytes(target: Array, offset: int, word: int, count: int) -> None:
    """Write the lowest `count` bytes of `word`, the lowest first, so many bytes into an array."""
    little_endian = int(word).to_bytes(_WORD.width // 8, "little", signed=True)
    target.view("i1")[offset : offset + count] = memoryview(little_endian).cast("b")[:count]


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, offset = values
    address = _address(context, builder, signature.args[0], array, offset, _WORD(8))
    word = builder.load(builder.bitcast(address, _WORD.as_pointer()), align=1)
    return _little_endian(builder, word)


@instruction(lambda source, offset: _INT(source, _INT), _load)
def load_word(source: Array, offset: int) -> int:
    """Eight bytes, the lowest first, from so many bytes into an array."""
    return int.from_bytes(source.view("i1")[offset : offset + 8].tobytes(), "little", signed=True)


def _store_one_hots(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (target, offset, source, first, shared), size = values, ONE_HOTS * ONE_HOT_BYTES
    numbers, byte = ir.VectorType(ir.IntType(32), ONE_HOTS), ir.IntType(8)
    few, many = ir.VectorType(byte, ONE_HOTS), ir.VectorType(byte, size)
    rows, places = zip(*(divmod(index, ONE_HOT_BYTES) for index in range(size)), strict=True)

    def pick(vector: Any, lanes: Any) -> Any:
        return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), size)(lanes))

    at = builder.mul(first, _WORD(4))
    at = _address(context, builder, signature.args[2], source, at, _WORD(4 * ONE_HOTS))
    hot = builder.trunc(builder.load(builder.bitcast(at, numbers.as_pointer()), align=1), few)
    ones = builder.zext(builder.icmp_signed("==", pick(hot, rows), many(places)), many)
    others = pick(builder.bitcast(_little_endian(builder, shared), few), places)
    at = _address(context, builder, signature.args[0], target, offset, _WORD(size))
    builder.store(builder.or_(ones, others), builder.bitcast(at, many.as_pointer()), align=1)
    return context.get_dummy_value()


@instruction(
    lambda target, offset, source, first, shared: types.none(target, _INT, source, _INT, _INT),
    _store_one_hots,
)
def store_one_hots(target: Array, offset: int, source: Array, first: int, shared: int) -> None:
    """For each of eight int32s, write the six lowest bytes of `shared` with a 1 in that byte."""
    for row in range(ONE_HOTS):
        word = shared | 1 << 8 * int(source[first + row])
        store_bytes(target, offset + row * ONE_HOT_BYTES, word, ONE_HOT_BYTES)


def _address(context: Any, builder: Any, kind: Any, value: Any, offset: Any, count: Any) -> Any:
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        size = builder.mul(array.nitems, array.itemsize)
        for index in (offset, builder.sub(builder.add(offset, count), _WORD(1))):
            cgutils.do_boundscheck(context, builder, index, size)
    return builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [offset])


def _little_endian(builder: Any, word: Any) -> Any:
    return word if sys.byteorder == "little" else builder.bswap(word)
