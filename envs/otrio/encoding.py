"""The planes that networks read in Otrio. Colours are counted from the seat's next to move."""

import numpy as np

from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.compiler.bits import store_bytes
from osotrio.envs.core.header import MOVER
from osotrio.envs.otrio.lines import SlotPlanes
from osotrio.envs.otrio.observation import sizes_at, supplies, write_slots
from osotrio.envs.otrio.rules import (
    CELLS,
    FREE,
    RINGS,
    SIZES,
    SLOTS,
    TURN,
    OtrioRules,
    wrap,
)
from osotrio.envs.otrio.tactics import threats_and_forks, winning_slots
from osotrio.util import Array

# Each colour has these groups of three planes, one a size. The free slots come last.
_RINGS = 0 * SIZES
_WINS = 1 * SIZES  # A ring here wins.
_THREATS = 2 * SIZES  # A ring here makes a new winning slot.
_FORKS = 3 * SIZES  # A ring here makes two or more.
_SUPPLY = 4 * SIZES  # On free slots: rings of this size in hand.
_PLANES_PER_COLOR = 5 * SIZES


def bounds(rules: OtrioRules) -> list[tuple[int, int]]:
    return ([(0, 1)] * _SUPPLY + [(0, 3)] * SIZES) * rules.num_colors + [(0, 1)] * SIZES


def slot_planes(rules: OtrioRules) -> SlotPlanes:
    firsts = np.arange(rules.num_colors) * _PLANES_PER_COLOR
    tactics = (firsts[:, None] + [_WINS, _THREATS, _FORKS, _SUPPLY]).ravel()
    depth = len(bounds(rules))
    return SlotPlanes(depth, firsts + _RINGS, firsts + _SUPPLY, depth - SIZES, tactics, firsts[:0])


@inlined
def _encode_color(rings: int, free: int, planes: Array, first: int) -> None:
    wins, in_hand = winning_slots(rings, free), supplies(rings)
    threats, forks = threats_and_forks(rings, free, wins)
    # Whole words are the cheapest to store. The next planes replace the spare bytes.
    write_slots(planes, first + _RINGS, rings | wins << SLOTS, 8)
    write_slots(planes, first + _THREATS, threats | forks << SLOTS, 8)
    depth = len(planes) // CELLS
    for cell in range(CELLS):
        store_bytes(
            planes, cell * depth + first + _SUPPLY, 0xFF * sizes_at(free, cell) & in_hand, 4
        )


@kernel
def encode(rules: OtrioRules, state: Array, seat: int, planes: Array, scratch: Array) -> None:
    first_free = len(planes) // CELLS - SIZES
    first = first_free - rules.num_colors * _PLANES_PER_COLOR
    own_turn = state[TURN] + wrap(seat - state[MOVER] + rules.num_players, rules.num_players)
    own_color = wrap(wrap(own_turn, rules.cycle), rules.num_colors)
    for place in range(rules.num_colors):
        rings = state[RINGS + wrap(own_color + place, rules.num_colors)]
        _encode_color(rings, state[FREE], planes, first + place * _PLANES_PER_COLOR)
    write_slots(planes, first_free, state[FREE], SIZES)
