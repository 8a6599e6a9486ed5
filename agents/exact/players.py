"""The agents that play by the solver: `perfect` throughout, and `expert` near the end."""

import contextlib
import dataclasses
from typing import Annotated

import numpy as np

from osotrio.agents.agent import SeededAgent
from osotrio.agents.baselines.simple import NoOptions, greedy_move, ranked_moves
from osotrio.agents.exact.book import book_value, book_values, has_book
from osotrio.agents.exact.prover import Prover
from osotrio.agents.exact.solver import Solver
from osotrio.envs import Game, InputError, State
from osotrio.envs.core.errors import SolveLimitError
from osotrio.envs.core.header import PLACED
from osotrio.envs.core.options import Range, format_spec

_TABLE_BYTES = 2**28


class PerfectPlay:
    """Plays for the best margin, and so for the best result under any reward."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._solver = Solver(Prover(game, _TABLE_BYTES), by_margin=True)
        # Compile and read the book now, not on the first move's clock.
        self._has_book = has_book(game)
        if self._has_book:
            book_value(game.new_state())
        ranked_moves(game.new_state(), None)

    def move(self, state: State, rng: np.random.Generator) -> int:
        value = None
        if self._has_book and state.array[PLACED] <= self._game.quick_from:
            if values := book_values(state):
                return max(ranked_moves(state, rng), key=values.__getitem__)
            value = book_value(state)
        return self._solver.best_action(
            state, self._solver.value(state) if value is None else value, rng
        )

    def __reduce__(self) -> tuple[type, tuple[Game]]:
        return PerfectPlay, (self._game,)  # A copy needs none of the table.


class PerfectAgent(SeededAgent):
    def __init__(self, game: Game, options: NoOptions, rng: np.random.Generator) -> None:
        super().__init__(game, "perfect", rng)
        if game.why_not_perfect and not game.why_unsolvable:
            raise InputError(f"{game.spec} is too large for perfect: {game.why_not_perfect}")
        self._play = PerfectPlay(game)

    def _pick(self, state: State, rng: np.random.Generator) -> int:
        return self._play.move(state, rng)


@dataclasses.dataclass(frozen=True)
class ExpertOptions:
    empties: Annotated[int, Range(0, 30)] = 12


class ExpertAgent(SeededAgent):
    def __init__(self, game: Game, options: ExpertOptions, rng: np.random.Generator) -> None:
        super().__init__(game, format_spec("expert", options), rng)
        self._perfect_from = game.max_moves - options.empties
        self._play = PerfectPlay(game)
        greedy_move(game.new_state(), np.random.default_rng(0))

    def _pick(self, state: State, rng: np.random.Generator) -> int:
        if state.array[PLACED] >= self._perfect_from:
            with contextlib.suppress(SolveLimitError):  # Dozens of words are there for the taking.
                return self._play.move(state, rng)
        return greedy_move(state, rng)
