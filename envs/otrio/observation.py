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

# Times a cell's slots, which are nine bits apart, this lines up copies eight bits apart.
_ONE_CELL, _SPREAD, _SIX_BYTES = 0x201008040201, 0b111111, 0x10101010101


def bounds(rules: OtrioRules) -> list[tuple[int, int]]:
    """Rings and supply by colour and size, free slots by size, then the turn due."""
    by_color = SIZES * rules.num_colors
    return [(0, 1)] * by_color + [(0, RINGS_PER_SIZE)] * by_color + [(0, 1)] * (SIZES + rules.cycle)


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
    write_everywhere(planes, first_free + SIZES + rules.cycle - 4, due << 8 * (4 - rules.cycle), 4)
    for place in range(rules.num_colors):
        write_slots(
            planes, SIZES * place, state[RINGS + wrap(own_color + place, rules.num_colors)], 4
        )
    for place in range(rules.num_colors):
        rings = state[RINGS + wrap(own_color + place, rules.num_colors)]
        write_everywhere(planes, first_supply + SIZES * place, supplies(rings), 4)
    write_slots(planes, first_free, state[FREE], SIZES)
