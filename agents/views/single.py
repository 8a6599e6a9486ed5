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
        self.metadata = dict(self.metadata)  # type: ignore[misc]
        self._screen: Screen | None = Screen(self)
        self._tables = tables = Tables(game, 1, **settings)
        self._row = 0
        self.game = tables.game
        self.observation_space = observation_space(tables.game, tables.derived_planes)
        self.action_space = spaces.Discrete(tables.game.num_actions)

    @classmethod
    def in_vector(cls, tables: Tables, row: int, **attributes: Any) -> "SingleAgentEnv":
        """One row of a vector environment, with the attributes that all its rows share."""
        env = cls.__new__(cls)
        env._tables, env._row, env._screen, env.game = tables, row, None, tables.game
        vars(env).update(attributes)
        return env

    @property
    def game_state(self) -> State:
        """A copy of the position."""
        return self._tables.state(self._row)

    def set_opponent(self, opponent: Player) -> None:
        """From the next episode on."""
        self._tables.opponents.replace(opponent, self._rows)

    def action_masks(self) -> Array:
        return np.asarray(self._tables.masks(self._rows)[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._tables.seed(self._row, seed)
        super().reset(seed=None if seed is None else int(seed))
        self._tables.deal(self._tables.rows[self._rows])
        return self._describe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        tables, row = self._tables, self._row
        if tables.has_ended[row]:
            raise gymnasium.error.ResetNeeded("the game is over: call reset()")
        actions = np.array([self.game.to_action(action)])
        reward = tables.step(tables.rows[self._rows], actions).item()
        tables.has_ended[row] = is_over = tables.over.item(row)
        observation, info = self._describe()
        return observation, reward, is_over, tables.truncated.item(row), info

    def render(self) -> Any:
        return render(self.game_state, self.render_mode, self._screen)

    def close(self) -> None:
        if self._screen:
            self._screen.close()

    @property
    def _rows(self) -> slice:
        return slice(self._row, self._row + 1)

    def _describe(self) -> tuple[Observation, dict[str, Any]]:
        tables = self._tables
        observation = {key: rows[0] for key, rows in tables.observe(self._rows).items()}
        info = dict(zip(INFO_KEYS, tables.infos(self._rows)[0].tolist(), strict=True))
        if self.render_mode == "human":
            self.render()
        tables.referee.start_clock()
        return observation, info
