"""An Otrio position as the exact searches see it: a frame of their stack.

A colour is bitboards of the 49 winning lines: those that it can still complete, and those in which
it has one or two rings. Positions that differ only in rings that can no longer count are then the
same. A colour's *place* counts from the mover's on.
"""

import numpy as np

from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.compiler.bits import count_bits, lowest_bit
from osotrio.envs.core.streams import mix
from osotrio.envs.core.symmetry import grid_motions
from osotrio.envs.core.transposition import (
    pop_best,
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
    supply,
)
from osotrio.util import Array

# A frame of the stack. Each of the first four fields has one entry a colour.
PLACED_BY, OPEN, BEGUN, THREATS = (field * MAX_COLORS for field in range(4))
UNFILLED = THREATS + MAX_COLORS
MOVES = UNFILLED + 1
FRAME = MOVES + SLOTS
_MOST_FRAMES = MAX_COLORS * (SLOTS + 2)  # A skipped colour takes a frame too.

_SLOT_BITS = 5  # A listed move is its priority, then its slot.
SKIP = SLOTS
_SYMMETRIC_ABOVE = 19  # Free slots. Later on, mirror images are rarer than forgotten rings.
TABLED_ABOVE = 5
_HIGHEST_KEY = 2**63 - 1
_SEEDS = np.random.default_rng(0).integers(2**63, size=4)


def _lines_where(holds: Array) -> int:
    return sum(1 << int(line) for line in np.flatnonzero(holds))


_ALL_LINES = (1 << len(LINES)) - 1
THROUGH = np.array([_lines_where(LINES >> slot & 1) for slot in range(SLOTS)])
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

# Move ordering, by goal and role (the mover, a rival who moves next, an ally, another rival): each
# open line through a slot, each of those that is begun, and a threat there. Fitted by random
# search, to visit few positions after two-colour openings.
_PRIORITY_WEIGHTS = np.array(
    [
        [[9, 86, 0], [6, 8, 0], [-12, -10, -75], [9, 16, 60]],
        [[16, 61, 0], [-1, 16, 0], [-10, -16, -63], [5, 4, 54]],
    ]
)


def new_solver_stack() -> Array:
    return np.zeros(_MOST_FRAMES * FRAME, np.int64)


@kernel
def fill_root(rules: OtrioRules, state: Array, frame: Array) -> None:
    frame[:MOVES] = 0
    frame[UNFILLED] = state[FREE]
    for place in range(rules.num_colors):
        rings = state[RINGS + (color_due(rules, state) + place) % rules.num_colors]
        frame[PLACED_BY + place] = rings
        for line in range(len(LINES)):
            missing = LINES[line] & ~rings
            is_open = missing & ~state[FREE] == 0
            for size in range(SIZES):
                is_open &= count_size(missing, size) <= supply(rings, size)
            frame[OPEN + place] |= int(is_open) << line
            frame[BEGUN + place] |= int(count_bits(missing) <= 2) << line
            frame[THREATS + place] |= int(count_bits(missing) <= 1) << line


@inlined
def play(frame: Array, colors: int, slot: int) -> None:
    """Fill the next frame, in which the mover's colour comes last."""
    child, last = frame[FRAME:], np.uint64(colors - 1)
    through = 0 if slot == SKIP else THROUGH[slot]
    rings, lines, begun, threats = frame[PLACED_BY], frame[OPEN], frame[BEGUN], frame[THREATS]
    for place in range(MAX_COLORS - 1):
        child[PLACED_BY + place] = frame[PLACED_BY + place + 1]
        child[OPEN + place] = frame[OPEN + place + 1] & ~through
        child[BEGUN + place] = frame[BEGUN + place + 1]
        child[THREATS + place] = frame[THREATS + place + 1]
    child[PLACED_BY + MAX_COLORS - 1] = child[OPEN + MAX_COLORS - 1] = 0
    child[UNFILLED] = frame[UNFILLED] & ~(1 << slot)
    if slot != SKIP:
        size, rings = slot // CELLS, rings | 1 << slot
        lines &= through | ~_OF_ONE_SIZE[size]  # Such a line takes all three rings of its size.
        if not supply(rings, size):
            lines &= _lines_through(rings & ONE_SIZE << size * CELLS) | ~_OF_ALL_SIZES
    child[np.uint64(PLACED_BY) + last] = rings
    child[np.uint64(OPEN) + last] = lines
    child[np.uint64(BEGUN) + last] = begun | through
    child[np.uint64(THREATS) + last] = threats | begun & through


@inlined
def _lines_through(slots: int) -> int:
    lines = 0
    while slots:
        lines |= THROUGH[np.uint64(lowest_bit(slots))]
        slots &= slots - 1
    return lines


@inlined
def spare_slots(frame: Array) -> int:
    """Free slots on nobody's line are alike, if of one size: all but the first of each."""
    lines = frame[OPEN] | frame[OPEN + 1] | frame[OPEN + 2] | frame[OPEN + 3]
    dead = 0
    for slot in range(SLOTS):
        dead |= int(THROUGH[slot] & lines == 0) << slot
    spare = 0
    for size in range(SIZES):
        alike = dead & frame[UNFILLED] & ONE_SIZE << size * CELLS
        spare |= alike & alike - 1
    return spare


@inlined
def list_moves(frame: Array, options: int, goal: int, rivals: int) -> int:
    """List moves for `pop_move`. `rivals` has a bit for each place that opposes the mover."""
    count, weights = 0, _PRIORITY_WEIGHTS[goal]
    while options:
        slot = lowest_bit(options)
        options &= options - 1
        priority = 0
        for place in range(MAX_COLORS):
            lines = THROUGH[np.uint64(slot)] & frame[OPEN + place]
            role = 0 if place == 0 else 2 if not rivals >> place & 1 else 1 if place == 1 else 3
            priority += weights[role, 0] * count_bits(lines)
            priority += weights[role, 1] * count_bits(lines & frame[BEGUN + place])
            priority += weights[role, 2] * (lines & frame[THREATS + place] != 0)
        frame[MOVES + count] = priority << _SLOT_BITS | slot
        count += 1
    return count


@inlined
def pop_move(frame: Array, left: int) -> int:
    return pop_best(frame, MOVES, left) & (1 << _SLOT_BITS) - 1


@inlined
def hashes(frame: Array) -> tuple[int, int]:
    free = frame[UNFILLED]
    if count_bits(free) > _SYMMETRIC_ABOVE:
        return _symmetric_hashes(frame)
    key, check = mix(_SEEDS[0], free), mix(_SEEDS[1], free)
    for place in range(MAX_COLORS):
        color = frame[OPEN + place]
        for size in range(SIZES):  # Rings beyond the free slots are of no use.
            usable = min(supply(frame[PLACED_BY + place], size), count_size(free, size))
            color = color << 2 | usable
        key, check = mix(key, color), mix(check, color)
    return key, check


@kernel
def _symmetric_hashes(frame: Array) -> tuple[int, int]:
    least = (_HIGHEST_KEY, 0)
    for images in _IMAGES:
        key, check = _SEEDS[2], _SEEDS[3]
        for field in (UNFILLED, PLACED_BY, PLACED_BY + 1, PLACED_BY + 2, PLACED_BY + 3):
            slots, moved = frame[field], 0
            while slots:
                moved |= images[lowest_bit(slots)]
                slots &= slots - 1
            key, check = mix(key, moved), mix(check, moved)
        if key < least[0]:
            least = (key, check)
    return mix(*least), least[1]  # The least of many is no longer spread evenly.
