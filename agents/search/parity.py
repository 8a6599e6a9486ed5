"""Two plain plans for OSO's fight over the last safe letter: to copy, and to spoil words."""

import abc
import dataclasses
import math
from typing import Annotated, Any

import numpy as np

from osotrio.agents.search.algorithm import Algorithm, NoOptions
from osotrio.agents.search.exact.perfect import Expert, ExpertOptions
from osotrio.agents.search.greedy import Greedy, move_ranks
from osotrio.envs import Game, InputError, State
from osotrio.envs.core.header import PLACED
from osotrio.util import Array, Range, checked

_EMPTIES = 24
_BEGUN_WORTH = 3  # Of a word with a letter in it, beside 1 for an empty one.
_FLIPS = slice(1, 4)  # Left to right, top to bottom, and through the center.


class _Planner(Algorithm):
    """Writes a safe letter by its plan, while no word is on offer and over 24 squares are empty.

    Otherwise, and if the plan has no such letter, it is `expert:empties=24`.
    """

    def __init__(self, game: Game, options: Any) -> None:
        super().__init__(game, options)
        if not has_letters(game):
            name = type(self).__name__.lower()
            raise InputError(f"{name} writes letters, so it plays oso, not {game.spec}")
        self._otherwise = (
            Expert(game, ExpertOptions(_EMPTIES)) if game.solver else Greedy(game, NoOptions())
        )
        self._plans_until = math.prod(game.observation_shape[:2]) - _EMPTIES

    @abc.abstractmethod
    def _planned(self, written: Array, safe: Array, rng: np.random.Generator) -> Array:
        """Some of the safe actions, given the actions whose letters are on the grid."""

    def warm_up(self) -> None:
        self._otherwise.warm_up()

    def limit_solver(self, visits: int) -> None:
        self._otherwise.limit_solver(visits)

    def move(self, state: State, rng: np.random.Generator) -> int:
        legal, written = np.array(state.legal_actions()), self.game.placements(state.array)
        assert written is not None
        ranks = move_ranks(self.game, state.array[None])[0, legal]
        is_due = state.array[PLACED] < self._plans_until and ranks.max() == 0
        if is_due and len(planned := self._planned(written, legal[ranks == 0], rng)):
            return int(rng.choice(planned))
        return self._otherwise.move(state, rng)


@dataclasses.dataclass(frozen=True)
class MirrorOptions:
    symmetry: int | None = None
    """Its place in `game.symmetries()`."""


class Mirror(_Planner):
    """The copycat, which writes the letter that stands on a square's mirror image.

    It remembers nothing, since the grid shows which symmetry it chose: the one under which most
    letters have their image. At its first move none has, so it picks at random.
    """

    options_class = MirrorOptions

    def __init__(self, game: Game, options: MirrorOptions) -> None:
        super().__init__(game, options)
        symmetries = game.symmetries()
        place = Annotated[int, Range(1, len(symmetries) - 1)]
        chosen = checked("symmetry", options.symmetry, place | None)
        used = [symmetries[chosen]] if chosen else symmetries[_FLIPS]
        self._images = np.stack([each.policy(np.arange(game.num_actions)) for each in used])

    def _planned(self, written: Array, safe: Array, rng: np.random.Generator) -> Array:
        images = self._images[:, written]
        matches = (np.isin(images, written) & (images != written)).sum(axis=1)
        return np.intersect1d(images[rng.choice(np.flatnonzero(matches == matches.max()))], safe)


class Spoiler(_Planner):
    """Ends as many live words as it can, above all those that have a letter. It plays to draw."""

    def __init__(self, game: Game, options: NoOptions) -> None:
        super().__init__(game, options)
        lines = game.with_auto_claims.lines(is_derived=False)
        self._needing = lines.actions[lines.members, lines.roles]
        self._spoiling = lines.actions[lines.members, 1 - lines.roles]

    def _planned(self, written: Array, safe: Array, rng: np.random.Generator) -> Array:
        is_live = ~np.isin(self._spoiling, written).any(axis=1)
        worths = np.where(np.isin(self._needing, written).any(axis=1), _BEGUN_WORTH, 1) * is_live
        totals = np.zeros(self.game.num_actions, np.int64)
        np.add.at(totals, self._spoiling, worths[:, None])
        return np.asarray(safe[totals[safe] == totals[safe].max()])


def has_letters(game: Game) -> bool:
    return game.placements(game.new_state().array) is not None
