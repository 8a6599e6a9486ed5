"""Positions with their targets, and the replay buffer that training samples them from."""

from typing import Any, NamedTuple

import numpy as np

from osotrio.envs import Game
from osotrio.envs.core.header import MOVER
from osotrio.envs.core.observer import Planes, action_masks, mover_planes
from osotrio.train.util.held_out import trainable_rows
from osotrio.util import Array
from osotrio.util.threads import spread


class Examples(NamedTuple):
    """Positions with their targets. Planes are far larger than states, so they are made later."""

    states: Array
    policies: Array
    values: Array
    """By absolute seat."""
    is_proven: Array
    """Whether the value is exact, and the policy has just the moves that keep it."""
    used_solver: Array
    """Whether the exact solver had a part in its search."""

    @classmethod
    def zeros(cls, game: Game, *shape: int) -> "Examples":
        return cls(
            np.zeros((*shape, game.state_size), np.int32),
            np.zeros((*shape, game.num_actions), np.float16),
            np.zeros((*shape, game.num_players), np.float32),
            *np.zeros((2, *shape), np.bool_),
        )


class Minibatch(NamedTuple):
    planes: Array
    masks: Array
    policies: Array
    values: Array
    """For each seat from the mover on."""
    is_proven: Array


class ReplayBuffer:
    """The latest positions, but for those that grade agents."""

    def __init__(
        self, game: Game, capacity: int, planes: Planes = "derived", symmetries: bool = True
    ) -> None:
        self._planes = planes
        self._game = game
        self._symmetries = game.symmetries()[: None if symmetries else 1]
        self._capacity = capacity
        self._examples = Examples.zeros(game, capacity)
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, self._capacity)

    def add(self, examples: Examples) -> int:
        """Returns how many of those that it took the solver had a part in."""
        seen = mover_planes(self._game, examples.states, self._planes)
        rows = trainable_rows(self._game, self._planes, seen)
        examples = Examples(*(array[rows] for array in examples))
        count = min(len(examples.states), self._capacity)
        rows = (self.added + np.arange(count)) % self._capacity
        for kept, new in zip(self._examples, examples, strict=True):
            kept[rows] = new[len(new) - count :]
        self.added += count
        return int(self._examples.used_solver[rows].sum())

    def sample(self, size: int, count: int, rng: np.random.Generator) -> list[Minibatch]:
        """So many minibatches, each augmented by one random symmetry."""
        draws = [
            (rng.integers(len(self), size=size), rng.integers(len(self._symmetries)))
            for _ in range(count)
        ]
        return spread(lambda draw: self._minibatch(*draw), draws)

    def _minibatch(self, rows: Array, number: np.integer[Any]) -> Minibatch:
        game, symmetry = self._game, self._symmetries[number]
        states, policies, values, is_proven, _ = (array[rows] for array in self._examples)
        seats = (states[:, MOVER, None] + np.arange(game.num_players)) % game.num_players
        move_planes = symmetry.encoding if self._planes == "derived" else symmetry.observation
        return Minibatch(
            move_planes(mover_planes(game, states, self._planes)),
            symmetry.policy(action_masks(game, states)),
            symmetry.policy(policies).astype(np.float32),
            np.take_along_axis(values, seats, axis=1),
            is_proven,
        )

    def snapshot(self) -> dict[str, Array]:
        return {name: array[: len(self)] for name, array in self._examples._asdict().items()}

    def restore(self, snapshot: dict[str, Array], added: int) -> None:
        self.added = added
        for name, array in snapshot.items():
            self.snapshot()[name][:] = array
