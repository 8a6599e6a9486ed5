"""Counting and picking among the ones of an int8 mask, eight at a time."""

from typing import Any

import numpy as np

from osotrio.envs.compiler import inlined
from osotrio.envs.compiler.bits import count_bits, load_word, lowest_bit
from osotrio.util import Array

_ONES: Any = np.int64(0x0101010101010101)


@inlined
def count_legal(mask: Array) -> int:
    count = 0
    for first in range(0, len(mask) - 7, 8):
        count += count_bits(load_word(mask, first))
    for action in range(len(mask) & ~7, len(mask)):
        count += mask[np.uint64(action)]
    return count


@inlined
def nth_legal(mask: Array, to_skip: int) -> int:
    """The legal action that follows so many others."""
    action, so_far, skipped = 0, 0, 0
    for first in range(0, len(mask) - 7, 8):  # With no early exit, which would be mispredicted.
        so_far += count_bits(load_word(mask, first))
        action, skipped = (first + 8, so_far) if so_far <= to_skip else (action, skipped)
    to_skip -= skipped
    if action + 8 <= len(mask):
        # Each byte of the product counts the ones so far, and passes 127 once there are enough.
        counts = (load_word(mask, action) + 127 - to_skip) * _ONES
        return action + (lowest_bit(counts & _ONES << 7) >> 3)
    while to_skip >= mask[np.uint64(action)]:
        to_skip -= mask[np.uint64(action)]
        action += 1
    return action
