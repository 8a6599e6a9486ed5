"""A network with what it was trained for, and its opinion of positions. It needs no torch."""

import abc
import functools
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.finite import require_finite
from osotrio.agents.search.guided.search import Evaluator
from osotrio.envs import Game
from osotrio.envs.core.header import MOVER
from osotrio.envs.core.observer import action_masks, mover_planes
from osotrio.util import Array

if TYPE_CHECKING:
    from torch import Tensor, nn

_SAMPLE_POSITIONS = 16


def masked_softmax(logits: Array, masks: Array) -> Array:
    legal = np.where(masks, logits, -np.inf)
    with np.errstate(under="ignore"):
        weights = np.exp(legal - legal.max(axis=1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class Model(abc.ABC):
    is_borrowed = False
    """Whether it runs a module that a user trained in their own way."""

    def __init__(self, game: Game, architecture: Architecture) -> None:
        self.game = game
        self.architecture = architecture

    @property
    @abc.abstractmethod
    def network(self) -> "nn.Module":
        """In evaluation mode, except while it learns."""

    @abc.abstractmethod
    def weights(self) -> dict[str, Array]:
        """Its `state_dict`. The arrays may be the network's own memory."""

    @abc.abstractmethod
    def frozen(self) -> "Model":
        """A copy, which later training leaves as it is."""

    @abc.abstractmethod
    def forward(self) -> Evaluator:
        """Its own outputs, as its weights now are. Values, if there is one a seat, are squashed."""

    @abc.abstractmethod
    def differentiable(self, planes: "Tensor") -> "tuple[Tensor, Tensor]":
        """`network(planes)` for a gradient step, in the quickest way on their device."""

    @property
    def num_values(self) -> int:
        return self.architecture.num_values(self.game)

    @property
    def module(self) -> "nn.Module":
        """The network as its maker knows it."""
        return self.network

    def contents(self) -> object:
        """For its fingerprint. Our own code counts by its name, which a release keeps."""
        architecture = self.architecture
        own = as_contents(self.weights()) if architecture.is_ours else self.network
        return own, architecture.planes, architecture.draw_value

    def evaluate(self, states: Array) -> tuple[Array, Array]:
        """For state arrays: logits, and values for each seat from the mover on."""
        return self.evaluator()(*self._inputs(states))

    def _inputs(self, states: Array) -> tuple[Array, Array]:
        planes = mover_planes(self.game, states, self.architecture.planes)
        return planes, action_masks(self.game, states)

    def evaluator(self) -> Evaluator:
        """For a `Search`: `forward`, with a value for each seat."""
        forward = self.forward()
        if self.architecture.draw_value is not None:
            return forward
        is_ally = np.equal(self.game.sides, self.game.sides[0])
        shares = np.where(is_ally, 1, -is_ally.sum() / (~is_ally).sum()).astype(np.float32)

        def for_every_seat(planes: Array, masks: Array) -> tuple[Array, Array]:
            logits, own = forward(planes, masks)
            return logits, own.clip(-1, 1) * shares

        return for_every_seat

    def policy_and_values(self, states: Array) -> tuple[Array, Array]:
        """For state arrays: the policy over the legal actions, and values by absolute seat."""
        planes, masks = self._inputs(states)
        logits, values = self.evaluator()(planes, masks)
        policies = masked_softmax(logits, masks)
        places = (np.arange(self.game.num_players) - states[:, MOVER, None]) % self.game.num_players
        return policies, np.take_along_axis(values, places, 1)

    def check(self) -> None:
        """Refuse a network that has diverged, by its weights and its outputs along one game."""
        require_finite("weights", self._parameters())
        self.evaluate(sample_states(self.game))

    def _parameters(self) -> Iterable[Array]:
        return self.weights().values()


def as_contents(weights: dict[str, Array]) -> object:
    """Weights in the form in which a fingerprint sees the same tensors."""
    return [
        (name, [each.astype(np.float64) if each.dtype.kind == "f" else each])
        for name, each in sorted(weights.items())
    ]


@functools.lru_cache(8)
def sample_states(game: Game) -> Array:
    """A few positions from all stages of one random game."""
    state, rng, states = game.new_state(), np.random.default_rng(0), []
    while not state.is_over:
        states.append(state.array.copy())
        state.apply(int(rng.choice(state.legal_actions())))
    return np.stack(states[:: math.ceil(len(states) / _SAMPLE_POSITIONS)])
