"""The opening book: the value of every position that is too early to solve at the board."""

import functools
import math

from osotrio.agents.search.exact.data_files import data_path, position_keys, read_lines
from osotrio.agents.search.exact.prover import MarginProver
from osotrio.agents.search.exact.solver import TwoSidedSolver
from osotrio.envs import Game, State
from osotrio.envs.core.game import after
from osotrio.envs.core.header import PLACED


class BookSolver(TwoSidedSolver):
    """Looks a position up in the book, and searches only if it is not there."""

    def __init__(self, game: Game, by_margin: bool = False, seconds: float = math.inf) -> None:
        super().__init__(MarginProver(game, seconds=seconds), by_margin)

    def _mover_reaches(self, state: State, margin: int) -> bool:
        value = book_value(state)
        return super()._mover_reaches(state, margin) if value is None else value >= margin


def book_value(state: State) -> int | None:
    """The mover's result, if the book has it."""
    solver = state.game.solver
    book = _load(state.game) if solver and state.array[PLACED] <= solver.quick_from else None
    return book.get(position_keys([state])[0]) if book else None


def book_values(state: State) -> dict[int, int] | None:
    """The mover's result after each action, if the book has them all."""
    values = {}
    for action in state.legal_actions():
        child = after(state, action)
        if (value := book_value(child)) is None:
            return None
        values[action] = value if child.current_player == state.current_player else -value
    return values


@functools.cache
def _load(game: Game) -> dict[bytes, int]:
    if not data_path("book", game).exists():
        return {}
    states, values = zip(*read_lines(data_path("book", game).read_text(), game), strict=True)
    return {key: value for key, (value,) in zip(position_keys(states), values, strict=True)}
