"""The fields that start every game's state array, and the outcomes that follow from them."""

from osotrio.envs.compiler import kernel
from osotrio.util import Array

MAX_SEATS = 4

MOVER = 0  # The seat to move. Once the game is over, the seat that moved or forfeited last.
OVER = 1
FORFEITED = 2  # 1 if the mover forfeited.
WINNERS = 3  # One bit a seat.
PLACED = 4  # Rings or letters on the board.
POINTS = 5  # One entry a seat.
HEADER_SIZE = POINTS + MAX_SEATS


@kernel
def finish(state: Array, winners: int) -> None:
    state[OVER] = 1
    state[WINNERS] = winners


@kernel
def forfeit(state: Array, rivals: Array) -> None:
    """End the game against the mover. `rivals[seat]` has a bit for each seat that opposes it."""
    state[FORFEITED] = 1
    finish(state, rivals[state[MOVER]])


@kernel
def has_won(state: Array, seat: int) -> bool:
    return bool(state[WINNERS] >> seat & 1)


@kernel
def outcome(state: Array, seat: int, num_players: int) -> float:
    """Winners get +1 and the losers share the opposite. A forfeit is the mirror image."""
    if not state[WINNERS]:
        return 0.0
    winners = 0
    for other in range(num_players):
        winners += has_won(state, other)
    losers = num_players - winners
    if state[FORFEITED]:
        return losers / winners if has_won(state, seat) else -1.0
    return 1.0 if has_won(state, seat) else -winners / losers


@kernel
def lead(state: Array, seat: int) -> int:
    """The seat's points minus everyone else's."""
    total = 0
    for other in range(MAX_SEATS):
        total += state[POINTS + other]
    return int(2 * state[POINTS + seat] - total)


@kernel
def copy_state(source: Array, target: Array) -> None:
    # Slice assignment may allocate, which kernels cannot.
    for index in range(len(source)):
        target[index] = source[index]
