"""The agents that play by a trained model."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from torch import nn

from osotrio.agents.networks.architecture import Network
from osotrio.agents.networks.building import borrowed_model
from osotrio.agents.networks.model import Analysis, Model
from osotrio.agents.networks.model_file import load_model
from osotrio.agents.networks.shipped import default_simulations, pretrained_path
from osotrio.agents.players.agent import Agent, ArrayAgent, checked_states
from osotrio.agents.players.gumbel import GumbelAgent
from osotrio.envs import Game, State
from osotrio.envs.util import Array, Range, Seconds
from osotrio.envs.util.options import build_options, format_spec


class PolicyAgent(ArrayAgent):
    """Plays its network's most likely move, without search."""

    deterministic = True

    def __init__(self, model: Model, name: str) -> None:
        super().__init__(model.game, name)
        self.model = model

    def choose_rows(self, states: Array, samples: Array) -> Array:
        return np.asarray(self.policies(states).argmax(1))

    def policies(self, states: Array) -> Array:
        return self.model.policy_and_values(states)[0]

    def analyze(self, state: State) -> Analysis:
        checked_states(self, [state])
        policy, values = (rows[0] for rows in self.model.policy_and_values(state.array[None]))
        return Analysis(int(policy.argmax()), policy, values)


@dataclasses.dataclass(frozen=True)
class PlayOptions:
    simulations: Annotated[int, Range(0, 1_000_000)] | None = None
    seconds: Seconds | None = None
    solver: bool | None = None


@dataclasses.dataclass(frozen=True)
class _FileOptions(PlayOptions):
    network: Network | None = None


@dataclasses.dataclass(frozen=True)
class _ModuleOptions(PlayOptions):
    planes: Literal["plain", "derived"] | None = None


def load_agent(source: Path | str, values: Mapping[str, Any], game: Game | None) -> Agent:
    """The agent for a model file, or for a shipped model's name. Only that searches by default."""
    options = build_options(_FileOptions, values, "a trained agent")
    path = source if isinstance(source, Path) else pretrained_path(game, source)
    model = load_model(path, game, options.network)
    options = dataclasses.replace(options, network=None)
    simulations = 0 if isinstance(source, Path) else default_simulations(model.game, source)
    return _agent(model, format_spec(str(source), options), options, simulations)


def module_agent(
    module: nn.Module, game: Game, name: str, derived_planes: bool, values: Mapping[str, Any]
) -> Agent:
    """The agent for a user's network. Without `planes` it reads what a function would get."""
    options = build_options(_ModuleOptions, values, "a network")
    planes = options.planes or ("both" if derived_planes else "plain")
    return _agent(borrowed_model(module, game, planes), name, options)


def model_agent(model: Model, stem: str, values: Mapping[str, Any]) -> Agent:
    """Another agent for the model of one that exists."""
    options = build_options(PlayOptions, values, "a trained agent")
    return _agent(model, format_spec(stem, options), options)


def _agent(model: Model, name: str, options: PlayOptions, usual_simulations: int = 0) -> Agent:
    simulations, seconds = options.simulations, options.seconds
    if simulations is None and seconds is None:
        simulations = usual_simulations
    solver = simulations != 0 if options.solver is None else options.solver
    if simulations == 0 and not solver:
        return PolicyAgent(model, name)
    return GumbelAgent(model, name, simulations, seconds, solver)
