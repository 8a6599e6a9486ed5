"""One seat in each of many games, as a stable-baselines3 `VecEnv`."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from osotrio.agents.factory import Player
from osotrio.agents.views.tables import INFO_KEYS, Tables
from osotrio.envs import Game
from osotrio.envs.batch import as_column
from osotrio.envs.core.header import Array
from osotrio.envs.core.observer import observation_space
from osotrio.envs.pictures.rendering import RENDER_METADATA, RenderMode, checked_mode, render


class Sb3VecEnv(VecEnv):
    """It takes the arguments of the Gymnasium ids, and has their spaces.

    One step is the learner's move and everything up to its next one. Every reward paid in between
    is credited to that move, so a loser gets its negative return although an opponent moved last.
    """

    metadata = RENDER_METADATA

    def __init__(
        self,
        game: Game | str,
        num_envs: int,
        *,
        render_mode: RenderMode | None = None,
        **settings: Any,
    ) -> None:
        self.render_mode = checked_mode(render_mode)
        self.tables = tables = Tables(game, num_envs, **settings)
        self.game = tables.game
        actions = spaces.Discrete(self.game.num_actions)
        super().__init__(len(tables.rows), self._observation_space(), actions)

    def set_opponent(self, opponent: Player) -> None:
        """From each row's next episode on."""
        self.tables.opponents.replace(opponent)

    def action_masks(self) -> Array:
        return self.tables.masks()

    def reset(self) -> Any:
        for row, seed in enumerate(self._seeds):
            self.tables.seed(row, seed)
        self._reset_seeds()
        self._deal(self.tables.rows)
        self.reset_infos = self._infos(np.zeros(self.num_envs, np.bool_))
        return self._observe()

    def step_async(self, actions: Array) -> None:
        self._actions = as_column("actions", actions, self.num_envs, np.int64)

    def step_wait(self) -> VecEnvStepReturn:
        rewards = self._play(self._actions).astype(np.float32)
        done = self.tables.over
        infos = self._infos(done)
        self._deal(np.flatnonzero(done))
        return self._observe(), rewards, done, infos

    def get_images(self) -> list[Array]:
        return [render(self.tables.state(row), "rgb_array") for row in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        """`rgb_array` tiles every game. The text modes show the first."""
        if (mode or self.render_mode) == "rgb_array":
            return super().render(mode)
        return render(self.tables.state(0), checked_mode(mode or self.render_mode))

    # What self-play training changes.

    def _observation_space(self) -> spaces.Space[Any]:
        return observation_space(self.game, self.tables.derived_planes)

    def _observe(self) -> Any:
        observation = self.tables.observe()
        self.tables.referee.start_clock()
        return observation

    def _deal(self, rows: Array) -> None:
        self.tables.deal(rows)

    def _play(self, actions: Array) -> Array:
        return self.tables.step(self.tables.rows, actions)

    def _infos(self, done: Array) -> list[dict[str, Any]]:
        infos: list[dict[str, Any]] = [
            dict(zip(INFO_KEYS, row, strict=True)) for row in self.tables.infos().tolist()
        ]
        last = self.tables.observe(done)
        for index, row in enumerate(np.flatnonzero(done)):
            infos[row]["terminal_observation"] = {key: rows[index] for key, rows in last.items()}
            infos[row]["TimeLimit.truncated"] = False
        return infos

    # The rest of SB3's interface. There are no inner environments: this object answers for all.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = self._get_indices(indices)
        if attr_name == "game_state":
            return [self.tables.state(row) for row in rows]
        return [getattr(self, attr_name) for _ in rows]

    def has_attr(self, attr_name: str) -> bool:
        return hasattr(self, attr_name) or attr_name == "game_state"

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        result, rows = getattr(self, method_name)(*args, **kwargs), self._get_indices(indices)
        return [result[row] if method_name == "action_masks" else result for row in rows]

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""
