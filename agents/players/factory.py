"""From a spec, or from someone's own player, to an agent."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from osotrio.agents.networks.architecture import MODEL_NAME
from osotrio.agents.players.adapters import adapt, import_player
from osotrio.agents.players.agent import Agent, BuiltInAgent
from osotrio.agents.players.baselines import ALGORITHMS, BASELINES, AlgorithmAgent
from osotrio.envs import Game, InputError
from osotrio.envs.core.registry import as_game
from osotrio.envs.util import Seed, checked, quote
from osotrio.envs.util.options import join_options, parse_spec

AgentSpec = str | os.PathLike[str]
Player = Any
"""A spec, an `Agent`, or anything that `adapt` takes."""

PRETRAINED = "pretrained"
FILE_PREFIX = "file:"
PYTHON_PREFIX = "python:"


def make_agent(
    spec: Player,
    game: Game | str | None = None,
    seed: int | None = None,
    *,
    derived_planes: bool = False,
    **options: Any,
) -> Agent:
    """An agent such as `minimax:depth=4`, the one in a run folder or model file, or your own.

    A trained agent knows its game, so `game` may be left out for one. With `derived_planes`, a
    function's observation includes them.
    """
    seed = checked("seed", seed, Seed | None)
    derived_planes = checked("derived_planes", derived_planes, bool)
    agent = _build(spec, None if game is None else as_game(game), seed, derived_planes, options)
    if isinstance(agent, BuiltInAgent):
        agent.warm_up()
    return agent


def _build(
    spec: Player, game: Game | None, seed: int | None, derived_planes: bool, options: dict[str, Any]
) -> Agent:
    is_own = not isinstance(spec, str | os.PathLike) or str(spec).startswith(PYTHON_PREFIX)
    if is_own and options:
        raise InputError(
            f"an agent of your own takes no options here, such as {next(iter(options))}"
        )
    if isinstance(spec, Agent):
        return adapt(spec, game or spec.game, seed, derived_planes)
    if not isinstance(spec, str | os.PathLike):
        return adapt(spec, _required(game, "your own agent"), seed, derived_planes)
    if isinstance(spec, str) and spec.startswith(PYTHON_PREFIX):
        player = import_player(spec.removeprefix(PYTHON_PREFIX))
        game = game or (player.game if isinstance(player, Agent) else None)
        return adapt(player, _required(game, spec), seed, derived_planes, name=spec)
    trained = split_model_spec(spec)
    if trained is not None:
        from osotrio.agents.players.trained import load_agent  # Importing torch takes seconds.

        path, written = trained
        return load_agent(path, join_options(written, options), game)
    name, written = parse_spec(spec, "agent")
    return AlgorithmAgent(_required(game, name), name, join_options(written, options), seed)


def shared_game(players: Sequence[Player], game: Game | str | None, default: str = "") -> Game:
    """The game that was named, or else that of the first player that has one of its own."""
    if game is not None:
        return as_game(game)
    for player in players:
        if isinstance(player, Agent):
            return player.game
        if is_model_file(player):
            return make_agent(player).game
    if default:
        return as_game(default)
    raise InputError("these agents play any game: name one, as in --game otrio or --game oso")


def is_model_file(player: Player) -> bool:
    trained = split_model_spec(player) if isinstance(player, str | os.PathLike) else None
    return trained is not None and trained[0] is not None


def split_model_spec(spec: AgentSpec) -> tuple[Path | None, dict[str, str]] | None:
    """A trained agent's path (None for `pretrained`) and options, or None for any other agent.

    A baseline's name wins over a folder that happens to share it. Otherwise a model that exists
    wins, both over a name and over a path with options.
    """
    if not isinstance(spec, str):
        return Path(spec), {}
    name = spec.partition(":")[0].strip().lower()
    if spec.startswith(PYTHON_PREFIX) or name in BASELINES:
        return None
    path = os.path.expanduser(spec.removeprefix(FILE_PREFIX))  # noqa: PTH111
    if name in (*ALGORITHMS, PRETRAINED) and not os.path.isfile(f"{path}/{MODEL_NAME}"):  # noqa: PTH113
        return (None, parse_spec(spec, "agent")[1]) if name == PRETRAINED else None
    stem, _, listed = path.rpartition(":")
    # Unlike Path.exists, this takes any text, however long or odd.
    exists = os.path.exists
    if not exists(path) and "=" in listed and exists(stem):
        return Path(stem), parse_spec(f":{listed}", "agent")[1]
    if exists(path) or spec.startswith(FILE_PREFIX):
        return Path(path), {}
    raise InputError(
        f"there is no agent or file {quote(spec)}; give {', '.join(ALGORITHMS)}, {PRETRAINED}, "
        "a run folder, a model file or python:module.attribute"
    )


def _required(game: Game | None, name: str) -> Game:
    if game is None:
        raise InputError(f"{name} plays any game: name one, such as otrio or oso")
    return game
