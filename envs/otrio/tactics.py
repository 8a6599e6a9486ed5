"""Threats and open lines in Otrio, for greedy play, search and network inputs."""

from osotrio.envs.core.compiled import kernel
from osotrio.envs.core.header import MOVER, Array
from osotrio.envs.otrio.rules import (
    FREE,
    LINES,
    RINGS,
    SIZES,
    SLOTS,
    OtrioRules,
    color_due,
    next_turn,
    playable,
    seats_of,
    supply,
)

_WIN = 2
_BLOCK = 1


@kernel
def winning_slots(rings: int, free: int) -> int:
    """Where a colour with these rings could win at once."""
    slots = 0
    for index in range(len(LINES)):
        missing = LINES[index] & ~rings
        slots |= missing if missing & (missing - 1) == 0 else 0
    return slots & playable(rings, free)


@kernel
def is_open(line: int, rings: int, free: int) -> bool:
    """Whether a colour could still complete a line: nobody blocks it, and the rings suffice."""
    if line & ~(rings | free):
        return False
    enough = True
    for size in range(SIZES):
        enough &= supply(rings | line, size) >= 0
    return enough


@kernel
def rank(rules: OtrioRules, state: Array, ranks: Array) -> None:
    """Win, else block the next colour to move."""
    wins = winning_slots(state[RINGS + color_due(rules, state)], state[FREE])
    following = next_turn(rules, state) % rules.num_colors
    is_own = seats_of(rules, following) >> state[MOVER] & 1
    threats = 0 if is_own else winning_slots(state[RINGS + following], state[FREE])
    for slot in range(SLOTS):
        ranks[slot] = _WIN if wins >> slot & 1 else _BLOCK * (threats >> slot & 1)


@kernel
def estimate(rules: OtrioRules, state: Array, seat: int) -> int:
    """The lines open to the seat's side, minus those open to the others."""
    balance = 0
    for color in range(rules.num_colors):
        sign = 1 if seats_of(rules, color) >> seat & 1 else -1
        for index in range(len(LINES)):
            balance += sign * is_open(LINES[index], state[RINGS + color], state[FREE])
    return balance
