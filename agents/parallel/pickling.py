"""Pickles what a worker needs. A stable-baselines3 model goes without its training state."""

import io
import pickle
import sys
from typing import Any

import cloudpickle

from osotrio.envs import InputError


class Pickled:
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


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        library = sys.modules.get("stable_baselines3.common.base_class")
        if library and isinstance(value, library.BaseAlgorithm):
            from osotrio.agents.players.sb3.agent import without_training_state

            return object.__new__, (type(value),), vars(without_training_state(value))
        return super().reducer_override(value)
