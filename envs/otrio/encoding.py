"""The planes that networks read in Otrio. Colours are counted from the seat's next to move."""

from osotrio.envs.otrio.observation import write_slots
from osotrio.envs.otrio.rules import (
    CELLS,
    FREE,
    RINGS,
    SIZES,
    SLOTS,
    TURN,
    OtrioRules,
    count_size,
    playable,
    supply,
)
from osotrio.envs.otrio.tactics import winning_slots
from osotrio.envs.util import Array, kernel

# Each colour has these groups of three planes, one a size. The free slots come last.
_RINGS = 0 * SIZES
_WINS = 1 * SIZES  # A ring here wins.
_THREATS = 2 * SIZES  # A ring here makes a new winning slot.
_FORKS = 3 * SIZES  # A ring here makes two or more.
_SUPPLY = 4 * SIZES  # On free slots: rings of this size in hand.
_PLANES_PER_COLOR = 5 * SIZES


def bounds(rules: OtrioRules) -> list[tuple[int, int]]:
    return ([(0, 1)] * _SUPPLY + [(0, 3)] * SIZES) * rules.num_colors + [(0, 1)] * SIZES


@kernel
def _encode_color(rings: int, free: int, planes: Array, first: int) -> None:
    depth = len(planes) // CELLS
    wins, options = winning_slots(rings, free), playable(rings, free)
    threats = forks = 0
    for slot in range(SLOTS):
        size, cell, ring = slot // CELLS, slot % CELLS, 1 << slot
        planes[cell * depth + first + _SUPPLY + size] = supply(rings, size) if free & ring else 0
        if options & ring:
            made = winning_slots(rings | ring, free & ~ring) & ~wins
            count = count_size(made, 0) + count_size(made, 1) + count_size(made, 2)
            threats |= ring if count >= 1 else 0
            forks |= ring if count >= 2 else 0
    write_slots(planes, first + _RINGS, rings)
    write_slots(planes, first + _WINS, wins)
    write_slots(planes, first + _THREATS, threats)
    write_slots(planes, first + _FORKS, forks)


@kernel
def encode(rules: OtrioRules, state: Array, seat: int, planes: Array, scratch: Array) -> None:
    own_turn = state[TURN] + (seat - state[TURN]) % rules.num_players
    for place in range(rules.num_colors):
        rings = state[RINGS + (own_turn + place) % rules.num_colors]
        _encode_color(rings, state[FREE], planes, place * _PLANES_PER_COLOR)
    write_slots(planes, rules.num_colors * _PLANES_PER_COLOR, state[FREE])
