"""What a seat observes of Otrio. Colours and turns are counted from the observer's own."""

from osotrio.envs.core.header import OVER
from osotrio.envs.otrio.rules import (
    CELLS,
    FREE,
    RINGS,
    RINGS_PER_SIZE,
    SIZES,
    TURN,
    OtrioRules,
    supply,
    wrap,
)
from osotrio.envs.util import Array, inlined
from osotrio.envs.util.bits import store_bytes

# Times a cell's three slots, which are nine bits apart, this lines up copies eight bits apart.
_ONE_CELL, _SPREAD, _THREE_BYTES = 0x40201, 0b111, 0x10101


def bounds(rules: OtrioRules) -> list[tuple[int, int]]:
    """Rings and supply by colour and size, free slots by size, then the turn due."""
    by_color = SIZES * rules.num_colors
    return [(0, 1)] * by_color + [(0, RINGS_PER_SIZE)] * by_color + [(0, 1)] * (SIZES + rules.cycle)


@inlined
def write_slots(planes: Array, first_plane: int, slots: int, count: int = SIZES) -> None:
    """Mark a set of slots on three planes, one a size."""
    depth = len(planes) // CELLS
    for cell in range(CELLS):
        sizes = (slots >> cell & _ONE_CELL) * _SPREAD >> 2 & _THREE_BYTES
        store_bytes(planes, cell * depth + first_plane, sizes, count)


@inlined
def write_everywhere(planes: Array, first_plane: int, values: int, count: int) -> None:
    """Fill `count` planes, each with its byte of `values`."""
    depth = len(planes) // CELLS
    for cell in range(CELLS):
        store_bytes(planes, cell * depth + first_plane, values, count)


@inlined
def observe(rules: OtrioRules, state: Array, seat: int, planes: Array) -> None:
    first_supply = SIZES * rules.num_colors
    first_free = 2 * first_supply
    own_color = wrap(seat, rules.num_colors)
    due = 0 if state[OVER] else 1 << 8 * wrap(state[TURN] - seat + rules.cycle, rules.cycle)
    # Storing four bytes is cheaper than two or three. Later stores replace the spare ones.
    depth = len(planes) // CELLS
    write_everywhere(planes, depth - 4, due << 8 * (4 - rules.cycle), 4)
    for place in range(rules.num_colors):
        write_slots(
            planes, SIZES * place, state[RINGS + wrap(own_color + place, rules.num_colors)], 4
        )
    for place in range(rules.num_colors):
        rings = state[RINGS + wrap(own_color + place, rules.num_colors)]
        supplies = supply(rings, 0) | supply(rings, 1) << 8 | supply(rings, 2) << 16
        write_everywhere(planes, first_supply + SIZES * place, supplies, 4)
    write_slots(planes, first_free, state[FREE])
