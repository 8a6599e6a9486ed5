"""One seat of one game as a Gymnasium environment."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

from osotrio.agents.factory import Player
from osotrio.agents.views.tables import INFO_KEYS, Observation, Tables
from osotrio.envs import State
from osotrio.envs.core.header import Array
from osotrio.envs.core.observer import observation_space
from osotrio.envs.pictures.rendering import RENDER_METADATA, RenderMode, checked_mode, render
from osotrio.envs.pictures.screen import Screen


class SingleAgentEnv(gymnasium.Env[Observation, Any]):
    """The opponents move inside `reset` and `step`. It takes the settings of `Tables`."""

    metadata: ClassVar[dict[str, Any]] = RENDER_METADATA  # type: ignore[misc]

    def __init__(self, game: str, render_mode: RenderMode | None = None, **settings: Any) -> None:
        self.render_mode = checked_mode(render_mode)
        self._screen = Screen()
        self._tables = tables = Tables(game, 1, **settings)
        self._has_ended = False
        self.game = tables.game
        self.observation_space = observation_space(tables.game, tables.derived_planes)
        self.action_space = spaces.Discrete(tables.game.num_actions)

    @property
    def game_state(self) -> State:
        """A copy of the position."""
        return self._tables.state(0)

    def set_opponent(self, opponent: Player) -> None:
        """From the next episode on."""
        self._tables.opponents.replace(opponent)

    def action_masks(self) -> Array:
        return np.asarray(self._tables.masks()[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._tables.seed(0, seed)
        super().reset(seed=None if seed is None else int(seed))
        self._tables.deal(self._tables.rows)
        self._has_ended = False
        return self._describe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._has_ended:
            raise gymnasium.error.ResetNeeded("the game is over: call reset()")
        tables = self._tables
        reward = tables.step(tables.rows, np.array([self.game.to_action(action)])).item()
        self._has_ended = tables.over.item()
        observation, info = self._describe()
        return observation, reward, self._has_ended, False, info

    def render(self) -> Any:
        return render(self.game_state, self.render_mode, self._screen)

    def close(self) -> None:
        self._screen.close()

    def _describe(self) -> tuple[Observation, dict[str, Any]]:
        tables = self._tables
        observation = {key: rows[0] for key, rows in tables.observe().items()}
        info = dict(zip(INFO_KEYS, tables.infos()[0].tolist(), strict=True))
        if self.render_mode == "human":
            self.render()
        tables.referee.start_clock()
        return observation, info
