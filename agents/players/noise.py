"""`temperature` and `epsilon`: another agent's play, varied by chance."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from osotrio.agents.players.agent import Adapter, Agent, ArrayAgent, BuiltInAgent, answers_of
from osotrio.agents.search.greedy import random_moves
from osotrio.envs import InputError, State
from osotrio.envs.util import Array, Range
from osotrio.envs.util.options import build_options, with_options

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
        if not (isinstance(agent, BuiltInAgent) and hasattr(agent, "policies")):
            raise InputError(
                f"{agent.name} has no policy to sample from, so it takes no temperature: "
                "epsilon varies the play of any agent"
            )
        agent = Tempered(agent, options.temperature, rng)
    if options.epsilon:
        kind = _EpsilonRows if isinstance(agent, ArrayAgent) else _EpsilonAdapter
        agent = kind(agent, options.epsilon, rng)
    return agent


def sample_actions(policies: Array, samples: Array) -> Array:
    """An action for each row of weights, given a random number from [0, 1) for each."""
    totals = policies.cumsum(axis=1, dtype=np.float64)
    return np.asarray((totals > samples[:, None] * totals[:, -1:]).argmax(axis=1))


class Noisy(BuiltInAgent):
    option: str

    def __init__(self, agent: Any, amount: float, rng: np.random.Generator) -> None:
        super().__init__(agent.game, with_options(str(agent.name), {self.option: f"{amount:g}"}))
        self._agent, self._amount, self._rng = agent, amount, rng
        if isinstance(agent, BuiltInAgent) and hasattr(agent, "analyze"):
            self.model, self.analyze = agent.model, agent.analyze  # type: ignore[attr-defined]

    def contents(self) -> object:
        return self._agent, self.option, self._amount

    def warm_up(self) -> None:
        random_moves(self.game, self.game.new_state().array[None], np.zeros(1))
        if isinstance(self._agent, BuiltInAgent):
            self._agent.warm_up()

    def _samples(self, count: int) -> Array:
        return self._rng.random(count)


class Tempered(Noisy, ArrayAgent):
    """Samples from an agent's policy, raised to the power 1 / temperature."""

    option = "temperature"

    def choose_rows(self, states: Array, samples: Array) -> Array:
        policies = self._agent.policies(states)
        if self._amount != 1:
            relative = policies.astype(np.float64) / policies.max(axis=1, keepdims=True)
            with np.errstate(under="ignore"):
                policies = relative ** (1 / self._amount)
        return sample_actions(policies, samples)


class _Epsilon(Noisy):
    """Plays a uniformly random move with probability epsilon."""

    option = "epsilon"

    def _split(self, states: Array, samples: Array) -> tuple[Array, Array, Array]:
        """Random actions, the rows that are left to the agent, and fresh samples for those."""
        actions = random_moves(self.game, states, np.minimum(samples / self._amount, _BELOW_ONE))
        rows = np.flatnonzero(samples >= self._amount)
        stretched = (samples[rows] - self._amount) / (1 - self._amount)
        return actions, rows, np.minimum(stretched, _BELOW_ONE)


class _EpsilonRows(_Epsilon, ArrayAgent):
    def choose_rows(self, states: Array, samples: Array) -> Array:
        actions, rows, samples = self._split(states, samples)
        if len(rows):
            actions[rows] = self._agent.choose_rows(states[rows], samples)
        return actions


class _EpsilonAdapter(_Epsilon, Adapter):
    def answer_many(self, states: Sequence[State], samples: Array | None) -> list[Any]:
        samples = self._samples(len(states)) if samples is None else samples
        actions, rows, samples = self._split(np.stack([state.array for state in states]), samples)
        own = answers_of(self._agent, [states[row] for row in rows], samples) if len(rows) else []
        by_row = dict(zip(rows.tolist(), own, strict=True))
        return [by_row.get(row, action) for row, action in enumerate(actions.tolist())]
