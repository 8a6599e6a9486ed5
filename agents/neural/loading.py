"""From a model and its options to an agent."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from osotrio.agents.agent import Agent
from osotrio.agents.neural.agent import PolicyAgent
from osotrio.agents.neural.model_file import load_model
from osotrio.agents.neural.search_agent import SearchAgent
from osotrio.agents.neural.shipped import PRETRAINED_SIMULATIONS, pretrained_path
from osotrio.envs import Game
from osotrio.envs.core.options import Range, Seconds, build_options, format_spec


@dataclasses.dataclass(frozen=True)
class PlayOptions:
    simulations: Annotated[int, Range(0, 1_000_000)] | None = None
    seconds: Seconds | None = None
    solver: bool | None = None


def load_agent(path: Path | None, values: Mapping[str, Any], game: Game | None) -> Agent:
    """Without a path, the shipped model. A run's own plays by its network alone unless told."""
    options = build_options(PlayOptions, values, "a trained agent")
    model = load_model(pretrained_path(game) if path is None else path, game)
    name = format_spec("pretrained" if path is None else str(path), options)
    simulations, seconds = options.simulations, options.seconds
    if simulations is None and seconds is None:
        simulations = PRETRAINED_SIMULATIONS[model.game.rules_spec] if path is None else 0
    solver = simulations != 0 if options.solver is None else options.solver
    if simulations == 0 and not solver:
        return PolicyAgent(model, name)
    return SearchAgent(model, name, simulations, seconds, solver)
