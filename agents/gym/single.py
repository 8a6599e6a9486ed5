"""One seat of one game as a Gymnasium environment."""

import copy
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

from osotrio.agents.gym.batch import Observation, SingleAgentBatch
from osotrio.agents.players.factory import Player
from osotrio.envs import State
from osotrio.envs.compiler.owning import OwnsArrays
from osotrio.envs.core.header import OVER
from osotrio.envs.core.observer import observation_space
from osotrio.envs.core.starts import as_typed, start_option
from osotrio.envs.render.modes import RENDER_METADATA, RenderMode, checked_mode, render
from osotrio.envs.render.screen import Screen
from osotrio.util import Array, Seed, checked


class TypedSpec:
    """Keeps an environment's `spec` fit for JSON, by holding its start positions as text."""

    @property
    def spec(self) -> Any:
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: Any) -> None:
        starts = spec and spec.kwargs.get("starts")
        if isinstance(starts, list | tuple | State):
            listed = [starts] if isinstance(starts, State) else starts
            typed = [(isinstance(each, State) and as_typed(each)) or each for each in listed]
            spec = copy.copy(spec)
            spec.kwargs = spec.kwargs | {"starts": typed}
        vars(self)["spec"] = spec


class SingleAgentEnv(TypedSpec, OwnsArrays, gymnasium.Env[Observation, Any]):
    """The Gymnasium environment, from `gymnasium.make(id, ...)`: one seat against opponents.

    The opponents move inside `reset` and `step`. It takes the arguments of the PettingZoo
    environment, whose clock and `illegal` bind the opponents too, and these.

    Keyword Args:
        opponent: Any agent, by default `"random"`. From a list of up to 10,000, each other seat
            samples one every episode, a team-mate's too. Repeat an entry to weight it.
        seat: The learner's: a number, `"random"` or `"alternate"`. By default it is random, or the
            mover of a start position. If `first_player` alternates too, every pair occurs.
        starts: Positions from which each game begins, sampled by the reset seed.
        illegal: By default `"forfeit"`: a masked action loses the game, and warns once.
    """

    metadata: ClassVar[dict[str, Any]] = RENDER_METADATA  # type: ignore[misc]

    def __init__(self, game: str, render_mode: RenderMode | None = None, **settings: Any) -> None:
        self.render_mode = checked_mode(render_mode)
        self.metadata = dict(self.metadata)  # type: ignore[misc]
        self._screen: Screen | None = Screen(self)
        self._batch = batch = SingleAgentBatch(game, 1, **settings)
        self._row, self._rows = 0, batch.rows
        self.game = batch.game
        self.observation_space = observation_space(batch.game, batch.derived_planes)
        self.action_space = spaces.Discrete(batch.game.num_actions)

    @classmethod
    def in_vector(cls, batch: SingleAgentBatch, row: int, **attributes: Any) -> "SingleAgentEnv":
        """One row of a vector environment, with the attributes that all its rows share."""
        env = cls.__new__(cls)
        env._batch, env._row, env._screen, env.game = batch, row, None, batch.game
        env._rows = batch.rows[row : row + 1]
        vars(env).update(attributes)
        return env

    @property
    def game_state(self) -> State:
        """A copy of the position."""
        return self._batch.state(self._row)

    def set_opponent(self, opponent: Player) -> None:
        """Replace the opponents, from the next episode on."""
        self._batch.opponents.replace(opponent, self._rows)

    def action_masks(self) -> Array:
        """The learner's legal actions as booleans, for `MaskablePPO`."""
        return np.asarray(self._batch.masks(self._rows)[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        start = start_option(self.game, options)
        self._batch.seed(self._row, checked("seed", seed, Seed | None))
        super().reset(seed=None if seed is None else int(seed))
        self._batch.reset_rows(self._rows, [start])
        return self._describe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        batch, row = self._batch, self._row
        if batch.has_ended[row]:
            raise gymnasium.error.ResetNeeded("the game is over: call reset()")
        actions = np.array([self.game.to_action(action)])
        reward = batch.step(self._rows, actions).item()
        batch.has_ended[row] = is_over = batch.states.item(row, OVER) != 0
        observation, info = self._describe()
        return observation, reward, is_over, batch.games.lengths.item(row) >= batch.most_steps, info

    def render(self) -> Any:
        return render(self.game_state, self.render_mode, self._screen)

    def close(self) -> None:
        if self._screen:
            self._screen.close()

    def _describe(self) -> tuple[Observation, dict[str, Any]]:
        batch = self._batch
        planes, masks, infos = batch.describe(self._rows)
        (winner,), (score,), (forfeit,), (seat,) = infos.tolist()
        info = {"winner": winner, "score": score, "forfeit": forfeit, "seat": seat}
        if self.render_mode == "human":
            self.render()
        batch.referee.start_clock()
        return {"observation": planes[0], "action_mask": masks[0]}, info
