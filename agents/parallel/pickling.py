"""Pickles what a worker needs. A stable-baselines3 model goes without its training state."""

import contextlib
import inspect
import io
import pickle
import sys
from typing import Any

import cloudpickle

from osotrio.agents.networks.architecture import is_module
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.fingerprint import LIBRARY_FOLDERS
from osotrio.envs import InputError
from osotrio.envs.util.references import Reference


class Pickled:
    """A value that is pickled once, here, and that unpickles as the value itself.

    `with_modules` is for a machine without the user's files: their code in it goes along.
    `with_helpers` also sends what that code uses from their other modules.
    """

    def __init__(
        self, value: object, name: str, with_modules: bool = False, with_helpers: bool = False
    ) -> None:
        file = io.BytesIO()
        try:
            with contextlib.ExitStack() as undo:
                pickler = _Pickler(file)
                if with_modules:
                    pickler.undo, pickler.with_helpers = undo, with_helpers
                    pickler.include_module_of(value)
                pickler.dump(value)
        except (TypeError, AttributeError, RuntimeError, ValueError, pickle.PicklingError) as error:
            raise InputError(
                f"{name} cannot be sent to a worker ({error}): give workers=1, and no cluster"
            ) from None
        self.content = file.getvalue()

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self.content,)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    undo: contextlib.ExitStack | None = None
    with_helpers = False

    def include_module_of(self, value: object) -> None:
        """Pickle by value what the modules of this thing and of its base classes define."""
        owner = value if inspect.isroutine(value) or inspect.isclass(value) else type(value)
        for each in getattr(owner, "__mro__", [owner]):
            self._include_if_users(getattr(each, "__module__", None) or "")

    def _include_if_users(self, name: str) -> None:
        source = getattr(sys.modules.get(name), "__file__", None)
        if self.undo is None or not source or name in cloudpickle.list_registry_pickle_by_value():
            return
        if name.partition(".")[0] != "osotrio" and not source.startswith(LIBRARY_FOLDERS):
            cloudpickle.register_pickle_by_value(sys.modules[name])
            self.undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Reference):
            self.include_module_of(getattr(value.target, "func", value.target))
        elif isinstance(value, Agent) or is_module(value):
            self.include_module_of(value)
        elif self.with_helpers and inspect.ismodule(value):
            self._include_if_users(value.__name__)
        elif self.with_helpers and (inspect.isfunction(value) or inspect.isclass(value)):
            self.include_module_of(value)
        library = sys.modules.get("stable_baselines3.common.base_class")
        if library and isinstance(value, library.BaseAlgorithm):
            from osotrio.agents.players.sb3.agent import without_training_state

            return object.__new__, (type(value),), vars(without_training_state(value))
        return super().reducer_override(value)
