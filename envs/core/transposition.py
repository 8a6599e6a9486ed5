"""The transposition table of the games' exact solvers, with their node count and stack.

A null-window search answers whether the mover's result reaches a threshold. Positions are told
apart by two independent 64-bit hashes: one picks a bucket of the table, and the other is stored.
"""

from typing import NamedTuple

import numpy as np

from osotrio.envs.compiler import inlined
from osotrio.util import Array

NO, YES, UNKNOWN, TOO_LARGE = 0, 1, -1, -2

NODES = 0
NODE_LIMIT = 1  # A search gives UNKNOWN once it has visited this many. Another thread may lower it.

BUCKET_BYTES = 64
_BUCKET = 4
_ENTRY = np.dtype([("check", "i8"), ("lower", "i2"), ("upper", "i2"), ("effort", "i4")])
_UNBOUNDED = 2**15 - 1
_MOST_EFFORT = 2**31 - 1  # In positions visited. An unused entry has 0.


class TranspositionTable(NamedTuple):
    entries: Array
    counters: Array
    stack: Array

    @classmethod
    def allocate(cls, buckets: int, stack: Array) -> "TranspositionTable":
        """An empty table, aligned so that each bucket is one cache line."""
        raw = np.zeros((buckets + 1) * BUCKET_BYTES, np.uint8)
        start = -raw.ctypes.data % BUCKET_BYTES
        entries = raw[start : start + buckets * BUCKET_BYTES].view(_ENTRY)
        return cls(entries, np.zeros(2, np.int64), stack)


@inlined
def clear_table(table: TranspositionTable) -> None:
    table.counters[NODE_LIMIT] = 0
    for index in range(len(table.entries)):
        table.entries[index].effort = 0


@inlined
def bucket_of(entries: Array, key: int) -> int:
    return ((key >> 31 & 0xFFFFFFFF) * (len(entries) // _BUCKET) >> 32) * _BUCKET


@inlined
def probe(entries: Array, bucket: int, check: int, threshold: int) -> int:
    """`YES` or `NO` if the stored bounds settle the question, else `UNKNOWN`."""
    for index in range(bucket, bucket + _BUCKET):
        entry = entries[np.uint64(index)]
        if entry.check == check and entry.effort:
            return YES if entry.lower >= threshold else NO if entry.upper < threshold else UNKNOWN
    return UNKNOWN


@inlined
def store(
    entries: Array, bucket: int, check: int, threshold: int, answer: int, visited: int
) -> None:
    """Record a proven bound. A full bucket replaces the entry that was cheapest to prove."""
    entry = entries[np.uint64(bucket)]
    for index in range(bucket, bucket + _BUCKET):
        other = entries[np.uint64(index)]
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
