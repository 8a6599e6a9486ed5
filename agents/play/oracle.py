"""Exact results for someone who is waiting: from the book, or from a short search."""

from osotrio.agents.baselines.simple import ranked_moves
from osotrio.agents.exact.book import book_value
from osotrio.agents.exact.prover import Prover
from osotrio.agents.exact.solver import Solver, after
from osotrio.envs import Game, State
from osotrio.envs.core.header import PLACED

RESULTS = {1: "win", 0: "draw", -1: "loss"}

_TABLE_BYTES = 2**28


class Oracle:
    """Raises `SolveLimitError` once `seconds` are spent in all."""

    def __init__(self, game: Game, seconds: float) -> None:
        self._game = game
        self._solver = Solver(Prover(game, _TABLE_BYTES, seconds), by_margin=False)

    def result(self, state: State, seat: int) -> int:
        """1, 0 or -1 for `seat` under perfect play."""
        is_early = not state.is_over and state.array[PLACED] <= self._game.quick_from
        booked = book_value(state) if is_early else None
        if booked is None:
            return self._solver.value(state, seat)
        sides = self._game.sides
        return booked if sides[seat] == sides[state.current_player] else -booked

    def verdicts(self, state: State) -> dict[int, int]:
        """The mover's result after each legal action, with greedy's favourites first."""
        mover, moves = state.current_player, ranked_moves(state, None)
        return {move: self.result(after(state, move), mover) for move in moves}
