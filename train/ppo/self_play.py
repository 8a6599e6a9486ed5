"""The `VecEnv` of self-play training: varied openings, shaped rewards, and snapshots to play."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from osotrio.agents import Agent
from osotrio.agents.gym.sb3 import Sb3VecEnv
from osotrio.agents.search.openings import play_greedy_openings
from osotrio.envs import Game, State
from osotrio.envs.core.header import POINTS, WINNERS
from osotrio.envs.core.observer import Planes, mover_planes, planes_box
from osotrio.util import Array

_POINT_VALUE = 0.2  # With `reward=points`, this keeps returns near those of an outcome.


class SelfPlayEnv(Sb3VecEnv):
    """Self-play, observed as the bare planes that the network reads."""

    skips_reset = False
    """Whether the next `reset` keeps the games in progress: SB3 calls it before it first learns."""
    is_lean = False
    """In our own rollouts: no infos, and the masks as one row, which spares Python's loops."""

    def __init__(
        self,
        game: Game,
        num_games: int,
        rng: np.random.Generator,
        *,
        planes: Planes = "derived",
        greedy_opening: int = 0,
        point_bonus: float = 0.0,
        draw_value: float = 0.0,
        **settings: Any,
    ) -> None:
        self._planes = planes
        super().__init__(game, num_games, illegal="raise", **settings)
        self.batch.streams[:] = rng.integers(2**62, size=num_games)
        self._rng = rng
        self._shares = np.ones(1)
        self._greedy_opening = greedy_opening
        self._point_bonus = point_bonus
        self._draw_value = draw_value
        self._reward_scale = _POINT_VALUE if game.pays_margin else 1.0

    def set_opponents(self, agents: Sequence[Agent], shares: Sequence[float]) -> None:
        """Each seat of a new game is sampled by the shares. In any other it keeps its place."""
        self.batch.opponents.lend(agents)
        self._shares = np.divide(shares, sum(shares))

    def snapshot(self) -> dict[str, Array]:
        """The games in progress."""
        batch = self.batch
        names = ("states", "seats", "streams", "histories")
        return {name: getattr(batch, name) for name in names} | {"seated": batch.opponents.seated}

    def restore(self, snapshot: dict[str, Array]) -> None:
        for name, array in snapshot.items():
            self.snapshot()[name][tuple(map(slice, array.shape))] = array
        self.skips_reset = True

    def reset(self) -> Any:
        skips, self.skips_reset = self.skips_reset, False
        return self._observe() if skips else super().reset()

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        if not self.is_lean:
            return super().step_wait()
        rewards, done = self._play(self._actions).astype(np.float32), self.batch.over
        self._reset_rows(np.flatnonzero(done))
        return self._observe(), rewards, done, [{}] * self.num_envs

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        if self.is_lean and method_name == "action_masks":
            return [self.action_masks()]
        return super().env_method(method_name, *args, **kwargs)

    def _infos(self, done: Array) -> list[dict[str, Any]]:
        return [{} for _ in range(self.num_envs)]

    def _observation_space(self) -> spaces.Space[Any]:
        return planes_box(self.game, self._planes)

    def _observe(self) -> Array:
        return mover_planes(self.game, self.batch.states, self._planes)

    def _reset_rows(self, rows: Array, given: Sequence[State | None] = ()) -> None:
        """Begin games that reach the learner's turn, and drop the rewards from before it."""
        while len(rows):
            self.batch.reset_rows(rows, opening=functools.partial(self._open, rows))
            self.batch.games.unpaid[rows] = self.batch.games.returns[rows] = 0
            rows = rows[self.batch.over[rows]]

    def _open(self, rows: Array, states: Array) -> Array:
        seats = len(rows), self.game.num_players
        self.batch.opponents.seated[rows] = self._rng.choice(
            len(self._shares), seats, p=self._shares
        )
        lengths = self._rng.integers(self._greedy_opening + 1, size=len(rows))
        return play_greedy_openings(self.game, states, lengths, self._rng)

    def _play(self, actions: Array) -> Array:
        before = self._leads()
        rewards = super()._play(actions) + self._point_bonus * (self._leads() - before)
        if self._draw_value:
            rewards += self._draw_value * (self.batch.over & (self.batch.states[:, WINNERS] == 0))
        return np.asarray(self._reward_scale * rewards)

    def _leads(self) -> Array:
        batch = self.batch
        points = batch.states[:, POINTS : POINTS + self.game.num_players]
        return np.asarray(2 * points[batch.rows, batch.seats] - points.sum(axis=1))
