"""Ground truth with more than two sides, where a position has no one value."""

from collections.abc import Iterable

from osotrio.agents.search.exact.prover import CoalitionProver, OnProgress, Prover
from osotrio.agents.search.exact.solution import DEFAULT_SECONDS, checked_limits
from osotrio.agents.search.exact.solver import Solver, final_margin
from osotrio.envs import Game, InputError, State
from osotrio.envs.util import limited, quote

_MOST_LISTED = 64


def can_force_win(
    state: State,
    seats: int | Iterable[int],
    *,
    seconds: float = DEFAULT_SECONDS,
    memory_gb: float | None = None,
    on_progress: OnProgress | None = None,
) -> bool:
    """Whether these seats, playing together, can make sure that one of them wins.

    The limits are those of `solve`.
    """
    limits = checked_limits("can_force_win", state, seconds, memory_gb)
    game, allies = state.game, _checked_seats(state.game, seats)
    if state.is_over:
        return bool(allies.intersection(state.winners()))
    if game.solves_coalitions:
        return CoalitionProver(game, *limits, on_progress).reaches(state, as_bits(allies))
    if len(allies) > 1:
        raise InputError(f"{game.spec} is solved for one seat against the other: give one seat")
    (seat,) = allies
    return Solver(Prover(game, *limits, on_progress), by_margin=False).reaches(state, seat, 1)


def as_bits(seats: Iterable[int]) -> int:
    return sum(1 << seat for seat in seats)


def _checked_seats(game: Game, seats: object) -> set[int]:
    is_listed = isinstance(seats, Iterable) and not isinstance(seats, str | bytes)
    listed = limited("seats", seats, _MOST_LISTED) if is_listed else [seats]  # type: ignore[arg-type]
    allies = {game.check_seat("a seat", seat) for seat in listed}
    if not allies:
        raise InputError(f"seats must name at least one seat, not {quote(seats)}")
    for seat, side in enumerate(game.sides):
        if seat not in allies and any(game.sides[ally] == side for ally in allies):
            raise InputError(f"partners win together: give seat {seat} too")
    return allies


class ParanoidSolver(Solver):
    """A seat's result when all the others play together against it."""

    def __init__(self, prover: CoalitionProver) -> None:
        super().__init__(prover, by_margin=False)

    def reaches(self, state: State, seat: int, margin: int) -> bool:
        if not -1 < margin <= 1:
            return margin <= -1
        if state.is_over:
            return final_margin(state, seat) >= margin
        if margin == 1:
            return self.prover.reaches(state, 1 << seat)
        return not any(self.prover.reaches(state, each) for each in self._threats(state.game, seat))

    def _threats(self, game: Game, seat: int) -> list[int]:
        """The coalitions whose forced win is this seat's loss."""
        return [int(game.rivals[seat])]


class LoneWinSolver(ParanoidSolver):
    """1 for a seat that can force a win alone, -1 if another can, and else 0."""

    def _threats(self, game: Game, seat: int) -> list[int]:
        return [1 << other for other in range(game.num_players) if other != seat]
