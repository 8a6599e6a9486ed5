"""`temperature` and `epsilon`: another agent's play, varied by chance."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from osotrio.agents.players.agent import Agent, BuiltInAgent, Positions, built_in, one_each
from osotrio.agents.search.greedy import random_moves
from osotrio.envs import InputError
from osotrio.util import Array, Range
from osotrio.util.options import build_options, with_options

_BELOW_ONE = np.nextafter(1, 0)
_NOISE_STREAM = 1  # Beside the one that the agent within gets from the same seed.


@dataclasses.dataclass(frozen=True)
class NoiseOptions:
    temperature: Annotated[float, Range(0, 1000)] = 0.0
    epsilon: Annotated[float, Range(0, 1)] = 0.0


def with_noise(agent: Agent, values: Mapping[str, Any], seed: int | None) -> Agent:
    options = build_options(NoiseOptions, values, agent.name)
    rng = np.random.default_rng(None if seed is None else [seed, _NOISE_STREAM])
    if options.temperature:
        if not built_in(agent).has_policy:
            raise InputError(
                f"{agent.name} has no policy to sample from, so it takes no temperature: "
                "epsilon varies the play of any agent"
            )
        agent = Tempered(agent, options.temperature, rng)
    if options.epsilon:
        agent = _Epsilon(agent, options.epsilon, rng)
    return agent


def sample_actions(policies: Array, samples: Array) -> Array:
    """An action for each row of weights, given a random number from [0, 1) for each."""
    totals = policies.cumsum(axis=1, dtype=np.float64)
    return np.asarray((totals > samples[:, None] * totals[:, -1:]).argmax(axis=1))


class Noisy(BuiltInAgent):
    option: str

    def __init__(self, agent: Any, amount: float, rng: np.random.Generator) -> None:
        super().__init__(agent.game, with_options(str(agent.name), {self.option: f"{amount:g}"}))
        self._agent, self._amount, self.rng = built_in(agent), amount, rng
        self.plays_legally = self._agent.plays_legally
        self.needs_history = self._agent.needs_history
        if self._agent.model:
            self.model, self.analyze = agent.model, agent.analyze

    def contents(self) -> object:
        return self._agent, self.option, self._amount

    def warm_up(self) -> None:
        random_moves(self.game, self.game.new_state().array[None], np.zeros(1))
        self._agent.warm_up()


class Tempered(Noisy):
    """Samples from an agent's policy, raised to the power 1 / temperature."""

    option = "temperature"

    def choose_many(self, positions: Positions, samples: Array) -> Array:
        policies = self._agent.policies(positions.arrays)
        if self._amount != 1:
            relative = policies.astype(np.float64) / policies.max(axis=1, keepdims=True)
            with np.errstate(under="ignore"):
                policies = relative ** (1 / self._amount)
        return sample_actions(policies, samples)


class _Epsilon(Noisy):
    """Plays a uniformly random move with probability epsilon."""

    option = "epsilon"

    def choose_many(self, positions: Positions, samples: Array) -> Array:
        stretched = np.minimum(samples / self._amount, _BELOW_ONE)
        actions = random_moves(self.game, positions.arrays, stretched)
        if len(rows := np.flatnonzero(samples >= self._amount)):
            stretched = np.minimum((samples[rows] - self._amount) / (1 - self._amount), _BELOW_ONE)
            given = self._agent.choose_many(positions.only(rows), stretched)
            if not self.plays_legally:  # Its answers go to the arena as they are.
                actions = actions.astype(object)
                given = np.fromiter(one_each(given, len(rows)), object)
            actions[rows] = given
        return actions
