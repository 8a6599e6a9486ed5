"""From a spec to an agent."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from osotrio.agents.agent import Agent
from osotrio.agents.baselines.minimax import MinimaxAgent, MinimaxOptions
from osotrio.agents.baselines.simple import GreedyAgent, NoOptions, RandomAgent
from osotrio.envs import Game, InputError
from osotrio.envs.core.errors import quote
from osotrio.envs.core.options import Seed, build_options, checked, parse_spec
from osotrio.envs.core.registry import as_game

AgentSpec = str | os.PathLike[str]

_BASELINES: dict[str, tuple[Any, type]] = {
    "random": (RandomAgent, NoOptions),
    "greedy": (GreedyAgent, NoOptions),
    "minimax": (MinimaxAgent, MinimaxOptions),
}
BASELINES = tuple(_BASELINES)
_FILE_PREFIX = "file:"


def make_agent(spec: AgentSpec, game: Game | str | None = None, seed: int | None = None) -> Agent:
    """A baseline such as `minimax:depth=4`, or the agent in a run folder or model file.

    A trained agent knows its game, so `game` may be left out for one.
    """
    rng = np.random.default_rng(checked("seed", seed, Seed | None))
    game = None if game is None else as_game(game)
    path = model_path(spec)
    if path is not None:
        from osotrio.agents.neural.agent import load_agent  # Importing torch takes seconds.

        return load_agent(path, game)
    name, values = parse_spec(spec, "agent")
    agent_class, options_class = _BASELINES[name]
    options: Any = build_options(options_class, values, name)
    if game is None:
        raise InputError(f"{name} plays any game: name one, such as otrio or oso")
    agent: Agent = agent_class(game, options, rng)
    return agent


def model_path(spec: AgentSpec) -> Path | None:
    """None for a baseline, whose name wins over a folder that happens to share it."""
    if isinstance(spec, os.PathLike):
        return Path(spec)
    if isinstance(spec, str):
        if spec.startswith(_FILE_PREFIX):
            return Path(spec.removeprefix(_FILE_PREFIX)).expanduser()
        if spec.partition(":")[0].strip().lower() in _BASELINES:
            return None
        # Unlike Path.exists, this takes any text, however long or odd.
        if os.path.exists(os.path.expanduser(spec)):  # noqa: PTH110, PTH111
            return Path(spec).expanduser()
    else:
        raise InputError(f"an agent is named by a spec or a path, not by a {type(spec).__name__}")
    raise InputError(
        f"there is no agent or file {quote(spec)}; "
        f"give {', '.join(BASELINES)}, a run folder or a model file"
    )
