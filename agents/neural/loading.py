"""From a model and its options to an agent."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from osotrio.agents.agent import Agent
from osotrio.agents.neural.agent import PolicyAgent
from osotrio.agents.neural.model_file import load_model
from osotrio.agents.neural.search_agent import SearchAgent
from osotrio.envs import Game, InputError
from osotrio.envs.core.options import Range, Seconds, build_options, format_spec

# Each shipped model's simulations by default, which take under 0.2 seconds on one core.
PRETRAINED_SIMULATIONS = {
    "otrio": 1024,
    "otrio:num_players=3": 4096,
    "otrio:num_players=4": 4096,
    "otrio:colors_per_player=2": 4096,
    "oso": 256,
    "oso:diagonals=true": 256,
}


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


def pretrained_path(game: Game | None) -> Path:
    specs = ", ".join(PRETRAINED_SIMULATIONS)
    if game is None:
        raise InputError(f"there is a pretrained agent for each of {specs}: name the game")
    if game.rules_spec not in PRETRAINED_SIMULATIONS:
        raise InputError(f"there is no pretrained agent for {game.spec}, only for {specs}")
    name = re.sub("[:=,]", "-", game.rules_spec)
    return Path(__file__).parent / "pretrained" / f"{name}.safetensors"
