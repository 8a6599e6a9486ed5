"""What the games' exact searches share: a table of proven bounds, and a count of positions.

A search answers one question, whether the mover's result reaches a threshold. Positions are told
apart by two independent 64-bit hashes: one picks a bucket of the table, and the other is stored.
"""

from typing import NamedTuple

import numpy as np

from osotrio.envs.core.compiled import inlined
from osotrio.envs.core.header import Array

NO, YES, UNKNOWN, TOO_LARGE = 0, 1, -1, -2

VISITED = 0
LIMIT = 1  # A search gives UNKNOWN once it has visited this many. Another thread may lower it.

BUCKET_BYTES = 64
_BUCKET = 4
_ENTRY = np.dtype([("check", "i8"), ("lower", "i2"), ("upper", "i2"), ("effort", "i4")])
_UNBOUNDED = 2**15 - 1
_MOST_EFFORT = 2**31 - 1  # In positions visited. An unused entry has 0.


class Memory(NamedTuple):
    table: Array
    counters: Array
    workspace: Array

    @classmethod
    def allocate(cls, buckets: int, workspace: Array) -> "Memory":
        """A bucket is one line of the processor's cache, so the table starts on such a line."""
        raw = np.zeros((buckets + 1) * BUCKET_BYTES, np.uint8)
        start = -raw.ctypes.data % BUCKET_BYTES
        table = raw[start : start + buckets * BUCKET_BYTES].view(_ENTRY)
        return cls(table, np.zeros(2, np.int64), workspace)


@inlined
def bucket_of(table: Array, key: int) -> int:
    return ((key >> 31 & 0xFFFFFFFF) * (len(table) // _BUCKET) >> 32) * _BUCKET


@inlined
def recall(table: Array, bucket: int, check: int, threshold: int) -> int:
    for index in range(bucket, bucket + _BUCKET):
        entry = table[np.uint64(index)]
        if entry.check == check and entry.effort:
            return YES if entry.lower >= threshold else NO if entry.upper < threshold else UNKNOWN
    return UNKNOWN


@inlined
def remember(
    table: Array, bucket: int, check: int, threshold: int, answer: int, visited: int
) -> None:
    """A full bucket drops the entry that was cheapest to prove."""
    entry = table[np.uint64(bucket)]
    for index in range(bucket, bucket + _BUCKET):
        other = table[np.uint64(index)]
        if other.check == check and other.effort:
            entry = other
            break
        if other.effort < entry.effort:
            entry = other
    else:
        entry.check, entry.effort = check, 0
        entry.lower, entry.upper = -_UNBOUNDED, _UNBOUNDED
    entry.effort = max(entry.effort, min(visited, _MOST_EFFORT))
    if answer == YES:
        entry.lower = threshold
    else:
        entry.upper = threshold - 1


@inlined
def pop_best(moves: Array, first: int, count: int) -> int:
    """Remove the highest of `count` numbers. Most searches stop before a sort would pay."""
    best = first
    for index in range(first + 1, first + count):
        best = index if moves[np.uint64(index)] > moves[np.uint64(best)] else best
    highest = moves[np.uint64(best)]
    moves[np.uint64(best)] = moves[np.uint64(first + count - 1)]
    return int(highest)
