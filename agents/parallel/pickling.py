"""Pickles what a worker needs. A stable-baselines3 model goes without its training state."""

import contextlib
import inspect
import io
import pickle
import sys
from typing import Any

import cloudpickle

from osotrio.agents.players.fingerprint import LIBRARY_FOLDERS
from osotrio.envs import InputError


class Pickled:
    """A value that is pickled once, here, and that unpickles as the value itself.

    The user's code in it goes along: a worker may lack their files, or they may have been edited.
    What cannot be sent like that is left to the worker to import.
    """

    def __init__(self, value: object, name: str) -> None:
        for sends_code in (True, False):
            file = io.BytesIO()
            try:
                with contextlib.ExitStack() as undo:
                    pickler = _Pickler(file)
                    pickler.undo = undo if sends_code else None
                    pickler.dump(value)
            except (
                TypeError,
                AttributeError,
                RuntimeError,
                ValueError,
                pickle.PickleError,
            ) as error:
                cause = error
            else:
                self.content = file.getvalue()
                return
        raise InputError(
            f"{name} cannot be sent to a worker ({cause}): give workers=1, and no cluster"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self.content,)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    undo: contextlib.ExitStack | None = None

    def _include_if_users(self, name: str) -> None:
        source = getattr(sys.modules.get(name), "__file__", None)
        if self.undo is None or not source or name in cloudpickle.list_registry_pickle_by_value():
            return
        if name.partition(".")[0] != "osotrio" and not source.startswith(LIBRARY_FOLDERS):
            cloudpickle.register_pickle_by_value(sys.modules[name])
            self.undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])

    def reducer_override(self, value: object) -> Any:
        if inspect.ismodule(value):
            self._include_if_users(value.__name__)
        elif inspect.isfunction(value) or inspect.isclass(value):
            self._include_if_users(value.__module__)
        library = sys.modules.get("stable_baselines3.common.base_class")
        if library and isinstance(value, library.BaseAlgorithm):
            from osotrio.agents.players.sb3.agent import without_training_state

            return object.__new__, (type(value),), vars(without_training_state(value))
        return super().reducer_override(value)
