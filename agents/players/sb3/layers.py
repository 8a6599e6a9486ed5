"""The wrappers around a model's environment: list them, and copy them around other games."""

import copy
import functools
from collections.abc import Callable
from typing import Any
from unittest import mock

import gymnasium
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecCheckNan,
    VecEnvWrapper,
    VecMonitor,
    VecNormalize,
    VecVideoRecorder,
)

_HARMLESS = (
    Monitor,
    VecCheckNan,
    VecMonitor,
    VecVideoRecorder,
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
    gymnasium.wrappers.RecordEpisodeStatistics,
    gymnasium.wrappers.RecordVideo,
    gymnasium.wrappers.TimeLimit,
)


def layers_of(env: Any) -> list[Any]:
    """Its wrappers from the outside in, and then the environment. The first row stands for all."""
    layers = []
    while env is not None:
        layers.append(env)
        if isinstance(env, DummyVecEnv):
            env = env.envs[0]
        elif isinstance(env, VecEnvWrapper):
            env = env.venv
        else:
            env = env.env if isinstance(env, gymnasium.Wrapper) else None
    return layers


def unknown_wrappers(layers: list[Any]) -> list[Any]:
    understood = (*_HARMLESS, VecNormalize, DummyVecEnv)
    return [each for each in layers[:-1] if type(each) not in understood]


def is_ours(env: Any) -> bool:
    return hasattr(type(env), "against_random")


def copy_wrappers(
    outermost: Any, stand_in: Callable[[Any], Any], normalizes: bool, rows: int | None = None
) -> Any:
    """Copies of the wrappers that may change something, around a `stand_in` for each of our own.

    A `DummyVecEnv` keeps its first `rows`. Running statistics stay as they are now.
    """
    dropped = _HARMLESS if normalizes else (*_HARMLESS, VecNormalize)
    copies: dict[int, Any] = {}

    def copied(env: Any) -> Any:
        if is_ours(env):
            twin = stand_in(env)
        elif isinstance(env, DummyVecEnv):
            twin = DummyVecEnv([functools.partial(copied, each) for each in env.envs[:rows]])
        else:
            inner = copied(env.venv if isinstance(env, VecEnvWrapper) else env.env)
            twin = inner if type(env) in dropped else _copy_around(env, inner, copies)
        copies[id(env)] = twin
        return twin

    return copied(outermost)


def _copy_around(wrapper: Any, inner: Any, copies: dict[int, Any]) -> Any:
    """A copy of one wrapper. `copies` has those of all that is inside it, by the originals' ids."""
    twin = object.__new__(type(wrapper))
    for name, value in vars(wrapper).items():
        try:
            vars(twin)[name] = copy.deepcopy(value, copies | {id(wrapper): twin})
        except Exception:  # Such as an open log, to which the copy must not write.
            vars(twin)[name] = value if name == "class_attributes" else mock.MagicMock()
    if isinstance(twin, VecEnvWrapper):
        twin.num_envs = inner.num_envs
    if isinstance(twin, VecNormalize):
        twin.training = False
    if isinstance(twin, gymnasium.wrappers.NormalizeObservation):
        twin.update_running_mean = False
    return twin
