"""Exact search for whether some colours, the *allies*, can force a win against all the others.

The others are content with a draw, or with a win for any of them. A threat need not be blocked by
the next colour: a later one may do it, or win first.
"""

from typing import Any

import numpy as np

from osotrio.envs.compiler import kernel, long_entry_point
from osotrio.envs.compiler.bits import count_bits, lowest_bit
from osotrio.envs.core.streams import mix
from osotrio.envs.core.transposition import (
    NO,
    NODE_LIMIT,
    NODES,
    UNKNOWN,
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
    MAX_COLORS,
    OtrioRules,
    color_due,
    playable,
    seats_of,
)
from osotrio.util import Array


@kernel
def prove_coalition(rules: OtrioRules, state: Array, seats: int, table: TranspositionTable) -> int:
    fill_root(rules, state, table.stack)
    entries, counters, stack = table
    allies, colors = 0, rules.num_colors
    for place in range(colors):
        owners = seats_of(rules, (color_due(rules, state) + place) % colors)
        allies |= int(owners & seats != 0) << place
    at: Any = np.int64(0)  # As a constant, it would get a compiled copy of the search to itself.
    return _search(entries, counters, stack, at, colors, allies)


@long_entry_point
def _search(
    entries: Array, counters: Array, stack: Array, at: int, colors: int, allies: int
) -> int:
    """`allies` has a bit for each of their places."""
    frame, wanted = stack[at:], allies & 1
    if frame[OPEN] & frame[THREATS]:
        return wanted
    hopes = 0
    for place in range(MAX_COLORS):
        hopes |= frame[OPEN + place] * (allies >> place & 1)
    if not hopes:
        return NO
    began = counters[NODES]
    if began >= counters[NODE_LIMIT]:
        return UNKNOWN
    counters[NODES] += 1

    free, rivals = frame[UNFILLED], ~allies if wanted else allies
    options = playable(frame[PLACED_BY], free)
    threats = frame[OPEN + 1] & frame[THREATS + 1]
    if threats and rivals >> 1 & 1:
        options &= LINES[lowest_bit(threats)]
        if not options or threats & ~THROUGH[lowest_bit(options)]:
            return 1 - wanted
    elif threats and options & ~LINES[lowest_bit(threats)]:
        return wanted
    turned = allies >> 1 | wanted << colors - 1
    if count_bits(options) <= 1:
        play(frame, colors, lowest_bit(options) if options else SKIP)
        return _search(entries, counters, stack, at + FRAME, colors, turned)

    options &= ~spare_slots(frame)
    is_tabled = count_bits(free) > TABLED_ABOVE
    bucket = check = 0
    if is_tabled:
        key, check = hashes(frame)
        bucket, check = bucket_of(entries, mix(key, allies)), check + allies
        known = probe(entries, bucket, check, 1)
        if known != UNKNOWN:
            return known
    result = 1 - wanted
    for left in range(list_moves(frame, options, wanted, rivals), 0, -1):
        play(frame, colors, pop_move(frame, left))
        answer = _search(entries, counters, stack, at + FRAME, colors, turned)
        if answer == UNKNOWN:
            return UNKNOWN
        if answer == wanted:
            result = wanted
            break
    if is_tabled:
        store(entries, bucket, check, 1, result, counters[NODES] - began)
    return result
