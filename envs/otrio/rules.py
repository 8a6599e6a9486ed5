"""The rules of Otrio. A set of slots is a bitboard of 27 bits, numbered as the actions are:

small        medium        large
0 1 2       9 10 11      18 19 20
3 4 5      12 13 14      21 22 23
6 7 8      15 16 17      24 25 26
"""

from typing import NamedTuple

import numpy as np

from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.compiler.bits import count_bits, store_bytes
from osotrio.envs.core.header import HEADER_SIZE, MOVER, PLACED, finish, outcome
from osotrio.util import Array

SIDE = 3
CELLS = SIDE * SIDE
SIZES = 3
SLOTS = SIZES * CELLS
RINGS_PER_SIZE = 3
MAX_COLORS = 4
CENTER_MEDIUM = 13
ONE_SIZE = (1 << CELLS) - 1

TURN = HEADER_SIZE  # The place in the cycle, which gives both the seat and the colour due.
FREE = TURN + 1  # The slots that may still be filled.
RINGS = FREE + 1  # One set of slots a colour.
STATE_SIZE = RINGS + MAX_COLORS


class OtrioRules(NamedTuple):
    num_players: int
    num_colors: int
    cycle: int
    """Turns in a round. Turn `t` is seat `t % num_players` with colour `t % num_colors`."""
    ban_center: int


def _winning_lines() -> Array:
    grid = np.arange(CELLS).reshape(SIDE, SIDE)
    straights = [*grid, *grid.T, grid.diagonal(), np.fliplr(grid).diagonal()]
    one_size = [size * CELLS + cells for size in range(SIZES) for cells in straights]
    rising = np.arange(SIZES) * CELLS
    in_order = [sizes + cells for sizes in (rising, rising[::-1]) for cells in straights]
    nested = [rising + cell for cell in range(CELLS)]
    return np.array([np.sum(1 << slots) for slots in one_size + in_order + nested], np.int32)


LINES = _winning_lines()
_BYTES_OF_BITS = np.array([sum((n >> bit & 1) << 8 * bit for bit in range(8)) for n in range(256)])


@inlined
def wrap(number: int, modulus: int) -> int:
    """The remainder of a number below twice the modulus, without the cost of dividing."""
    return number - modulus * (number >= modulus)


@inlined
def count_size(slots: int, size: int) -> int:
    return count_bits(slots >> size * CELLS & ONE_SIZE)


@inlined
def supply(rings: int, size: int) -> int:
    """Rings of this size that a colour still holds, given those that it has placed."""
    return RINGS_PER_SIZE - count_size(rings, size)


@inlined
def playable(rings: int, free: int) -> int:
    """The free slots for which a colour still holds a ring."""
    slots = 0
    for size in range(SIZES):
        slots |= ONE_SIZE * (supply(rings, size) > 0) << size * CELLS
    return slots & free


@inlined
def color_due(rules: OtrioRules, state: Array) -> int:
    return wrap(state[TURN], rules.num_colors)


@inlined
def legal_slots(rules: OtrioRules, state: Array) -> int:
    return playable(state[RINGS + color_due(rules, state)], state[FREE])


@inlined
def has_line(rings: int) -> bool:
    found = np.int32(0)
    for index in range(len(LINES)):
        found |= np.int32(np.int32(LINES[index] & ~rings) == 0)
    return bool(found)


@kernel
def seats_of(rules: OtrioRules, color: int) -> int:
    """One bit for each seat that plays this colour."""
    seats = 0
    for turn in range(color, rules.cycle, rules.num_colors):
        seats |= 1 << wrap(turn, rules.num_players)
    return seats


@inlined
def next_turn(rules: OtrioRules, state: Array) -> int:
    """The next turn whose colour can place a ring, or -1 if none can."""
    for ahead in range(1, rules.cycle + 1):
        turn = wrap(state[TURN] + ahead, rules.cycle)
        if playable(state[RINGS + wrap(turn, rules.num_colors)], state[FREE]):
            return int(turn)
    return -1


@kernel
def start(rules: OtrioRules, state: Array, first_player: int) -> None:
    state[:] = 0
    state[MOVER] = state[TURN] = first_player
    state[FREE] = (1 << SLOTS) - 1 - (rules.ban_center << CENTER_MEDIUM)


@inlined
def is_legal(rules: OtrioRules, state: Array, action: int) -> bool:
    return bool(legal_slots(rules, state) >> action & 1)


@inlined
def fill_mask(rules: OtrioRules, state: Array, mask: Array) -> None:
    slots = legal_slots(rules, state)
    for size in range(SIZES):
        cells = slots >> size * CELLS & ONE_SIZE
        store_bytes(mask, size * CELLS, _BYTES_OF_BITS[cells & 0xFF], CELLS - 1)
        mask[size * CELLS + CELLS - 1] = cells >> CELLS - 1


@inlined
def random_action(rules: OtrioRules, state: Array, sample: float, mask: Array) -> int:
    """A binary search without branches, which no processor could predict here."""
    slots = legal_slots(rules, state)
    to_skip, slot = int(sample * count_bits(slots)), 0
    for halving in range(5):
        further = slot + (16 >> halving)
        slot = further if count_bits(slots & (1 << further) - 1) <= to_skip else slot
    return slot


@inlined
def play(rules: OtrioRules, state: Array, action: int) -> None:
    color = color_due(rules, state)
    state[RINGS + color] |= 1 << action
    state[FREE] &= ~(1 << action)
    state[PLACED] += 1
    if has_line(state[RINGS + color]):
        finish(state, seats_of(rules, color))
        return
    turn = next_turn(rules, state)
    if turn < 0:
        finish(state, 0)
    else:
        state[TURN] = turn
        state[MOVER] = wrap(turn, rules.num_players)


@kernel
def payoff(rules: OtrioRules, state: Array, seat: int) -> float:
    return outcome(state, seat, rules.num_players)
