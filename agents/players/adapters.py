"""Other people's players as agents: functions, networks, stable-baselines3 models and classes."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, cast

from osotrio.agents.networks.architecture import is_module
from osotrio.agents.players.agent import (
    ActingAgent,
    Agent,
    BuiltInAgent,
    Positions,
    built_in,
    check_game,
)
from osotrio.agents.players.arguments import can_take, refuse_leftovers, take_arguments
from osotrio.agents.players.noise import Noisy
from osotrio.agents.players.trained import model_agent, module_agent
from osotrio.envs import Game, InputError
from osotrio.envs.core.observer import Planes, action_masks, mover_planes
from osotrio.util import Array, checked, quote
from osotrio.util.options import with_options

Policy = Callable[..., Any]


class FunctionAgent(BuiltInAgent):
    """Calls `(observation, mask) -> action` with the mover's planes, or once for a whole batch."""

    plays_legally = False

    def __init__(
        self, game: Game, name: str, function: Policy, batched: bool, derived_planes: bool
    ) -> None:
        super().__init__(game, name)
        self._function, self._is_batched = function, batched
        self._planes: Planes = "both" if derived_planes else "plain"

    def warm_up(self) -> None:
        self._inputs(self.game.new_state().array[None])

    def choose_many(self, positions: Positions, samples: Array) -> Any:
        inputs = self._inputs(positions.arrays)
        if not self._is_batched:
            return [self._function(*each) for each in zip(*inputs, strict=True)]
        actions = self._function(*inputs)
        return actions.numpy(force=True) if hasattr(actions, "detach") else actions

    def _inputs(self, arrays: Array) -> tuple[Array, Array]:
        return mover_planes(self.game, arrays, self._planes), action_masks(self.game, arrays)


def is_sb3_model(player: Any) -> bool:
    return hasattr(player, "predict") and hasattr(player, "observation_space")


def adapt(
    player: Any,
    game: Game,
    seed: int | None,
    derived_planes: bool,
    name: str,
    options: dict[str, Any],
) -> Agent:
    """An agent for a user's player. `options` go to its class or function, or else are ours."""
    name, options = with_options(name, options), dict(options)
    if isinstance(player, type):
        player = _construct(player, name, {"game": game, "name": name, "seed": seed}, options)
    if isinstance(player, Agent):
        return _as_it_is(player, game, name, options)
    if is_sb3_model(player):
        from osotrio.agents.players.sb3.agent import Sb3Agent  # Importing torch takes seconds.

        refuse_leftovers(name, options)
        return Sb3Agent(game, name, player)
    if is_module(player) and (agent := _as_network(player, game, name, derived_planes, options)):
        return agent
    if callable(getattr(player, "act", None)):
        refuse_leftovers(name, options)
        return ActingAgent(game, name, player)
    if callable(player):
        return _as_function(player, game, name, derived_planes, options)
    raise InputError(
        f"{quote(player)} is not an agent: give a spec, a path, an Agent, a network, a "
        "stable-baselines3 model or a function (observation, mask) -> action"
    )


def _construct(cls: type, name: str, offered: dict[str, Any], options: dict[str, Any]) -> Any:
    """An instance, made with the offered arguments and the options that the class names."""
    signature, own = inspect.signature(cls), take_arguments(cls, options)
    arguments = {key: value for key, value in offered.items() if key in signature.parameters} | own
    try:
        signature.bind(**arguments)
    except TypeError as error:
        refuse_leftovers(name, options, cls)
        raise InputError(
            f"{name} is given only game, name, seed and its options, and needs more: {error}"
        ) from None
    player = cls(**arguments)
    if isinstance(player, Agent):
        refuse_leftovers(name, options, cls)
        if getattr(player, "name", name) != name:  # Results must tell its settings apart.
            player.name = with_options(str(player.name), own)
    return player


def _as_it_is(agent: Agent, game: Game, name: str, options: dict[str, Any]) -> Agent:
    if not hasattr(agent, "game"):
        raise InputError(f"{name} must call super().__init__(game, name)")
    check_game(agent, game)
    if options and built_in(agent).model:
        if isinstance(agent, Noisy):
            raise InputError(f"new options would undo the {agent.option} of {agent.name}")
        return model_agent(cast(Any, agent), options)
    refuse_leftovers(name, options)
    return agent


def _as_network(
    module: Any, game: Game, name: str, derived_planes: bool, options: dict[str, Any]
) -> Agent | None:
    """None for a module that acts, or that is a function of an observation and a mask."""
    has_other_use = can_take(module.forward, 2) or callable(getattr(module, "act", None))
    if has_other_use and (hasattr(module, "act") or not can_take(module.forward, 1)):
        return None
    try:
        return module_agent(module, game, name, derived_planes, options)
    except InputError:
        if has_other_use:
            return None
        raise


def _as_function(
    function: Policy, game: Game, name: str, derived_planes: bool, options: dict[str, Any]
) -> Agent:
    marks = {key: bool(getattr(function, key, False)) for key in ("batched", "derived_planes")}
    marks |= {key: checked(key, options.pop(key), bool) for key in marks if key in options}
    own = take_arguments(function, options, after=2)
    refuse_leftovers(name, options, function, after=2, ours=marks)
    bound = functools.partial(function, **own) if own else function
    if not can_take(bound, 2):
        raise InputError(f"{name} must take two arguments, an observation and a mask")
    agent = FunctionAgent(
        game, name, bound, marks["batched"], derived_planes or marks["derived_planes"]
    )
    agent.deterministic = bool(getattr(function, "deterministic", False))
    return agent
