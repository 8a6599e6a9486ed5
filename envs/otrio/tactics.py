"""Threats and open lines in Otrio, for greedy play, search and network inputs."""

import numpy as np

from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.compiler.bits import lowest_bit
from osotrio.envs.core.header import MOVER
from osotrio.envs.core.kernels import SEVERAL
from osotrio.envs.otrio.rules import (
    CELLS,
    FREE,
    LINES,
    ONE_SIZE,
    RINGS,
    SIDE,
    SIZES,
    SLOTS,
    OtrioRules,
    color_due,
    legal_slots,
    next_turn,
    playable,
    seats_of,
    supply,
    wrap,
)
from osotrio.util import Array

_WIN = 2
_BLOCK = 1

# A line of one size takes all three rings of that size, so one placed elsewhere rules it out.
_SIZE_SLOTS = [ONE_SIZE << size * CELLS for size in range(SIZES)]
_WASTED = np.array(
    [sum(size & ~line for size in _SIZE_SLOTS if line & size == line) for line in LINES], np.int32
)


def _lines_by_step() -> tuple[Array, Array]:
    """The 13 steps between the slots of a line, and the first slots of the lines with each."""
    firsts: dict[int, int] = {}
    for line in LINES.tolist():
        first, second, _ = (slot for slot in range(SLOTS) if line >> slot & 1)
        firsts[second - first] = firsts.get(second - first, 0) | 1 << first
    return np.array([*firsts]), np.array([*firsts.values()])


_STEPS, _FIRST_SLOTS = _lines_by_step()
_LONGEST_STEP_IN_A_SIZE = SIDE + 1


@kernel
def winning_slots(rings: int, free: int) -> int:
    """Where a colour with these rings could win at once."""
    slots = 0
    for index in range(len(LINES)):
        missing = LINES[index] & ~rings
        slots |= missing if missing & (missing - 1) == 0 else 0
    return slots & playable(rings, free)


@inlined
def threats_and_forks(rings: int, free: int, wins: int) -> tuple[int, int]:
    """Where a ring would make a new winning slot, and where it would make two or more."""
    options, pairs_in_hand = playable(rings, free), 0
    for size in range(SIZES):
        pairs_in_hand |= ONE_SIZE * (supply(rings, size) > 1) << size * CELLS
    threats = forks = 0
    for index in range(len(_STEPS)):
        step, firsts = _STEPS[index], _FIRST_SLOTS[index]
        new = options & ~wins & (pairs_in_hand if step <= _LONGEST_STEP_IN_A_SIZE else -1)
        own_0, own_1, own_2 = rings, rings >> step, rings >> 2 * step
        new_0, new_1, new_2 = new, new >> step, new >> 2 * step
        made = (
            firsts & (own_1 & new_2 | own_2 & new_1)
            | (firsts & (own_0 & new_2 | own_2 & new_0)) << step
            | (firsts & (own_0 & new_1 | own_1 & new_0)) << 2 * step
        )
        forks |= threats & made
        threats |= made
    return threats & options, forks & options


@kernel
def open_lines(rings: int, free: int) -> int:
    """Lines that a colour could still complete: nobody blocks them, and its rings suffice."""
    out_of_reach = ~(rings | playable(rings, free))
    count = 0
    for index in range(len(LINES)):
        count += (LINES[index] & out_of_reach) | (_WASTED[index] & rings) == 0
    return count


@kernel
def _wins_and_blocks(rules: OtrioRules, state: Array) -> tuple[int, int]:
    wins = winning_slots(state[RINGS + color_due(rules, state)], state[FREE])
    following = wrap(next_turn(rules, state), rules.num_colors)
    is_own = seats_of(rules, following) >> state[MOVER] & 1
    return wins, 0 if is_own else winning_slots(state[RINGS + following], state[FREE])


@inlined
def _worth_searching(rules: OtrioRules, state: Array) -> tuple[int, bool]:
    """Those slots, and whether they win. Else a threat must be blocked, or the game is lost."""
    wins, threats = _wins_and_blocks(rules, state)
    legal = legal_slots(rules, state)
    return wins or threats & legal or legal, wins != 0


@kernel
def group_moves(rules: OtrioRules, state: Array, groups: Array) -> None:
    slots, are_wins = _worth_searching(rules, state)
    for slot in range(SLOTS):
        groups[slot] = (lowest_bit(slots) if are_wins else slot) if slots >> slot & 1 else -1


@inlined
def forced_move(rules: OtrioRules, state: Array, groups: Array) -> int:
    slots, are_wins = _worth_searching(rules, state)
    return lowest_bit(slots) if are_wins or slots & (slots - 1) == 0 else SEVERAL


@kernel
def rank(rules: OtrioRules, state: Array, ranks: Array) -> None:
    """Win, else block the next colour to move."""
    wins, threats = _wins_and_blocks(rules, state)
    for slot in range(SLOTS):
        ranks[slot] = _WIN if wins >> slot & 1 else _BLOCK * (threats >> slot & 1)


@kernel
def estimate(rules: OtrioRules, state: Array, seat: int) -> int:
    """The lines open to the seat's side, minus those open to the others."""
    balance = 0
    for color in range(rules.num_colors):
        sign = 1 if seats_of(rules, color) >> seat & 1 else -1
        balance += sign * open_lines(state[RINGS + color], state[FREE])
    return balance


@kernel
def least_margin(rules: OtrioRules, state: Array, seat: int) -> int:
    """A loss is possible while another side has a line open."""
    for color in range(rules.num_colors):
        is_own = seats_of(rules, color) >> seat & 1
        if not is_own and open_lines(state[RINGS + color], state[FREE]):
            return -1
    return 0
