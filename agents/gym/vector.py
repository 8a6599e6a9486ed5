"""What `gymnasium.make_vec` returns: `SyncVectorEnv`'s behaviour, on the compiled engine."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from osotrio.agents.gym import engine
from osotrio.agents.gym.batch import Observation
from osotrio.agents.gym.engine import INFO_KEYS
from osotrio.agents.gym.rows import VectorView
from osotrio.agents.gym.single import TypedSpec
from osotrio.envs import State
from osotrio.envs.batch import as_column
from osotrio.envs.core.starts import checked_option, state_option
from osotrio.envs.render.modes import RENDER_METADATA, RenderMode, render
from osotrio.util import Array, InputError, Seed, checked, quote

Infos = dict[str, Any]

_KEY_PAIRS = [(key, f"_{key}") for key in INFO_KEYS]


class NativeVectorEnv(TypedSpec, VectorView, VectorEnv[Observation, Any, Array]):
    """The vector environment, from `gymnasium.make_vec(id, num_envs, ...)`.

    Row `i` plays the games of a single environment that is seeded `seed + i`. It has that
    environment's `set_opponent` and `action_masks`.

    Args:
        autoreset_mode: `"NextStep"`, `"SameStep"` or `"Disabled"`.
        copy: If false, each step overwrites the arrays of the last observation, which is quicker.
        **settings: Those of the single environment, and `max_episode_steps`.
    """

    metadata = RENDER_METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,
        render_mode: RenderMode | None = None,
        **settings: Any,
    ) -> None:
        if autoreset_mode not in [*AutoresetMode, *(mode.value for mode in AutoresetMode)]:
            choices = ", ".join(mode.value for mode in AutoresetMode)
            raise InputError(
                f"autoreset_mode must be one of {choices}, not {quote(autoreset_mode)}"
            )
        self.autoreset_mode, self.copy = AutoresetMode(autoreset_mode), checked("copy", copy, bool)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        row_spaces = self._set_up(game, num_envs, render_mode, settings)
        self.num_envs = len(self.batch.rows)
        self._everyone = np.ones(self.num_envs, np.bool_)
        self.single_observation_space, self.single_action_space = row_spaces
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def call(self, name: str, *arguments: Any, **settings: Any) -> tuple[Any, ...]:
        """Call a method, or read an attribute, of each row's environment. So does `get_attr`."""
        rows = self._rows.chosen(None)
        if callable(self._rows.get(name, [0])[0]):
            return tuple(self._rows.call(name, rows, *arguments, **settings))
        return tuple(self._rows.get(name, rows))

    get_attr = call

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute on each row, from a list or to one value. Our own are refused."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InputError(f"give one {name}, or a list of {self.num_envs}, not {len(values)}")
        for row, value in enumerate(values):
            self._rows.assign(name, row, value)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Infos | None = None
    ) -> tuple[Observation, Infos]:
        seeds, chosen = self._seeds(seed), np.ones(self.num_envs, np.bool_)
        starts = self._starts(options)
        if options and "reset_mask" in options:
            self.batch.require_begun()
            chosen = as_column("reset_mask", options["reset_mask"], self.num_envs, np.bool_)
        rows = np.flatnonzero(chosen)
        for row in rows.tolist() if seed is not None else ():
            self._rows.seed(row, seeds[row])
        super().reset(seed=seeds[0])
        self.batch.reset_rows(rows, [starts[row] for row in rows] if starts else ())
        observation, infos = self._describe()
        return observation, _infos_on(infos, chosen)

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, Infos]:
        batch, count, mode = self.batch, self.num_envs, self.autoreset_mode
        actions, (waiting,) = (
            as_column("actions", actions, count, np.int64),
            batch.has_ended.nonzero(),
        )
        if len(waiting) and mode is AutoresetMode.DISABLED:
            raise RuntimeError(f"the game on row {waiting[0]} is over: reset it by reset_mask")
        batch.advance(batch.rows, actions)
        resets_now = mode is AutoresetMode.SAME_STEP
        rewards, flags, finals = np.empty(count), np.empty((2, count), np.bool_), {}
        engine.close_step(batch.games, batch.most_steps, not resets_now, rewards, flags)
        if resets_now:
            ended = flags[0] | flags[1]
            finals, (waiting,) = self._finals(ended), ended.nonzero()
        batch.reset_rows(waiting)
        observation, infos = self._describe()
        return observation, rewards, flags[0], flags[1], finals | _as_infos(infos, self._everyone)

    def render(self) -> tuple[Any, ...]:
        states = map(self.batch.state, range(self.num_envs))
        return tuple(render(state, self.render_mode) for state in states)

    def _starts(self, options: Infos | None) -> list[State | None]:
        """Each row's position, from one for all or a list. Empty if the options have none."""
        given = state_option(self.game, options, also_taken=["reset_mask"])
        if not isinstance(given, list | tuple):
            start = checked_option(self.game, given)
            return [] if start is None else [start] * self.num_envs
        if len(given) != self.num_envs:
            raise InputError(f"give one state, or a list of {self.num_envs}, not {len(given)}")
        return [checked_option(self.game, state) for state in given]

    def _seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None]
        if isinstance(seed, numbers.Integral):
            last = checked("seed", checked("seed", seed, Seed) + self.num_envs - 1, Seed)
            return list(range(int(seed), last + 1))
        if not isinstance(seed, Sequence | np.ndarray) or len(seed) != self.num_envs:
            raise InputError(f"give one seed, or a list of {self.num_envs}, not {quote(seed)}")
        return [checked("seed", each, Seed | None) for each in seed]

    def _finals(self, ended: Array) -> Infos:
        if not ended.any():
            return {}
        observations = np.full(self.num_envs, None)
        for row, observation in self._last_observations(ended):
            observations[row] = observation
        return {
            "final_obs": observations,
            "_final_obs": ended.copy(),
            "final_info": _infos_on(self.batch.infos(self.batch.rows), ended),
            "_final_info": ended.copy(),
        }


def _as_infos(values: Array, present: Array) -> Infos:
    """Gymnasium's form, in which a second key marks the rows that have each."""
    infos = {}
    for index, (key, mark) in enumerate(_KEY_PAIRS):
        infos[key], infos[mark] = values[index], present.copy()
    return infos


def _infos_on(values: Array, present: Array) -> Infos:
    return _as_infos(values * present, present)
