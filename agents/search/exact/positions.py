"""Solved positions in which the choice of move changes the result."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from osotrio.agents.search.exact.data_files import data_path, format_line, position_keys, read_lines
from osotrio.agents.search.exact.prover import Prover
from osotrio.agents.search.exact.solver import Solver
from osotrio.agents.search.greedy import greedy_move
from osotrio.envs import Game, State, make_game
from osotrio.envs.core.header import PLACED
from osotrio.envs.util import SolveLimitError
from osotrio.envs.util.cache import read_cached, write_cached
from osotrio.envs.util.options import file_stem
from osotrio.envs.util.waits import announced

_MADE_POSITIONS = 200
_GAMES_PER_POSITION = 5  # A tiny game has few positions that matter.
_PERFECT_SHARE = 0.5  # Of moves. Greedy ones alone would seldom reach a close ending.
_GRADING_SEED = 0
_METHOD_VERSION = 1  # Raise it if other positions are made, so that cached ones are dropped.


class SolvedPosition(NamedTuple):
    state: State
    values: dict[int, int]
    """For each legal action, the mover's result: 1, 0 or -1."""


def has_shipped_positions(game: Game) -> bool:
    return data_path("positions", game).exists()


def grading_positions(game: Game) -> list[SolvedPosition]:
    """The shipped set, or for another variant a smaller one, made the same way and cached."""
    is_shipped = has_shipped_positions(game)
    text = data_path("positions", game).read_text() if is_shipped else _cached_text(game.rules_spec)
    return [
        SolvedPosition(state, dict(zip(state.legal_actions(), values, strict=True)))
        for state, values in read_lines(text, game)
    ]


def grading_text(game: Game, count: int) -> str:
    positions = make_positions(game, count, _GRADING_SEED)
    return "".join(format_line(state, values.values()) for state, values in positions)


@functools.lru_cache(16)
def _cached_text(spec: str) -> str:
    name, stamp = f"positions-{file_stem(spec)}", f"{spec} {_METHOD_VERSION}".encode()
    if (content := read_cached(name, stamp)) is None:
        with announced(f"solving the positions that grade agents in {spec}, once"):
            content = grading_text(make_game(spec), _MADE_POSITIONS).encode()
        write_cached(name, stamp, content)
    return content.decode()


def make_positions(game: Game, count: int, seed: int) -> Iterator[SolvedPosition]:
    """Solved positions, one a game so that they are independent."""
    solver, rng = Solver(Prover(game), by_margin=False), np.random.default_rng(seed)
    seen: set[bytes] = set()
    for _ in range(count * _GAMES_PER_POSITION):
        try:
            found = _from_one_game(solver, rng, seen)
        except SolveLimitError:
            continue
        if found:
            yield found
        if len(seen) == count:
            return


def solvable_positions(solver: Solver, rng: np.random.Generator) -> list[State]:
    """Those that are quick to solve, along one game of greedy and perfect moves."""
    game = solver.prover.game
    state, solvable = game.new_state(), []
    while not state.is_over:
        is_quick = state.array[PLACED] >= game.quick_from
        if is_quick:
            solvable.append(state.clone())
        if is_quick and rng.random() < _PERFECT_SHARE:
            state.apply(solver.best_action(state, solver.value(state), rng))
        else:
            state.apply(greedy_move(state, rng))
    return solvable


def _from_one_game(
    solver: Solver, rng: np.random.Generator, seen: set[bytes]
) -> SolvedPosition | None:
    solvable = solvable_positions(solver, rng)
    for index in rng.permutation(len(solvable)):
        state = solvable[index]
        values = {action: solver.action_value(state, action) for action in state.legal_actions()}
        (key,) = position_keys([state])
        if len(set(values.values())) > 1 and key not in seen:
            seen.add(key)
            return SolvedPosition(state, values)
    return None
