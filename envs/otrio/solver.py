"""Exact search for Otrio with two sides.

The search sees a colour as bitboards of the 49 winning lines: those that it can still complete,
and those in which it has one or two rings. Positions that differ only in rings that can no longer
count are then the same. Colours are listed from the mover's on, so even ones are its side's.
"""

from typing import Any

import numpy as np

from osotrio.envs.core.symmetry import grid_motions
from osotrio.envs.core.transposition import (
    NO,
    NODE_LIMIT,
    NODES,
    UNKNOWN,
    YES,
    TranspositionTable,
    bucket_of,
    pop_best,
    probe,
    store,
)
from osotrio.envs.otrio.rules import (
    CELLS,
    FREE,
    LINES,
    MAX_COLORS,
    ONE_SIZE,
    RINGS,
    SIDE,
    SIZES,
    SLOTS,
    OtrioRules,
    color_due,
    count_size,
    playable,
    supply,
)
from osotrio.envs.util import Array, inlined, kernel, long_entry_point
from osotrio.envs.util.bits import count_bits, lowest_bit
from osotrio.envs.util.streams import mix

# A frame of the stack. Each of the first four fields has one entry a colour.
_RINGS, _OPEN, _BEGUN, _THREATS = (field * MAX_COLORS for field in range(4))
_FREE = _THREATS + MAX_COLORS
_MOVES = _FREE + 1
_FRAME = _MOVES + SLOTS
_MOST_FRAMES = MAX_COLORS * (SLOTS + 2)  # A skipped colour takes a frame too.

_SLOT_BITS = 5  # A listed move is its priority, then its slot.
_SKIP = SLOTS
_SYMMETRIC_ABOVE = 19  # Free slots. Later on, mirror images are rarer than forgotten rings.
_TABLED_ABOVE = 5
_HIGHEST_KEY = 2**63 - 1
_SEEDS = np.random.default_rng(0).integers(2**63, size=4)


def _lines_where(holds: Array) -> int:
    return sum(1 << int(line) for line in np.flatnonzero(holds))


_ALL_LINES = (1 << len(LINES)) - 1
_THROUGH = np.array([_lines_where(LINES >> slot & 1) for slot in range(SLOTS)])
_OF_ONE_SIZE = np.array(
    [_lines_where(LINES & ~(ONE_SIZE << size * CELLS) == 0) for size in range(SIZES)]
)
_OF_ALL_SIZES = _ALL_LINES - int(_OF_ONE_SIZE.sum())
_IMAGES = np.array(
    [
        [1 << int(size * CELLS + cell) for size in sizes for cell in motion.cells()]
        for sizes in ([0, 1, 2], [2, 1, 0])
        for motion in grid_motions(SIDE, SIDE)
    ]
)

# Move ordering, by goal and colour: each open line through a slot, each of those that
# is begun, and a threat there. Fitted by random search, to visit few positions after openings.
_PRIORITY_WEIGHTS = np.array(
    [
        [[9, 86, 0], [6, 8, 0], [-12, -10, -75], [9, 16, 60]],
        [[16, 61, 0], [-1, 16, 0], [-10, -16, -63], [5, 4, 54]],
    ]
)


def new_solver_stack() -> Array:
    return np.zeros(_MOST_FRAMES * _FRAME, np.int64)


@kernel
def prove(rules: OtrioRules, state: Array, margin: int, table: TranspositionTable) -> int:
    _fill_root(rules, state, table.stack)
    entries, counters, stack = table
    at: Any = np.int64(0)  # As a constant, it would get a compiled copy of the search to itself.
    return _null_window_search(entries, counters, stack, at, rules.num_colors, margin)


@kernel
def _fill_root(rules: OtrioRules, state: Array, frame: Array) -> None:
    frame[:_MOVES] = 0
    frame[_FREE] = state[FREE]
    for place in range(rules.num_colors):
        rings = state[RINGS + (color_due(rules, state) + place) % rules.num_colors]
        frame[_RINGS + place] = rings
        for line in range(len(LINES)):
            missing = LINES[line] & ~rings
            is_open = missing & ~state[FREE] == 0
            for size in range(SIZES):
                is_open &= count_size(missing, size) <= supply(rings, size)
            frame[_OPEN + place] |= int(is_open) << line
            frame[_BEGUN + place] |= int(count_bits(missing) <= 2) << line
            frame[_THREATS + place] |= int(count_bits(missing) <= 1) << line


@long_entry_point
def _null_window_search(
    entries: Array, counters: Array, stack: Array, at: int, colors: int, goal: int
) -> int:
    """Whether the mover's side wins, for a `goal` of 1, or at least draws, for 0."""
    frame = stack[at:]
    if frame[_OPEN] & frame[_THREATS]:
        return YES
    if not frame[_OPEN + 1 - goal] | frame[_OPEN + 3 - goal]:  # The side that needs a win cannot.
        return 1 - goal
    began = counters[NODES]
    if began >= counters[NODE_LIMIT]:
        return UNKNOWN
    counters[NODES] += 1

    free = frame[_FREE]
    options = playable(frame[_RINGS], free)
    threats = frame[_OPEN + 1] & frame[_THREATS + 1]
    if threats:
        options &= LINES[lowest_bit(threats)]
        if not options or threats & ~_THROUGH[lowest_bit(options)]:
            return NO
    if count_bits(options) <= 1:
        _play(frame, colors, lowest_bit(options) if options else _SKIP)
        answer = _null_window_search(entries, counters, stack, at + _FRAME, colors, 1 - goal)
        return UNKNOWN if answer == UNKNOWN else 1 - answer

    options &= ~_spare_slots(frame)
    is_tabled = count_bits(free) > _TABLED_ABOVE
    bucket = check = 0
    if is_tabled:
        key, check = _hashes(frame)
        bucket = bucket_of(entries, key)
        known = probe(entries, bucket, check, goal)
        if known != UNKNOWN:
            return known
    result = NO
    for left in range(_list_moves(frame, options, goal), 0, -1):
        _play(frame, colors, pop_best(frame, _MOVES, left) & (1 << _SLOT_BITS) - 1)
        answer = _null_window_search(entries, counters, stack, at + _FRAME, colors, 1 - goal)
        if answer == UNKNOWN:
            return UNKNOWN
        if answer == NO:
            result = YES
            break
    if is_tabled:
        store(entries, bucket, check, goal, result, counters[NODES] - began)
    return result


@inlined
def _play(frame: Array, colors: int, slot: int) -> None:
    """Fill the next frame, in which the mover's colour comes last."""
    child, last = frame[_FRAME:], np.uint64(colors - 1)
    through = 0 if slot == _SKIP else _THROUGH[slot]
    rings, lines, begun, threats = frame[_RINGS], frame[_OPEN], frame[_BEGUN], frame[_THREATS]
    for place in range(MAX_COLORS - 1):
        child[_RINGS + place] = frame[_RINGS + place + 1]
        child[_OPEN + place] = frame[_OPEN + place + 1] & ~through
        child[_BEGUN + place] = frame[_BEGUN + place + 1]
        child[_THREATS + place] = frame[_THREATS + place + 1]
    child[_RINGS + MAX_COLORS - 1] = child[_OPEN + MAX_COLORS - 1] = 0
    child[_FREE] = frame[_FREE] & ~(1 << slot)
    if slot != _SKIP:
        size, rings = slot // CELLS, rings | 1 << slot
        lines &= through | ~_OF_ONE_SIZE[size]  # Such a line takes all three rings of its size.
        if not supply(rings, size):
            lines &= _lines_through(rings & ONE_SIZE << size * CELLS) | ~_OF_ALL_SIZES
    child[np.uint64(_RINGS) + last] = rings
    child[np.uint64(_OPEN) + last] = lines
    child[np.uint64(_BEGUN) + last] = begun | through
    child[np.uint64(_THREATS) + last] = threats | begun & through


@inlined
def _lines_through(slots: int) -> int:
    lines = 0
    while slots:
        lines |= _THROUGH[np.uint64(lowest_bit(slots))]
        slots &= slots - 1
    return lines


@inlined
def _spare_slots(frame: Array) -> int:
    """Free slots on nobody's line are alike, if of one size: all but the first of each."""
    lines = frame[_OPEN] | frame[_OPEN + 1] | frame[_OPEN + 2] | frame[_OPEN + 3]
    dead = 0
    for slot in range(SLOTS):
        dead |= int(_THROUGH[slot] & lines == 0) << slot
    spare = 0
    for size in range(SIZES):
        alike = dead & frame[_FREE] & ONE_SIZE << size * CELLS
        spare |= alike & alike - 1
    return spare


@inlined
def _list_moves(frame: Array, options: int, goal: int) -> int:
    count, weights = 0, _PRIORITY_WEIGHTS[goal]
    while options:
        slot = lowest_bit(options)
        options &= options - 1
        priority = 0
        for place in range(MAX_COLORS):
            lines = _THROUGH[np.uint64(slot)] & frame[_OPEN + place]
            priority += weights[place, 0] * count_bits(lines)
            priority += weights[place, 1] * count_bits(lines & frame[_BEGUN + place])
            priority += weights[place, 2] * (lines & frame[_THREATS + place] != 0)
        frame[_MOVES + count] = priority << _SLOT_BITS | slot
        count += 1
    return count


@inlined
def _hashes(frame: Array) -> tuple[int, int]:
    free = frame[_FREE]
    if count_bits(free) > _SYMMETRIC_ABOVE:
        return _symmetric_hashes(frame)
    key, check = mix(_SEEDS[0], free), mix(_SEEDS[1], free)
    for place in range(MAX_COLORS):
        color = frame[_OPEN + place]
        for size in range(SIZES):  # Rings beyond the free slots are of no use.
            usable = min(supply(frame[_RINGS + place], size), count_size(free, size))
            color = color << 2 | usable
        key, check = mix(key, color), mix(check, color)
    return key, check


@kernel
def _symmetric_hashes(frame: Array) -> tuple[int, int]:
    least = (_HIGHEST_KEY, 0)
    for images in _IMAGES:
        key, check = _SEEDS[2], _SEEDS[3]
        for field in (_FREE, _RINGS, _RINGS + 1, _RINGS + 2, _RINGS + 3):
            slots, moved = frame[field], 0
            while slots:
                moved |= images[lowest_bit(slots)]
                slots &= slots - 1
            key, check = mix(key, moved), mix(check, moved)
        if key < least[0]:
            least = (key, check)
    return mix(*least), least[1]  # The least of many is no longer spread evenly.
