"""Solved positions in which the choice of move changes the result."""

import contextlib
import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from osotrio.agents.search.exact.coalitions import LoneWinSolver
from osotrio.agents.search.exact.data_files import data_path, format_line, position_keys, read_lines
from osotrio.agents.search.exact.prover import MarginProver
from osotrio.agents.search.exact.solver import Solver, TwoSidedSolver
from osotrio.agents.search.greedy import greedy_move, move_ranks
from osotrio.envs import Game, State, make_game
from osotrio.envs.compiler.cache import read_cached, write_cached
from osotrio.envs.core.header import PLACED
from osotrio.util import SolveLimitError
from osotrio.util.options import file_stem
from osotrio.util.progress import progress

_MADE_POSITIONS = 200
_GAMES_PER_POSITION = 5  # A tiny game has few positions that matter.
_PERFECT_SHARE = 0.5  # Of moves. Greedy ones alone would seldom reach a close ending.
_HARD_SHARE_BEST = 1 / 8  # In most quiet positions of OSO, nearly any safe letter will do.
_GRADING_SEED, _HARD_SEED = range(2)
_METHOD_VERSION = 1  # Raise it if other positions are made, so that cached ones are dropped.


class SolvedPosition(NamedTuple):
    state: State
    values: dict[int, int]
    """For each legal action, the mover's result: 1, 0 or -1. With more than two sides, 1 is a win
    that it can force alone, and -1 one that another can."""


def has_shipped_positions(game: Game) -> bool:
    return data_path("positions", game).exists()


def grading_positions(game: Game) -> list[SolvedPosition]:
    """The shipped set, or for another variant a smaller one, made the same way and cached."""
    is_shipped = has_shipped_positions(game)
    text = data_path("positions", game).read_text() if is_shipped else _cached_text(game.rules_spec)
    return _read(text, game)


def hard_positions(game: Game) -> list[SolvedPosition]:
    """The shipped quiet ones in which few moves keep the result. Most variants have none."""
    return _shipped("hard", game)


def held_out_positions(game: Game) -> list[SolvedPosition]:
    """The shipped ones that nothing may train on. The last were solved by another program."""
    return [each for kind in ("positions", "hard", "independent") for each in _shipped(kind, game)]


def keys_of(positions: Sequence[SolvedPosition]) -> set[bytes]:
    return set(position_keys([state for state, _ in positions])) if positions else set()


def grading_text(game: Game, count: int, least_placed: int = 0) -> str:
    """`count` positions as a file's text, less those with fewer pieces on the board."""
    positions = make_positions(game, count, _GRADING_SEED)
    return _write(each for each in positions if each.state.array[PLACED] >= least_placed)


def hard_text(game: Game, count: int) -> str:
    others = keys_of(grading_positions(game))
    return _write(make_positions(game, count, _HARD_SEED, only_hard=True, excluded=others))


def _shipped(kind: str, game: Game) -> list[SolvedPosition]:
    path = data_path(kind, game)
    return _read(path.read_text(), game) if path.exists() else []


def _read(text: str, game: Game) -> list[SolvedPosition]:
    return [
        SolvedPosition(state, dict(zip(state.legal_actions(), values, strict=True)))
        for state, values in read_lines(text, game)
    ]


def _write(positions: Iterable[SolvedPosition]) -> str:
    return "".join(format_line(state, values.values()) for state, values in positions)


@functools.lru_cache(16)
def _cached_text(spec: str) -> str:
    name, stamp = f"positions-{file_stem(spec)}", f"{spec} {_METHOD_VERSION}".encode()
    if (content := read_cached(name, stamp)) is None:
        with progress(f"solving the positions that grade agents in {spec}, once"):
            content = grading_text(make_game(spec), _MADE_POSITIONS).encode()
        write_cached(name, stamp, content)
    return content.decode()


def make_positions(
    game: Game, count: int, seed: int, only_hard: bool = False, excluded: Iterable[bytes] = ()
) -> list[SolvedPosition]:
    """Solved positions, one a game so that they are independent."""
    solver = (
        LoneWinSolver(game)
        if game.coalition_solver and not game.solver
        else TwoSidedSolver(MarginProver(game), by_margin=False)
    )
    rng, seen, found = np.random.default_rng(seed), set(excluded), list[SolvedPosition]()
    for _ in range(count * _GAMES_PER_POSITION):
        with contextlib.suppress(SolveLimitError):
            if position := _from_one_game(solver, rng, seen, only_hard):
                found.append(position)
        if len(found) == count:
            break
    return found


def is_quiet(state: State) -> bool:
    """Whether there is nothing to win, block or score at once."""
    return bool(move_ranks(state.game, state.array[None])[0, state.legal_actions()].max() <= 0)


def solvable_positions(solver: Solver, rng: np.random.Generator) -> list[State]:
    """Those that are quick to solve, along one game of greedy and perfect moves."""
    game = solver.prover.game
    state, solvable = game.new_state(), []
    while not state.is_over:
        is_quick = state.array[PLACED] >= solver.prover.facts.quick_from
        if is_quick:
            solvable.append(state.clone())
        if is_quick and rng.random() < _PERFECT_SHARE:
            state.apply(solver.best_action(state, solver.value(state), rng))
        else:
            state.apply(greedy_move(state, rng))
    return solvable


def _from_one_game(
    solver: Solver, rng: np.random.Generator, seen: set[bytes], only_hard: bool
) -> SolvedPosition | None:
    solvable = solvable_positions(solver, rng)
    for index in rng.permutation(len(solvable)):
        state = solvable[index]
        if only_hard and not is_quiet(state):
            continue
        values = {action: solver.action_value(state, action) for action in state.legal_actions()}
        (key,) = position_keys([state])
        share_best = list(values.values()).count(max(values.values())) / len(values)
        if (share_best <= _HARD_SHARE_BEST if only_hard else share_best < 1) and key not in seen:
            seen.add(key)
            return SolvedPosition(state, values)
    return None
