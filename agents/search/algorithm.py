"""What the algorithms that need no network share."""

import abc
import dataclasses
from typing import Any, ClassVar

import numpy as np

from osotrio.envs import Game, State
from osotrio.util import Array


@dataclasses.dataclass(frozen=True)
class NoOptions:
    pass


class Algorithm(abc.ABC):
    """Picks moves for one thread at a time. All its randomness comes from the caller."""

    options_class: ClassVar[type] = NoOptions

    def __init__(self, game: Game, options: Any) -> None:
        self.game = game
        self.options = options

    @abc.abstractmethod
    def move(self, state: State, rng: np.random.Generator) -> int: ...

    def moves(self, states: Array, samples: Array) -> Array:
        """An action for each state array, given a random number from [0, 1) for each."""
        rngs = map(np.random.default_rng, samples.view(np.uint64).tolist())
        positions = (State(self.game, array.copy()) for array in states)
        return np.array(list(map(self.move, positions, rngs)), np.int64)

    def warm_up(self) -> None:  # noqa: B027
        """Compile or load whatever a move needs beside greedy's kernels."""

    def limit_solver(self, visits: int) -> None:  # noqa: B027
        """Give up on an exact answer after so many positions, if it has another way to move."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.game, self.options)  # A copy needs no table and no tree.
