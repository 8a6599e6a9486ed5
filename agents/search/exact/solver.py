"""Values and best moves, from the yes-or-no answers of a `Prover`."""

import abc

import numpy as np

from osotrio.agents.search.exact.prover import MarginProver, Prover
from osotrio.agents.search.greedy import ranked_moves
from osotrio.envs import State
from osotrio.envs.core.game import after
from osotrio.envs.core.header import lead

RESULTS = {1: "win", 0: "draw", -1: "loss"}


class Solver(abc.ABC):
    """Finds values by null-window searches: the final margin, or without `by_margin` its sign."""

    def __init__(self, prover: Prover, by_margin: bool) -> None:
        self.prover = prover
        self.cap = prover.game.max_margin if by_margin else 1

    def value(self, state: State, seat: int | None = None) -> int:
        """The value under perfect play for `seat`, by default the mover."""
        seat = state.current_player if seat is None else seat
        value = max(-self.cap, min(lead(state.array, seat), self.cap))
        if self.reaches(state, seat, value):
            while self.reaches(state, seat, value + 1):
                value += 1
            return value
        while not self.reaches(state, seat, value - 1):
            value -= 1
        return value - 1

    def action_value(self, state: State, action: int) -> int:
        return self.value(after(state, action), state.current_player)

    def reaches(self, state: State, seat: int, margin: int) -> bool:
        """Whether `seat` can end with at least this margin."""
        if not -self.cap < margin <= self.cap:
            return margin <= -self.cap
        if state.is_over:
            return final_margin(state, seat) >= margin
        return self._search(state, seat, margin)

    @abc.abstractmethod
    def _search(self, state: State, seat: int, margin: int) -> bool:
        """`reaches`, in an unfinished game and for a margin that is in doubt."""

    def best_action(self, state: State, value: int, rng: np.random.Generator | None = None) -> int:
        """Greedy's favourite of the moves that keep the position's `value`.

        So a win at hand is taken, and a lost player still blocks. `rng` picks among equals.
        """
        *actions, last = ranked_moves(state, rng)
        seat = state.current_player
        return next(
            (move for move in actions if self.reaches(after(state, move), seat, value)), last
        )


class TwoSidedSolver(Solver):
    prover: MarginProver

    def _search(self, state: State, seat: int, margin: int) -> bool:
        if state.game.sides[state.current_player] == state.game.sides[seat]:
            return self._mover_reaches(state, margin)
        return not self._mover_reaches(state, 1 - margin)

    def _mover_reaches(self, state: State, margin: int) -> bool:
        return self.prover.reaches(state, margin)


def final_margin(state: State, seat: int) -> int:
    """The lead at the end of a game, or in one without points 1, 0 or -1."""
    winners = state.winners()
    size = max(abs(lead(state.array, seat)), 1) if winners else 0
    return size if seat in winners else -size
