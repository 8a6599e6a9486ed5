"""One seat in each of many games, as a stable-baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, tile_images

from osotrio.agents.gym.engine import INFO_KEYS
from osotrio.agents.gym.rows import VectorView
from osotrio.envs import Game, State
from osotrio.envs.batch import as_column
from osotrio.envs.core.starts import start_option
from osotrio.envs.render.modes import RENDER_METADATA, RenderMode, checked_mode, render
from osotrio.util import Array, Seed, checked


class Sb3VecEnv(VectorView, VecEnv):
    """Many games against opponents, as a `VecEnv` of stable-baselines3.

    It has the spaces of the Gymnasium environment, its `set_opponent` and its `action_masks`. It
    reports `info["episode"]` as a `Monitor` would, and counts as one, so SB3 logs the game's own
    returns also under a `VecNormalize`.

    Args:
        game: A game, or a spec such as `"oso"`.
        num_envs: The number of games.
        **settings: Those of the Gymnasium environment, and `max_episode_steps`.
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
        self.metadata = metadata = dict(self.metadata)
        row_spaces = self._set_up(game, num_envs, render_mode, settings)
        super().__init__(len(self.batch.rows), *row_spaces)
        self.metadata = metadata
        self._began = time.monotonic()

    def reset(self) -> Any:
        options = self._options
        self._reset_options()
        starts = [start_option(self.game, each) for each in options]
        for row, seed in enumerate(self._seeds):
            self._rows.seed(row, checked("seed", seed, Seed | None))
        self._reset_seeds()
        self._reset_rows(self.batch.rows, starts)
        self.reset_infos = self._plain_infos(self.batch.rows)
        return self._observe()

    def step_async(self, actions: Array) -> None:
        self._actions = as_column("actions", actions, self.num_envs, np.int64)

    def step_wait(self) -> tuple[Any, Array, Array, list[dict[str, Any]]]:
        rewards = self._play(self._actions).astype(np.float32)
        done = self.batch.over | self.batch.truncated
        infos, ended = self._infos(done), np.flatnonzero(done)
        self._add_episodes(infos, ended)
        self._reset_rows(ended)
        for row, info in zip(ended.tolist(), self._plain_infos(ended), strict=True):
            self.reset_infos[row] = info
        return self._observe(), rewards, done, infos

    def get_images(self) -> list[Array]:
        return [render(self.batch.state(row), "rgb_array") for row in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        """`rgb_array` tiles every game. `human` prints each, and the other modes give the first."""
        chosen = checked_mode(mode or self.render_mode)
        if chosen == "rgb_array":
            return tile_images(self.get_images())
        if chosen != "human":
            return render(self.batch.state(0), chosen)
        for row in range(self.num_envs):
            render(self.batch.state(row), chosen)
        return None

    def _add_episodes(self, infos: list[dict[str, Any]], ended: Array) -> None:
        """Add the statistics that SB3's `Monitor` adds after an episode."""
        games, seconds = self.batch.games, round(time.monotonic() - self._began, 6)
        columns = ended, games.returns[ended].round(6), games.lengths[ended]
        for row, payoff, length in zip(*(each.tolist() for each in columns), strict=True):
            infos[row]["episode"] = {"r": payoff, "l": length, "t": seconds}

    # What self-play training changes.

    def _observe(self) -> Any:
        return self._describe()[0]

    def _reset_rows(self, rows: Array, given: Sequence[State | None] = ()) -> None:
        self.batch.reset_rows(rows, given)

    def _play(self, actions: Array) -> Array:
        return self.batch.step(self.batch.rows, actions)

    def _infos(self, done: Array) -> list[dict[str, Any]]:
        batch = self.batch
        infos = self._plain_infos(batch.rows)
        for info, is_cut in zip(infos, (done & ~batch.over).tolist(), strict=True):
            info["TimeLimit.truncated"] = is_cut
        for row, observation in self._last_observations(done):
            infos[row]["terminal_observation"] = observation
        return infos

    def _plain_infos(self, rows: Array) -> list[dict[str, Any]]:
        return [dict(zip(INFO_KEYS, row, strict=True)) for row in self.batch.infos(rows).T.tolist()]

    # The rest of SB3's interface, in which each row is an environment of its own.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._rows.get(attr_name, self._rows.chosen(indices))

    def has_attr(self, attr_name: str) -> bool:
        return self._rows.has(attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for row in self._rows.chosen(indices):
            self._rows.assign(attr_name, row, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        return self._rows.call(method_name, self._rows.chosen(indices), *args, **kwargs)

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        """Each row counts as a `Monitor`, so that SB3 reads the game's own returns."""
        return [wrapper_class is Monitor] * len(self._rows.chosen(indices))

    def close(self) -> None:
        """There is nothing to release."""
