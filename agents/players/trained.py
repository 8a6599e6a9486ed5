"""The agents that play by a trained model."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from osotrio.agents.networks.architecture import Device, Network
from osotrio.agents.networks.lines.model import LinesModel
from osotrio.agents.networks.model import Model
from osotrio.agents.networks.model_file import read_model
from osotrio.agents.networks.shipped import SHIPPED, default_simulations, pretrained_path
from osotrio.agents.players.agent import Agent, BuiltInAgent, Positions, checked_states
from osotrio.agents.players.analysis import Analysis, expected_returns
from osotrio.agents.players.circling import Circling
from osotrio.agents.players.gumbel import GumbelAgent
from osotrio.agents.search.guided.search import ErrorRate, Search, SolverHelp
from osotrio.envs import Game, InputError, State
from osotrio.util import Array, Range, Seconds, quote
from osotrio.util.interrupts import loading_torch
from osotrio.util.options import build_options, format_spec

if TYPE_CHECKING:
    from torch import nn


class PolicyAgent(BuiltInAgent):
    """A trained agent, from `make_agent`. Without search it plays its policy's best move."""

    deterministic = has_policy = True
    model: Model

    def __init__(self, model: Model, name: str) -> None:
        super().__init__(model.game, name)
        self.model = model

    def choose_many(self, positions: Positions, samples: Array) -> Array:
        return np.asarray(self.policies(positions.arrays).argmax(1))

    def policies(self, arrays: Array) -> Array:
        return self.model.policy_and_values(arrays)[0]

    def analyze(self, state: State) -> Analysis:
        """Its move, its policy and each seat's expected return, after search if it searches."""
        checked_states(self, [state])
        policy, values = (rows[0] for rows in self.model.policy_and_values(state.array[None]))
        return Analysis(int(policy.argmax()), policy, expected_returns(self.model, state, values))

    def contents(self) -> object:
        return self.model


@dataclasses.dataclass(frozen=True)
class PlayOptions:
    simulations: Annotated[int, Range(0, 1_000_000)] | None = None
    seconds: Seconds | None = None
    solver: bool | None = None
    error_rate: ErrorRate | None = None


@dataclasses.dataclass(frozen=True)
class _ModelOptions(PlayOptions):
    device: Device | None = None


@dataclasses.dataclass(frozen=True)
class _FileOptions(_ModelOptions):
    network: Network | None = None


@dataclasses.dataclass(frozen=True)
class _ModuleOptions(PlayOptions):
    planes: Literal["plain", "derived"] | None = None


_ALONE = PlayOptions(simulations=0, solver=False)


def load_agent(source: Path | str, values: Mapping[str, Any], game: Game | None) -> BuiltInAgent:
    """The agent for a model file, or a shipped model's name. Only that brings search and solver."""
    options = build_options(_FileOptions, values, "a trained agent")
    path = source if isinstance(source, Path) else pretrained_path(game, source)
    stored = read_model(path)
    if game and game.model_spec != stored.game.model_spec == game.with_auto_claims.model_spec:
        return Circling(game, load_agent(source, values, game.with_auto_claims))
    game, usual = stored.checked_game(game), _ALONE
    if not isinstance(source, Path):
        usual = PlayOptions(default_simulations(game, source), solver=True)
    completed = _completed(options, usual)
    if completed != _ALONE:
        Search(game, 0, _solver=SolverHelp(0, 0) if completed.solver else None)._compile_ahead()
    model = _on_device(stored.for_game(game, options.network), options.device)
    name = format_spec(str(source), dataclasses.replace(options, network=None))
    return _agent(model, name, completed)


def module_agent(
    module: "nn.Module", game: Game, name: str, derived_planes: bool, values: Mapping[str, Any]
) -> Agent:
    """The agent for a user's network. Without `planes` it reads what a function would get."""
    from osotrio.agents.networks.building import borrowed_model

    options = build_options(_ModuleOptions, values, "a network")
    planes = options.planes or ("both" if derived_planes else "plain")
    return _agent(borrowed_model(module, game, planes), name, _completed(options, _ALONE))


def model_agent(agent: PolicyAgent | GumbelAgent, values: Mapping[str, Any]) -> Agent:
    """Another agent for the model of one that exists, with what these options leave unchanged."""
    stem = agent.name.partition(":")[0]
    by_name = PlayOptions(simulations=0, solver=stem in SHIPPED)
    usual = PlayOptions(*agent._options) if isinstance(agent, GumbelAgent) else by_name
    given = build_options(_ModelOptions, values, "a trained agent")
    options = _completed(given, usual)
    is_implied = options.solver == _has_solver(by_name, options)
    shown = dataclasses.replace(options, solver=None) if is_implied else options
    return _agent(_on_device(agent.model, given.device), format_spec(stem, shown), options)


def _on_device(model: Model, name: str | None) -> Model:
    """A copy that runs there. Compiled code is the quickest way to run `lines` on a CPU."""
    if name is None or (name.strip().lower() == "cpu" and isinstance(model, LinesModel)):
        return model
    with loading_torch(f"the device {quote(name)}"):
        from osotrio.agents.networks.building import model_on
        from osotrio.agents.networks.devices import pick_device
    return model_on(model, pick_device(name))


def _completed(given: PlayOptions, usual: PlayOptions) -> PlayOptions:
    """The given options over the usual ones."""
    budget = usual if given.simulations is None and given.seconds is None else given
    solver = _has_solver(usual, budget) if given.solver is None else given.solver
    if budget.simulations == 0 and budget.seconds and not solver:
        raise InputError("seconds has no effect with simulations=0 and no solver: leave one out")
    if budget.simulations == 0 and given.error_rate:
        raise InputError(
            "error_rate has no effect without search: give simulations, or leave it out"
        )
    error_rate = usual.error_rate if given.error_rate is None else given.error_rate
    return PlayOptions(
        budget.simulations, budget.seconds, solver, None if budget.simulations == 0 else error_rate
    )


def _has_solver(usual: PlayOptions, budget: PlayOptions) -> bool:
    return bool(usual.solver and budget.simulations != 0)


def _agent(model: Model, name: str, options: PlayOptions) -> BuiltInAgent:
    if options.simulations == 0 and not options.solver:
        return PolicyAgent(model, name)
    return GumbelAgent(
        model, name, options.simulations, options.seconds, bool(options.solver), options.error_rate
    )
