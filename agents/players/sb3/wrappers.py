"""What a model's wrappers do to its observations and actions, as their classes declare it.

An agent gets positions, not the model's environment, so it must apply the wrappers itself.
"""

import contextlib
import copy
import inspect
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import ActionWrapper, ObservationWrapper, RewardWrapper, spaces, wrappers
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecExtractDictObs, VecNormalize

from osotrio.agents.players.sb3.inputs import Inputs
from osotrio.envs import Game, InputError, State
from osotrio.util import Array, describe

_HARMLESS = (
    *(ActionMasker, Monitor, RewardWrapper, vec_env.VecCheckNan, vec_env.VecMonitor),
    *(vec_env.VecTransposeImage, vec_env.VecVideoRecorder),  # A policy transposes by itself.
    *(wrappers.NormalizeReward, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker),
    *(wrappers.RecordEpisodeStatistics, wrappers.RecordVideo, wrappers.TimeLimit),
)
_RESHAPING = (VecExtractDictObs, wrappers.FilterObservation, wrappers.FlattenObservation)
_HOW_TO_TELL = (
    "Make it an ObservationWrapper, ActionWrapper or RewardWrapper with no step or reset of its "
    "own, or set passes_through = True on it if it changes no observation, mask or action"
)


class Wrappers:
    """Turns positions into what a model observes. `actions` has ours for each of the model's."""

    def __init__(self, game: Game, name: str, model: Any) -> None:
        *layers, bottom = _layers(getattr(model, "env", None))
        changing = [each for each in reversed(layers) if not _passes_through(each)]
        for each in changing:
            if not _is_declared(each):
                raise _refusal(name, each, "which does not declare what it does", _HOW_TO_TELL)
        _require_none_elsewhere(name, bottom)

        observing = [each for each in changing if not isinstance(each, ActionWrapper)]
        space = model.observation_space
        while observing and isinstance(observing[0], _RESHAPING):  # `Inputs` does those faster.
            observing.pop(0)
        if observing:
            is_vector = isinstance(observing[0], vec_env.VecEnv)
            space = (observing[0].venv if is_vector else observing[0].env).observation_space
        self._inputs = Inputs(game, name, space, model.action_space)
        self._steps = [_detached(game, name, each, [*layers, bottom]) for each in observing]
        if not any(isinstance(each, VecNormalize) for each in layers):
            self._inputs.require_no_lost_normalizer(model, can_compare=not observing)
        if not observing:
            self._inputs.require_unchanged(model)

        self.actions = np.arange(game.num_actions)
        self.has_own_masks = True
        """Whether the environment's masks are numbered as the model's actions are."""
        for each in reversed(layers):
            self._follow_actions(name, each)
        self._name = name
        self.observations(game.new_state().array[None])

    def observations(self, arrays: Array) -> Any:
        batch = self._inputs.of(arrays)
        for step in self._steps:
            if isinstance(step, VecNormalize):
                batch = step.normalize_obs(batch)
            elif isinstance(step, str):
                batch = batch[step]
            else:
                try:
                    batch = _row_by_row(step, batch, arrays)
                except AttributeError as error:
                    cause = f"which needs more than the position ({describe(error)})"
                    raise _refusal(self._name, step, cause) from error
        return batch

    def _follow_actions(self, name: str, wrapper: Any) -> None:
        if isinstance(wrapper, ActionWrapper) and not _passes_through(wrapper):
            meanings = [int(wrapper.action(action)) for action in range(len(self.actions))]
            if sorted(meanings) != sorted(self.actions):
                raise _refusal(name, wrapper, "which does more than renumber the actions")
            self.actions, self.has_own_masks = self.actions[meanings], False
        if isinstance(wrapper, gymnasium.Wrapper) and hasattr(wrapper, "action_masks"):
            self.has_own_masks = True
            with contextlib.suppress(AttributeError, RuntimeError):  # Not ours, or not yet reset.
                ours = wrapper.env.unwrapped.action_masks()[self.actions]  # type: ignore[attr-defined]
                if not np.array_equal(wrapper.action_masks(), ours):
                    raise _refusal(name, wrapper, "whose mask is not that of the legal actions")


class _Shown(gymnasium.Env[Any, Any]):
    """What a wrapper's copy finds in place of its environment."""

    def __init__(self, game: Game, observation_space: spaces.Space[Any]) -> None:
        self.game, self.game_state = game, game.new_state()
        self.observation_space = observation_space
        self.action_space = spaces.Discrete(game.num_actions)

    def action_masks(self) -> Array:
        return self.game_state.action_mask().view(np.bool_)


def _detached(game: Game, name: str, wrapper: Any, layers: list[Any]) -> Any:
    """A step of `observations`. A copy leaves the running statistics of training alone."""
    if isinstance(wrapper, VecNormalize | VecExtractDictObs):
        return wrapper if isinstance(wrapper, VecNormalize) else wrapper.key
    shown = _Shown(game, wrapper.env.observation_space)
    try:
        twin = copy.deepcopy(wrapper, {id(each): shown for each in layers if each is not wrapper})
    except Exception as error:
        raise _refusal(name, wrapper, f"which cannot be copied ({describe(error)})") from error
    twin.update_running_mean = False
    return twin


def _row_by_row(wrapper: Any, batch: Any, arrays: Array) -> Any:
    rows, shown = [], wrapper.env
    for row, array in enumerate(arrays):
        shown.game_state = State(shown.game, array.copy())
        seen = {key: batch[key][row] for key in batch} if isinstance(batch, dict) else batch[row]
        rows.append(wrapper.observation(seen))
    if isinstance(rows[0], dict):
        return {key: np.stack([row[key] for row in rows]) for key in rows[0]}
    return np.stack(rows)


def _layers(env: Any) -> Iterator[Any]:
    """The wrappers from the outside in, and then the environment. One row stands for all."""
    while isinstance(env, vec_env.DummyVecEnv | vec_env.VecEnvWrapper | gymnasium.Wrapper):
        if isinstance(env, vec_env.DummyVecEnv):
            env = env.envs[0]
        else:
            yield env
            env = env.venv if isinstance(env, vec_env.VecEnvWrapper) else env.env
    yield env


def _passes_through(wrapper: Any) -> bool:
    is_harmless = isinstance(wrapper, _HARMLESS) and not _is_declared(wrapper)
    return is_harmless or bool(inspect.getattr_static(wrapper, "passes_through", False))


def _is_declared(wrapper: Any) -> bool:
    """Whether one method says all that it does. Its own `step` or `reset` would keep a history."""
    methods = [getattr(type(wrapper), name) for name in ("step", "reset")]
    is_plain = any(
        methods == [base.step, base.reset] for base in (ObservationWrapper, ActionWrapper)
    )
    return is_plain or isinstance(wrapper, VecNormalize | VecExtractDictObs)


class _ChangingKinds(type):
    def __instancecheck__(cls, wrapper: object) -> bool:
        return not (_passes_through(wrapper) or isinstance(wrapper, _RESHAPING))


class _Changing(metaclass=_ChangingKinds):
    """As a class, since `isinstance` is all that another process tells of its wrappers."""


def _require_none_elsewhere(name: str, env: Any) -> None:
    with contextlib.suppress(OSError, EOFError):  # Its processes are closed.
        if isinstance(env, vec_env.SubprocVecEnv) and any(env.env_is_wrapped(_Changing)):  # type: ignore[arg-type]
            raise InputError(
                f"{name} has a wrapper in another process, where we cannot apply it: use a "
                "DummyVecEnv, or set passes_through = True on one that changes no observation, "
                "mask or action"
            )


def _refusal(name: str, wrapper: Any, cause: str, way: str = "") -> InputError:
    way = way or "Give a function (observation, mask) -> action that does the same"
    return InputError(f"{name} is under the wrapper {type(wrapper).__name__}, {cause}. {way}")
