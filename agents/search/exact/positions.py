"""Solved positions in which the choice of move changes the result."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from osotrio.agents.search.exact.data_files import data_path, position_keys, read_lines
from osotrio.agents.search.exact.prover import Prover
from osotrio.agents.search.exact.solver import Solver
from osotrio.agents.search.greedy import greedy_move
from osotrio.envs import Game, State
from osotrio.envs.core.header import PLACED
from osotrio.envs.util import SolveLimitError

_MADE_POSITIONS = 200
_GAMES_PER_POSITION = 5  # A tiny game has few positions that matter.
_PERFECT_SHARE = 0.5  # Of moves. Greedy ones alone would seldom reach a close ending.
GRADING_SEED = 0


class SolvedPosition(NamedTuple):
    state: State
    values: dict[int, int]
    """For each legal action, the mover's result: 1, 0 or -1."""


def has_shipped_positions(game: Game) -> bool:
    return data_path("positions", game).exists()


def grading_positions(game: Game) -> list[SolvedPosition]:
    """The shipped set, or for another variant a smaller one, made the same way each time."""
    if not has_shipped_positions(game):
        return list(make_positions(game, _MADE_POSITIONS, GRADING_SEED))
    return [
        SolvedPosition(state, dict(zip(state.legal_actions(), values, strict=True)))
        for state, values in read_lines(data_path("positions", game), game)
    ]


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


def _from_one_game(
    solver: Solver, rng: np.random.Generator, seen: set[bytes]
) -> SolvedPosition | None:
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
    for index in rng.permutation(len(solvable)):
        state = solvable[index]
        values = {action: solver.action_value(state, action) for action in state.legal_actions()}
        (key,) = position_keys([state])
        if len(set(values.values())) > 1 and key not in seen:
            seen.add(key)
            return SolvedPosition(state, values)
    return None
