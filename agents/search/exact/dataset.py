"""`solved_positions`: the solver's labels as arrays, for supervised learning."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator
from typing import Annotated

import numpy as np

from osotrio.agents.search.exact.book import BookSolver
from osotrio.agents.search.exact.data_files import position_keys
from osotrio.agents.search.exact.positions import (
    SolvedPosition,
    grading_positions,
    held_out_positions,
    keys_of,
    solvable_positions,
)
from osotrio.envs import Game, InputError, State
from osotrio.envs.core.observer import action_masks, mover_planes
from osotrio.envs.core.registry import as_game
from osotrio.util import Array, Range, Seed, SolveLimitError, checked
from osotrio.util.progress import progress, quietly

_Count = Annotated[int, Range(1, 1_000_000)]

_STREAM = 1  # So that no seed plays the games that the graded positions came from.
_MOST_BARREN_GAMES = 500


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SolvedPositions:
    """Distinct positions in random order, one row each. `len` counts them."""

    states: list[State]
    """The positions."""
    observations: Array
    """int8 `(positions, rows, columns, planes)`, as each mover sees it."""
    action_masks: Array
    """int8 `(positions, actions)`."""
    action_values: Array
    """float32 `(positions, actions)`: the mover's final return, or -inf for an illegal action."""

    def __len__(self) -> int:
        return len(self.states)

    def __repr__(self) -> str:
        return f"<{len(self):,} solved positions of {self.states[0].game.spec}>"


def solved_positions(
    game: Game | str,
    count: int,
    seed: int = 0,
    *,
    derived_planes: bool = False,
    quiet: bool = False,
) -> SolvedPositions:
    """Make positions with the exact value of every move, for supervised learning.

    No two are equal under a symmetry, and none equals one that `grade` uses. Several come from each
    game, and in some every move is as good as another.

    Args:
        game: A game or its spec.
        count: At most a million.
        seed: Two seeds may share positions, so split one call's rows for a validation set.
        derived_planes: Whether the observations also have the derived planes.
        quiet: Whether to show no progress.
    """
    game, count = as_game(game), checked("count", count, _Count)
    rng = np.random.default_rng([checked("seed", seed, Seed), _STREAM])
    derived_planes = checked("derived_planes", derived_planes, bool)
    found = []
    with progress(f"solving {game.spec}", quiet) as task:
        for position in itertools.islice(_new_positions(game, rng), count):
            found.append(position)
            task.count(len(found), count, "positions")
    if len(found) < count:
        raise InputError(
            f"{game.spec} gave only {len(found):,} distinct positions beside those that grade an "
            f"agent, not {count:,}: ask for fewer"
        )
    found = [found[index] for index in rng.permutation(count)]
    action_values = np.full((count, game.num_actions), -np.inf, np.float32)
    for row, (_, values) in zip(action_values, found, strict=True):
        row[list(values)] = list(values.values())
    states = [position.state for position in found]
    arrays = np.stack([state.array for state in states])
    with quietly(quiet):
        observations = mover_planes(game, arrays, "both" if derived_planes else "plain")
        masks = action_masks(game, arrays)
    return SolvedPositions(states, observations, masks, action_values)


def _new_positions(game: Game, rng: np.random.Generator) -> Iterator[SolvedPosition]:
    """Positions that differ under every symmetry, until games stop giving any."""
    solver = BookSolver(game, by_margin=game.pays_margin)
    seen = keys_of(grading_positions(game) + held_out_positions(game))
    barren_games = 0
    while barren_games < _MOST_BARREN_GAMES:
        barren_games += 1
        with contextlib.suppress(SolveLimitError):
            states = solvable_positions(solver, rng)
            for state, key in zip(states, position_keys(states) if states else [], strict=True):
                if key not in seen:
                    seen.add(key)
                    actions, barren_games = state.legal_actions(), 0
                    values = {action: solver.action_value(state, action) for action in actions}
                    yield SolvedPosition(state, values)
