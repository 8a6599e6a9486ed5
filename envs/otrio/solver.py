"""Exact search for Otrio with two sides. The colours in even places are the mover's side's.

A threat forces its block, a side with no line left cannot win, and the first plies use the 16
symmetries. Trying threats first matters most.
"""

from typing import Any

import numpy as np

from osotrio.envs.compiler import kernel, long_entry_point
from osotrio.envs.compiler.bits import count_bits, lowest_bit
from osotrio.envs.core.transposition import (
    NO,
    NODE_LIMIT,
    NODES,
    UNKNOWN,
    YES,
    TranspositionTable,
    bucket_of,
    probe,
    store,
)
from osotrio.envs.otrio.frames import (
    FRAME,
    OPEN,
    PLACED_BY,
    SKIP,
    TABLED_ABOVE,
    THREATS,
    THROUGH,
    UNFILLED,
    fill_root,
    hashes,
    list_moves,
    play,
    pop_move,
    spare_slots,
)
from osotrio.envs.otrio.rules import (
    LINES,
    OtrioRules,
    playable,
)
from osotrio.util import Array

_RIVALS = 0b1010


@kernel
def prove(rules: OtrioRules, state: Array, margin: int, table: TranspositionTable) -> int:
    fill_root(rules, state, table.stack)
    entries, counters, stack = table
    at: Any = np.int64(0)  # As a constant, it would get a compiled copy of the search to itself.
    return _null_window_search(entries, counters, stack, at, rules.num_colors, margin)


@long_entry_point
def _null_window_search(
    entries: Array, counters: Array, stack: Array, at: int, colors: int, goal: int
) -> int:
    """Whether the mover's side wins, for a `goal` of 1, or at least draws, for 0."""
    frame = stack[at:]
    if frame[OPEN] & frame[THREATS]:
        return YES
    if not frame[OPEN + 1 - goal] | frame[OPEN + 3 - goal]:  # The side that needs a win cannot.
        return 1 - goal
    began = counters[NODES]
    if began >= counters[NODE_LIMIT]:
        return UNKNOWN
    counters[NODES] += 1

    free = frame[UNFILLED]
    options = playable(frame[PLACED_BY], free)
    threats = frame[OPEN + 1] & frame[THREATS + 1]
    if threats:
        options &= LINES[lowest_bit(threats)]
        if not options or threats & ~THROUGH[lowest_bit(options)]:
            return NO
    if count_bits(options) <= 1:
        play(frame, colors, lowest_bit(options) if options else SKIP)
        answer = _null_window_search(entries, counters, stack, at + FRAME, colors, 1 - goal)
        return UNKNOWN if answer == UNKNOWN else 1 - answer

    options &= ~spare_slots(frame)
    is_tabled = count_bits(free) > TABLED_ABOVE
    bucket = check = 0
    if is_tabled:
        key, check = hashes(frame)
        bucket = bucket_of(entries, key)
        known = probe(entries, bucket, check, goal)
        if known != UNKNOWN:
            return known
    result = NO
    for left in range(list_moves(frame, options, goal, _RIVALS), 0, -1):
        play(frame, colors, pop_move(frame, left))
        answer = _null_window_search(entries, counters, stack, at + FRAME, colors, 1 - goal)
        if answer == UNKNOWN:
            return UNKNOWN
        if answer == NO:
            result = YES
            break
    if is_tabled:
        store(entries, bucket, check, goal, result, counters[NODES] - began)
    return result
