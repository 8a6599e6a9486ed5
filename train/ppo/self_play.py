"""The `VecEnv` of self-play training: varied openings, shaped rewards, and snapshots to play."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from osotrio.agents import Agent
from osotrio.agents.views.sb3 import Sb3VecEnv
from osotrio.envs import Game
from osotrio.envs.core.header import SCORES, Array
from osotrio.envs.core.observer import encode
from osotrio.train.openings import play_openings


class SharedLineup:
    """Each agent plays all the other seats in its share of the rows, even in games under way."""

    def __init__(self, agents: Sequence[Agent], shares: Sequence[float], tables: int) -> None:
        self._agents = agents
        self._ends = np.round(np.cumsum(shares)[:-1] * tables)

    def draw(self, rows: Array, draws: Array) -> None:
        """Nothing is left to chance."""

    def groups(self, rows: Array, movers: Array) -> Iterator[tuple[Agent, Array]]:
        parts = np.split(rows, np.searchsorted(rows, self._ends))
        return ((agent, part) for agent, part in zip(self._agents, parts, strict=True) if len(part))


class SelfPlayEnv(Sb3VecEnv):
    """Observations are the derived planes alone, which is all that our networks read."""

    def __init__(
        self,
        game: Game,
        num_games: int,
        rng: np.random.Generator,
        *,
        opening_moves: int = 0,
        point_bonus: float = 0.0,
        reward_scale: float = 1.0,
        **settings: Any,
    ) -> None:
        super().__init__(game, num_games, **settings)
        self.tables.streams[:] = rng.integers(2**62, size=num_games)
        self._rng = rng
        self._opening_moves = opening_moves
        self._point_bonus = point_bonus
        self._reward_scale = reward_scale

    def set_opponents(self, agents: Sequence[Agent], shares: Sequence[float]) -> None:
        self.tables.lineup = SharedLineup(agents, shares, self.num_envs)

    def snapshot(self) -> dict[str, Array]:
        """The games in progress."""
        tables = self.tables
        return {"states": tables.states, "seats": tables.seats, "streams": tables.streams}

    def restore(self, snapshot: dict[str, Array]) -> Array:
        """A checkpoint without streams goes on with those that its seed gives."""
        for name, array in snapshot.items():
            self.snapshot()[name][:] = array
        return self._observe()

    def _observation_space(self) -> spaces.Space[Any]:
        return self.game.encoding_box()

    def _observe(self) -> Array:
        return encode(self.game, self.tables.states)

    def _deal(self, rows: Array) -> None:
        """Whatever happens before the learner's first move is no doing of its own."""
        while len(rows):
            self.tables.deal(rows, self._open)
            self.tables.unpaid[rows] = 0
            rows = rows[self.tables.over[rows]]

    def _open(self, states: Array) -> Array:
        play_openings(self.game, states, self._opening_moves, self._rng)
        return states

    def _play(self, actions: Array) -> Array:
        before = self._leads()
        rewards = super()._play(actions) + self._point_bonus * (self._leads() - before)
        return np.asarray(self._reward_scale * rewards)

    def _infos(self, done: Array) -> list[dict[str, Any]]:
        return [{} for _ in range(self.num_envs)]

    def _leads(self) -> Array:
        tables = self.tables
        scores = tables.states[:, SCORES : SCORES + self.game.num_players]
        return np.asarray(2 * scores[tables.rows, tables.seats] - scores.sum(axis=1))
