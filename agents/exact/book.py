"""The opening book: the value of every position that is too early to solve at the board."""

import functools
from collections.abc import Iterator

from osotrio.agents.exact.shipped import data_path, format_line, position_keys, read_lines
from osotrio.agents.exact.solver import Solver, after
from osotrio.envs import Game, State


def has_book(game: Game) -> bool:
    return data_path("book", game).exists()


def book_value(state: State) -> int | None:
    return _load(state.game).get(position_keys([state])[0])


def book_values(state: State) -> dict[int, int] | None:
    """The mover's result after each action, if the book has them all."""
    actions = state.legal_actions()
    children, book = [after(state, action) for action in actions], _load(state.game)
    values = {}
    for action, child, key in zip(actions, children, position_keys(children), strict=True):
        if key not in book:
            return None
        values[action] = book[key] if child.current_player == state.current_player else -book[key]
    return values


def write_book(solver: Solver) -> None:
    game = solver.prover.game
    lines = [format_line(game, moves, [solver.value(state)]) for moves, state in _openings(game)]
    data_path("book", game).write_text("".join(lines))


@functools.cache
def _load(game: Game) -> dict[bytes, int]:
    if not has_book(game):
        return {}
    states, values = zip(*read_lines(data_path("book", game), game), strict=True)
    return {key: value for key, (value,) in zip(position_keys(states), values, strict=True)}


def _openings(game: Game) -> Iterator[tuple[list[int], State]]:
    """One of each set of mirror images, up to the first that are quick to solve."""
    level: list[tuple[list[int], State]] = [([], game.new_state())]
    for _ in range(game.quick_from):
        children = [
            ([*moves, action], after(state, action))
            for moves, state in level
            for action in state.legal_actions()
        ]
        keys = position_keys([state for _, state in children])
        level = sorted(dict(zip(keys[::-1], children[::-1], strict=True)).values())
        yield from level
