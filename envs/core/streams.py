"""Random numbers for compiled code. A stream is one integer in an array."""

import hashlib

import numpy as np

from osotrio.envs.compiler import entry_point, inlined
from osotrio.util import Array

_ODD = np.uint64(0x9E3779B97F4A7C15)
_FRACTION_BITS = 53


@inlined
def mix(key: int, value: int) -> int:
    """Fold a value into a hash."""
    bits = np.uint64(key ^ value) * _ODD
    bits = (bits ^ bits >> np.uint64(29)) * _ODD
    return np.int64(bits ^ bits >> np.uint64(32))  # type: ignore[return-value]


@inlined
def sample(streams: Array, index: int) -> float:
    """A stream's next number from [0, 1)."""
    streams[index] += 1
    bits = mix(mix(streams[index], 0), 1) & (1 << _FRACTION_BITS) - 1
    return bits / (1 << _FRACTION_BITS)


def new_stream(seed: int) -> int:
    """A stream's start, which leaves room to count up. A vector seeds thousands at each reset."""
    return int.from_bytes(hashlib.blake2b(b"%d" % seed, digest_size=8).digest()) >> 2


def samples(streams: Array, rows: Array, count: int) -> Array:
    """`(rows, count)` numbers, each row's from its own stream."""
    numbers = np.empty((len(rows), count))
    _fill_samples(streams, rows, numbers)
    return numbers


@entry_point
def _fill_samples(streams: Array, rows: Array, numbers: Array) -> None:
    for index in range(len(rows)):
        for column in range(numbers.shape[1]):
            numbers[index, column] = sample(streams, rows[index])
