"""A stable-baselines3 `VecEnv` in which the learner holds one random seat of each game."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from osotrio.envs import BatchEnv, Game
from osotrio.envs.core.encoding import encode_for_movers
from osotrio.envs.core.header import SCORES, Array
from osotrio.train.ppo.openings import play_openings

Opponent = Callable[[Array, Array], Array]
"""From state arrays and their masks to one action each."""


class SelfPlayEnv(VecEnv):
    """One step is the learner's move and everything up to its next one.

    Every reward paid in between is credited to that move, so the loser of a game gets its
    negative return although an opponent made the last move.
    """

    def __init__(
        self,
        game: Game,
        num_games: int,
        rng: np.random.Generator,
        *,
        opening_moves: int = 0,
        point_bonus: float = 0.0,
        reward_scale: float = 1.0,
    ) -> None:
        self.game = game
        self.render_mode = None
        self.batch = BatchEnv(game, num_games, copy=False)
        self.seats = np.zeros(num_games, np.int64)
        self._rng = rng
        self._opening_moves = opening_moves
        self._point_bonus = point_bonus
        self._reward_scale = reward_scale
        self._rows = np.arange(num_games)
        self._opponents: list[tuple[Opponent, Array]] = []
        super().__init__(num_games, game.encoding_box(), spaces.Discrete(game.num_actions))

    def set_opponents(self, opponents: Sequence[Opponent], shares: Sequence[float]) -> None:
        """Each opponent plays all the other seats in its share of the games."""
        ends = np.round(np.cumsum(shares)[:-1] * self.num_envs).astype(int)
        self._opponents = list(zip(opponents, np.split(self._rows, ends), strict=True))

    def reset(self) -> Array:
        self._step = self.batch.reset()
        self._deal(self._rows)
        self._play_until_learner_moves(np.zeros(self.num_envs), np.zeros(self.num_envs, np.bool_))
        return self._observe()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        rewards, done = np.zeros(self.num_envs), np.zeros(self.num_envs, np.bool_)
        self._play(self._actions, None, rewards, done)
        self._play_until_learner_moves(rewards, done)
        scaled = (self._reward_scale * rewards).astype(np.float32)
        return self._observe(), scaled, done, [{} for _ in range(self.num_envs)]

    def action_masks(self) -> Array:
        return self._step.action_mask.astype(np.bool_)

    def snapshot(self) -> dict[str, Array]:
        """The games in progress."""
        return {"states": self.batch.states, "seats": self.seats}

    def restore(self, snapshot: dict[str, Array]) -> Array:
        self._step = self.batch.restore(snapshot["states"])
        self.seats[:] = snapshot["seats"]
        return self._observe()

    def _observe(self) -> Array:
        return encode_for_movers(self.game, self.batch.states)

    def _deal(self, rows: Array) -> None:
        """Choose the learner's seat in new games, and play their openings."""
        self.seats[rows] = self._rng.integers(self.game.num_players, size=len(rows))
        if self._opening_moves and len(rows):
            opened = self.batch.states[rows]
            play_openings(self.game, opened, self._opening_moves, self._rng)
            self.batch.states[rows] = opened
            self._step = self.batch.restore(self.batch.states)

    def _play_until_learner_moves(self, rewards: Array, done: Array) -> None:
        while (opposed := self._step.current_player != self.seats).any():
            masks, actions = self._step.action_mask, np.zeros(self.num_envs, np.int64)
            for opponent, own_rows in self._opponents:
                rows = own_rows[opposed[own_rows]]
                if len(rows):
                    actions[rows] = opponent(self.batch.states[rows], masks[rows])
            self._play(actions, opposed, rewards, done)

    def _play(self, actions: Array, active: Array | None, rewards: Array, done: Array) -> None:
        """Add to `rewards` and `done`. What follows a game's end belongs to no move of ours."""
        lead_before = self._leads(self.batch.states)
        self._step = step = self.batch.step(actions, active)
        lead_after = np.where(
            step.done, self._leads(self.batch.final_states), self._leads(self.batch.states)
        )
        paid = step.rewards[self._rows, self.seats] + self._point_bonus * (lead_after - lead_before)
        rewards += np.where(done, 0.0, paid)
        done |= step.done
        self._deal(np.flatnonzero(step.done))

    def _leads(self, states: Array) -> Array:
        scores = states[:, SCORES : SCORES + self.game.num_players]
        return np.asarray(2 * scores[self._rows, self.seats] - scores.sum(axis=1))

    # The rest of SB3's interface. There are no inner environments: this object answers for all.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def has_attr(self, attr_name: str) -> bool:
        return hasattr(self, attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        rows = getattr(self, method_name)(*args, **kwargs)
        return [rows[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""
