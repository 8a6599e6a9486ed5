"""Other people's players as agents: functions, stable-baselines3 models and imported classes."""

import importlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from osotrio.agents.players.agent import Adapter, Agent, check_game
from osotrio.envs import Game, InputError, State
from osotrio.envs.util import Array, describe, quote

Policy = Callable[[Array, Array], Any]


class FunctionAgent(Adapter):
    """Calls `(observation, mask) -> action` with the mover's planes."""

    def __init__(self, game: Game, name: str, function: Policy, derived_planes: bool) -> None:
        super().__init__(game, name)
        try:
            inspect.signature(function).bind(None, None)
        except TypeError:
            raise InputError(f"{name} must take two arguments, an observation and a mask") from None
        except ValueError:  # Compiled functions may have no signature.
            pass
        self.deterministic = bool(getattr(function, "deterministic", False))
        self._function = function
        self._derived_planes = derived_planes or bool(getattr(function, "derived_planes", False))

    def warm_up(self) -> None:
        self.game.new_state().observation(0, self._derived_planes)

    def answer(self, state: State) -> Any:
        planes = state.observation(state.current_player, self._derived_planes)
        return self._function(planes, state.action_mask())


class ActingAgent(Adapter):
    """An object that has `act(state)`, without being an `Agent`."""

    def __init__(self, game: Game, name: str, player: Any) -> None:
        super().__init__(game, name)
        self.deterministic = bool(getattr(player, "deterministic", False))
        self._player = player

    def answer(self, state: State) -> Any:
        return self._player.act(state.clone())


def adapt(player: Any, game: Game, seed: int | None, derived_planes: bool, name: str = "") -> Agent:
    name = name or getattr(player, "__name__", type(player).__name__)
    if isinstance(player, type):
        player = _construct(player, name, {"game": game, "name": name, "seed": seed})
    if isinstance(player, Agent):
        if not hasattr(player, "game"):
            raise InputError(f"{name} must call super().__init__(game, name)")
        check_game(player, game)
        return player
    if hasattr(player, "predict") and hasattr(player, "observation_space"):
        from osotrio.agents.players.sb3.agent import Sb3Agent  # Importing torch takes seconds.

        return Sb3Agent(game, name, player)
    if callable(getattr(player, "act", None)):
        return ActingAgent(game, name, player)
    if callable(player):
        return FunctionAgent(game, name, player, derived_planes)
    raise InputError(
        f"{quote(player)} is not an agent: give a spec, a path, an Agent, a stable-baselines3 "
        "model or a function (observation, mask) -> action"
    )


def import_player(path: str) -> Any:
    """Import `module.attribute`. The current folder is searched too, as by `python -m`."""
    module_name, _, attribute = path.strip().replace(":", ".").rpartition(".")
    if attribute == "py" or not all(
        part.isidentifier() for part in (*module_name.split("."), attribute)
    ):
        raise InputError(
            f"write python:module.attribute, as in python:my_file.my_agent, not {quote(path)}"
        )
    if not {"", str(Path.cwd())} & set(sys.path):
        sys.path.insert(0, str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(f"cannot import {module_name}: {describe(error)}") from error
    if not hasattr(module, attribute):
        raise InputError(
            f"{module_name} ({module.__spec__ and module.__spec__.origin}) has no {attribute}"
        )
    return getattr(module, attribute)


def _construct(cls: type, name: str, offered: dict[str, Any]) -> Any:
    """An instance, made with whichever of the offered arguments the class names."""
    signature = inspect.signature(cls)
    arguments = {key: value for key, value in offered.items() if key in signature.parameters}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"{name} can be given only game, name and seed, and needs more: {error}"
        ) from None
    return cls(**arguments)
