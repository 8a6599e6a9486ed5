"""The copycat of OSO, which keeps the grid symmetric and so wins fights over parity."""

import dataclasses
import math
from typing import Annotated

import numpy as np

from osotrio.agents.search.algorithm import Algorithm, NoOptions
from osotrio.agents.search.exact.perfect import Expert, ExpertOptions
from osotrio.agents.search.greedy import Greedy, move_ranks
from osotrio.envs import Game, InputError, State
from osotrio.envs.core.header import PLACED
from osotrio.util import Range, checked

_EMPTIES = 24
_FLIPS = slice(1, 4)  # Left to right, top to bottom, and through the center.


@dataclasses.dataclass(frozen=True)
class MirrorOptions:
    symmetry: int | None = None
    """Its place in `game.symmetries()`."""


class Mirror(Algorithm):
    """Writes the letter that stands on a square's mirror image, if that is safe.

    With a word on offer, with nothing to copy and near the end, it is `expert:empties=24`.

    It remembers nothing, since the grid shows which symmetry it chose: the one under which most
    letters have their image. At its first move none has, so it picks at random.
    """

    options_class = MirrorOptions

    def __init__(self, game: Game, options: MirrorOptions) -> None:
        super().__init__(game, options)
        if not can_mirror(game):
            raise InputError(f"mirror copies letters, so it plays oso, not {game.spec}")
        symmetries = game.symmetries()
        place = Annotated[int, Range(1, len(symmetries) - 1)]
        chosen = checked("symmetry", options.symmetry, place | None)
        used = [symmetries[chosen]] if chosen else symmetries[_FLIPS]
        self._images = np.stack([each.policy(np.arange(game.num_actions)) for each in used])
        self._otherwise = (
            Expert(game, ExpertOptions(_EMPTIES)) if game.solver else Greedy(game, NoOptions())
        )
        self._copies_until = math.prod(game.observation_shape[:2]) - _EMPTIES

    def warm_up(self) -> None:
        self._otherwise.warm_up()

    def limit_solver(self, visits: int) -> None:
        self._otherwise.limit_solver(visits)

    def move(self, state: State, rng: np.random.Generator) -> int:
        copies = self._safe_copies(state, rng) if state.array[PLACED] < self._copies_until else []
        return int(rng.choice(copies)) if copies else self._otherwise.move(state, rng)

    def _safe_copies(self, state: State, rng: np.random.Generator) -> list[int]:
        ranks, legal = move_ranks(self.game, state.array[None])[0], state.legal_actions()
        if ranks[legal].max() > 0:
            return []
        written = self.game.placements(state.array)
        assert written is not None
        images = self._images[:, written]
        matches = (np.isin(images, written) & (images != written)).sum(axis=1)
        chosen = images[rng.choice(np.flatnonzero(matches == matches.max()))]
        return [action for action in np.intersect1d(chosen, legal).tolist() if ranks[action] == 0]


def can_mirror(game: Game) -> bool:
    return game.placements(game.new_state().array) is not None
