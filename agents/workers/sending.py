"""Pickles what a worker needs. A stable-baselines3 model goes without its training gear."""

import copy
import io
import pickle
import sys
from typing import Any

import cloudpickle

from osotrio.envs import InputError


class Parcel:
    """A value that is pickled once, here, and that unpickles as the value itself."""

    def __init__(self, value: object, name: str) -> None:
        file = io.BytesIO()
        try:
            _Pickler(file).dump(value)
        except (TypeError, AttributeError, RuntimeError, ValueError, pickle.PicklingError) as error:
            raise InputError(
                f"{name} cannot be sent to a worker ({error}): give workers=1, and no cluster"
            ) from None
        self.content = file.getvalue()

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self.content,)


def without_training_gear(model: Any) -> Any:
    """A shallow copy that can predict. Its loggers and environments may hold files and threads."""
    from stable_baselines3.common.buffers import BaseBuffer
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.vec_env import VecEnv, VecNormalize

    light = copy.copy(model)
    for name, value in vars(model).items():
        # A VecNormalize pickles its statistics alone.
        if isinstance(value, BaseBuffer | Logger | VecEnv) and not isinstance(value, VecNormalize):
            setattr(light, name, None)
    return light


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        library = sys.modules.get("stable_baselines3.common.base_class")
        if library and isinstance(value, library.BaseAlgorithm):
            return object.__new__, (type(value),), vars(without_training_gear(value))
        return super().reducer_override(value)
