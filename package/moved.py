"""The old names of modules, which stored files and released examples still use."""

import importlib
import importlib.abc
import importlib.machinery
import sys
from types import ModuleType

_MOVED = {
    "osotrio.agents.neural": "osotrio.agents.networks",  # In SB3 files saved from `run.model`.
    "osotrio.agents.views": "osotrio.agents.gym",  # In saved `EnvSpec`s.
    "osotrio.agents.workers": "osotrio.agents.parallel",  # In the RLlib example.
    "osotrio.envs.core.state": "osotrio.envs.core.game",  # In pickled positions.
}


class MovedModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers an import of an old name with the module itself, so classes stay the same."""

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self) if _new_name(name) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_new_name(module.__name__))


def _new_name(name: str) -> str:
    moved = (old for old in _MOVED if f"{name}.".startswith(f"{old}."))
    return next((name.replace(old, _MOVED[old]) for old in moved), "")
