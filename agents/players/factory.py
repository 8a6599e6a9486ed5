"""From a spec, or from someone's own player, to an agent."""

import os
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from osotrio.agents.players.adapters import adapt, is_sb3_model
from osotrio.agents.players.agent import Agent, BuiltInAgent
from osotrio.agents.players.arguments import Written, named_parameters
from osotrio.agents.players.baselines import AlgorithmAgent
from osotrio.agents.players.noise import NoiseOptions, with_noise
from osotrio.agents.players.specs import (
    is_model_file,
    is_python_spec,
    split_model_spec,
    split_python_spec,
)
from osotrio.agents.players.trained import load_agent
from osotrio.envs import Game, InputError
from osotrio.envs.core.registry import as_game
from osotrio.util import Seed, checked
from osotrio.util.errors import UnknownOptionError
from osotrio.util.naming import imported
from osotrio.util.options import join_options, parse_spec

Player = Any
"""A spec, an `Agent`, or anything that `adapt` takes."""


class Imported(NamedTuple):
    """A `python:` spec with what it names, for a worker that may not be able to import that."""

    spec: str
    player: Any


def make_agent(
    spec: Player,
    game: Game | str | None = None,
    seed: int | None = None,
    *,
    derived_planes: bool = False,
    **options: Any,
) -> Agent:
    """An agent from a spec, a run folder, a model file, or a player of your own.

    Args:
        spec: Such as `"minimax:depth=4"` or `"runs/oso-1"`; or a function, a network, an SB3 model
            or an `Agent`.
        game: A game or its spec. A trained agent knows its own.
        seed: Fixes the agent's random choices.
        derived_planes: Whether your function or network also gets the derived planes.
        **options: The same as after the colon of a spec.
    """
    seed = checked("seed", seed, Seed | None)
    derived_planes = checked("derived_planes", derived_planes, bool)
    game = None if game is None else as_game(game)
    agent = unready_agent(spec, game, seed, derived_planes, options)
    if isinstance(agent, BuiltInAgent):
        agent.warm_up()
    return agent


def unready_agent(
    spec: Player,
    game: Game | None,
    seed: int | None = None,
    derived_planes: bool = False,
    options: dict[str, Any] | None = None,
) -> Agent:
    """An agent that is checked, but that compiles its search at its first move."""
    try:
        return _build(spec, game, seed, derived_planes, options or {})
    except UnknownOptionError as error:
        shared = "any agent also takes epsilon, and one with a network temperature"
        raise InputError(f"{error}; {shared}") from None


def _build(
    spec: Player, game: Game | None, seed: int | None, derived_planes: bool, given: dict[str, Any]
) -> Agent:
    if is_python_spec(spec) or not isinstance(spec, str | os.PathLike):
        return _users_own(spec, game, seed, derived_planes, given)
    trained = split_model_spec(spec)
    source, written = trained or parse_spec(spec, "agent")
    options = join_options(written, given)
    noise = _take_noise(options)
    if isinstance(source, str):
        agent: Agent = AlgorithmAgent(_required(game, source), source, options, seed)
    else:
        agent = load_agent(source or parse_spec(spec, "agent")[0], options, game)
    return with_noise(agent, noise, seed)


def _users_own(
    spec: Player, game: Game | None, seed: int | None, derived_planes: bool, given: dict[str, Any]
) -> Agent:
    player, name, options = spec, getattr(spec, "__name__", type(spec).__name__), dict(given)
    if isinstance(spec, str | Imported):
        text, player = _imported(spec) if isinstance(spec, str) else spec
        name, written = split_python_spec(text)
        options = join_options({key: Written(text) for key, text in written.items()}, given)
    if game is None and isinstance(player, Agent):
        game = getattr(player, "game", None)
    noise = _take_noise(options, unless=named_parameters(player))
    game = _required(game, name if isinstance(spec, str | Imported) else "your own agent")
    return with_noise(adapt(player, game, seed, derived_planes, name, options), noise, seed)


def _imported(spec: str) -> Imported:
    return Imported(spec, imported(split_python_spec(spec)[0]))


def _take_noise(options: dict[str, Any], unless: Container[str] = ()) -> dict[str, Any]:
    """Remove the options that vary any agent's play, but for those that it has itself."""
    names = [name for name in vars(NoiseOptions()) if name in options and name not in unless]
    return {name: options.pop(name) for name in names}


def portable(player: Player, game: Game) -> Player:
    """The same player, for a machine that has none of our files and no model's environment."""
    player = _imported(player) if is_python_spec(player) else player
    is_model = is_sb3_model(player.player if isinstance(player, Imported) else player)
    return make_agent(player, game) if is_model or is_model_file(player) else player


def shared_game(players: Sequence[Player], game: Game | str | None, default: str = "") -> Game:
    """The game that was named, or else that of the first player that has one of its own."""
    if game is not None:
        return as_game(game)
    for player in players:
        if isinstance(player, Agent):
            return player.game
        if is_model_file(player):
            return unready_agent(player, None).game
    if default:
        return as_game(default)
    raise InputError("these agents play any game: name one, as in --game otrio or --game oso")


def _required(game: Game | None, name: str) -> Game:
    if game is None:
        raise InputError(f"{name} plays any game: name one, such as otrio or oso")
    return game
