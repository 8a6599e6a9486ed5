"""Ground truth with more than two sides, where a position has no one value."""

import math
from collections.abc import Iterable

from osotrio.agents.search.exact.prover import CoalitionProver, MarginProver, OnProgress
from osotrio.agents.search.exact.solution import DEFAULT_SECONDS, checked_limits
from osotrio.agents.search.exact.solver import Solver, TwoSidedSolver
from osotrio.envs import Game, InputError, State
from osotrio.util import limited, quote
from osotrio.util.progress import quietly

_MOST_LISTED = 64


def can_force_win(
    state: State,
    seats: int | Iterable[int],
    *,
    seconds: float = DEFAULT_SECONDS,
    memory_gb: float | None = None,
    on_progress: OnProgress | None = None,
    quiet: bool = False,
) -> bool:
    """Whether these seats, playing together, can make sure that one of them wins.

    Partners in a team go together, and OSO takes one seat. The other arguments are those of
    `solve`.
    """
    limits = checked_limits("can_force_win", state, seconds, memory_gb)
    game, allies = state.game, _checked_seats(state.game, seats)
    if state.is_over:
        return bool(allies.intersection(state.winners()))
    if len(allies) > 1 and not game.coalition_solver:
        raise InputError(f"{game.spec} is solved for one seat against the other: give one seat")
    with quietly(quiet):
        if game.coalition_solver:
            prover = CoalitionProver(game, *limits, on_progress)
            with prover.shown(quiet):
                return prover.can_force_win(state, allies)
        solver = TwoSidedSolver(MarginProver(game, *limits, on_progress), by_margin=False)
        with solver.prover.shown(quiet):
            return solver.reaches(state, min(allies), 1)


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

    prover: CoalitionProver

    def __init__(self, game: Game, seconds: float = math.inf) -> None:
        super().__init__(CoalitionProver(game, seconds=seconds), by_margin=False)

    def _search(self, state: State, seat: int, margin: int) -> bool:
        if margin == 1:
            return self.prover.can_force_win(state, [seat])
        sides = state.game.sides
        rivals = [other for other, side in enumerate(sides) if side != sides[seat]]
        return not any(self.prover.can_force_win(state, each) for each in self._threats(rivals))

    def _threats(self, rivals: list[int]) -> list[list[int]]:
        """The coalitions whose forced win is the seat's loss."""
        return [rivals]


class LoneWinSolver(ParanoidSolver):
    """1 for a seat that can force a win alone, -1 if another can, and else 0."""

    def _threats(self, rivals: list[int]) -> list[list[int]]:
        return [[rival] for rival in rivals]
