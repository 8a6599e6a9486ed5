"""What a seat observes of Otrio. Colours and turns are counted from the observer's own."""

from osotrio.envs.core.compiled import kernel
from osotrio.envs.core.header import OVER, Array
from osotrio.envs.otrio.rules import (
    CELLS,
    FREE,
    RINGS,
    RINGS_PER_SIZE,
    SIZES,
    TURN,
    OtrioRules,
    supply,
)


def bounds(rules: OtrioRules) -> list[tuple[int, int]]:
    """Rings and supply by colour and size, free slots by size, then the turn due."""
    by_color = SIZES * rules.num_colors
    return [(0, 1)] * by_color + [(0, RINGS_PER_SIZE)] * by_color + [(0, 1)] * (SIZES + rules.cycle)


def planes_with_sizes_swapped(rules: OtrioRules) -> list[int]:
    """Where each plane goes when small and large trade places."""
    sized = len(bounds(rules)) - rules.cycle
    swapped = [first + size for first in range(0, sized, SIZES) for size in reversed(range(SIZES))]
    return swapped + list(range(sized, sized + rules.cycle))


@kernel
def write_slots(planes: Array, first_plane: int, slots: int) -> None:
    """Mark a set of slots on three planes, one a size."""
    depth = len(planes) // CELLS
    for cell in range(CELLS):
        for size in range(SIZES):
            planes[cell * depth + first_plane + size] = slots >> size * CELLS + cell & 1


@kernel
def write_everywhere(planes: Array, plane: int, value: int) -> None:
    depth = len(planes) // CELLS
    for cell in range(CELLS):
        planes[cell * depth + plane] = value


@kernel
def observe(rules: OtrioRules, state: Array, seat: int, planes: Array) -> None:
    first_supply = SIZES * rules.num_colors
    first_free = 2 * first_supply
    for place in range(rules.num_colors):
        rings = state[RINGS + (seat + place) % rules.num_colors]
        write_slots(planes, SIZES * place, rings)
        for size in range(SIZES):
            write_everywhere(planes, first_supply + SIZES * place + size, supply(rings, size))
    write_slots(planes, first_free, state[FREE])
    due = -1 if state[OVER] else (state[TURN] - seat) % rules.cycle
    for place in range(rules.cycle):
        write_everywhere(planes, first_free + SIZES + place, int(place == due))
