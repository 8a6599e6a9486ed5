"""What a seat observes of Otrio. Colours and turns are counted from the observer's own."""

import numpy as np

from osotrio.envs.compiler import inlined
from osotrio.envs.compiler.bits import store_bytes
from osotrio.envs.core.header import OVER
from osotrio.envs.otrio.lines import SlotPlanes
from osotrio.envs.otrio.rules import (
    CELLS,
    FREE,
    RINGS,
    RINGS_PER_SIZE,
    SIZES,
    SLOTS,
    TURN,
    OtrioRules,
    supply,
    wrap,
)
from osotrio.util import Array

# Times a cell's slots, which are nine bits apart, this lines up copies eight bits apart.
_ONE_CELL, _SPREAD, _SIX_BYTES = 0x201008040201, 0b111111, 0x10101010101


def bounds(rules: OtrioRules) -> list[tuple[int, int]]:
    """Rings and supply by colour and size, free slots by size, then the turn due."""
    by_color = SIZES * rules.num_colors
    return [(0, 1)] * by_color + [(0, RINGS_PER_SIZE)] * by_color + [(0, 1)] * (SIZES + rules.cycle)


def slot_planes(rules: OtrioRules) -> SlotPlanes:
    rings, supplies = np.arange(2 * rules.num_colors).reshape(2, -1) * SIZES
    depth, free = len(bounds(rules)), 2 * rules.num_colors * SIZES
    return SlotPlanes(depth, rings, supplies, free, supplies, np.arange(free + SIZES, depth))


@inlined
def sizes_at(slots: int, cell: int) -> int:
    """A byte for each of the cell's slots in a set, and in a second set above it."""
    return (slots >> cell & _ONE_CELL) * _SPREAD >> 5 & _SIX_BYTES


@inlined
def supplies(rings: int) -> int:
    """Three bytes: the rings of each size that a colour still holds."""
    return supply(rings, 0) | supply(rings, 1) << 8 | supply(rings, 2) << 16


@inlined
def write_slots(planes: Array, first_plane: int, slots: int, count: int) -> None:
    """Mark a set of slots on three planes, one a size."""
    depth = len(planes) // CELLS
    for cell in range(CELLS):
        store_bytes(planes, cell * depth + first_plane, sizes_at(slots, cell), count)


@inlined
def observe(rules: OtrioRules, state: Array, seat: int, planes: Array) -> None:
    """Whole words are the cheapest to store: two colours each. Later stores replace spare bytes."""
    colors, depth = rules.num_colors, len(planes) // CELLS
    first_supply, first_free = SIZES * colors, 2 * SIZES * colors
    own_color = wrap(seat, colors)
    for place in range(0, colors, 2):
        first = state[RINGS + wrap(own_color + place, colors)]
        second = state[RINGS + wrap(own_color + place + 1, colors)]
        write_slots(planes, SIZES * place, first | second << SLOTS, 8)
    for place in range(0, colors, 2):
        first = state[RINGS + wrap(own_color + place, colors)]
        second = state[RINGS + wrap(own_color + place + 1, colors)]
        in_hand = supplies(first) | supplies(second) << 8 * SIZES
        for cell in range(CELLS):
            store_bytes(planes, cell * depth + first_supply + SIZES * place, in_hand, 8)
    due = 0 if state[OVER] else 1 << 8 * wrap(state[TURN] - seat + rules.cycle, rules.cycle)
    free, overhang = state[FREE], SIZES + rules.cycle - 4
    for cell in range(CELLS):
        last_planes = sizes_at(free, cell) | due << 8 * SIZES
        store_bytes(planes, cell * depth + first_free, last_planes, 4)
        store_bytes(planes, cell * depth + first_free + overhang, last_planes >> 8 * overhang, 4)
