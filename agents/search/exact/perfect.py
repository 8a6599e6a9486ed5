"""Play by the solver: `perfect` throughout, and `expert` near the end."""

import contextlib
import dataclasses
from typing import Annotated, Any

import numpy as np

from osotrio.agents.search.algorithm import Algorithm, NoOptions
from osotrio.agents.search.exact.book import BookSolver, book_value
from osotrio.agents.search.greedy import greedy_move
from osotrio.envs import Game, InputError, State
from osotrio.envs.core.header import PLACED
from osotrio.util import Range, SolveLimitError


class _BySolver(Algorithm):
    """Plays for the best margin, and so for the best result under any reward."""

    def __init__(self, game: Game, options: Any) -> None:
        super().__init__(game, options)
        self._solver = BookSolver(game, by_margin=True)

    def warm_up(self) -> None:
        book_value(self.game.new_state())

    def move(self, state: State, rng: np.random.Generator) -> int:
        return self._solver.best_action(state, self._solver.value(state), rng)


class Perfect(_BySolver):
    def __init__(self, game: Game, options: NoOptions) -> None:
        if game.solver and not game.solver.solves_whole_games:
            raise InputError(
                f"{game.spec} is too large for perfect: expert plays the end perfectly"
            )
        super().__init__(game, options)


@dataclasses.dataclass(frozen=True)
class ExpertOptions:
    empties: Annotated[int, Range(0, 30)] = 12


class Expert(_BySolver):
    options_class = ExpertOptions

    def limit_solver(self, visits: int) -> None:
        self._solver.prover.most_visits = visits

    def move(self, state: State, rng: np.random.Generator) -> int:
        if state.array[PLACED] >= self.game.max_moves - self.options.empties:
            with contextlib.suppress(SolveLimitError):  # Dozens of words are there for the taking.
                return super().move(state, rng)
        return greedy_move(state, rng)
