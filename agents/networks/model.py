"""A network with what it was trained for, and its opinion of positions."""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.finite import require_finite
from osotrio.agents.networks.lines.compiled import compiled_forward
from osotrio.agents.search.gumbel.search import Evaluator
from osotrio.envs import Game
from osotrio.envs.core.header import MOVER
from osotrio.envs.core.observer import action_masks, mover_planes
from osotrio.envs.util import Array

_INPUTS_WORTH_THREADS = 100_000
_SAMPLE_POSITIONS = 16


class Analysis(NamedTuple):
    """What a trained agent thinks of a position."""

    action: int
    policy: Array
    """`(actions,)` probabilities, 0 for an illegal action."""
    values: Array
    """`(seats,)` from -1 to 1, by absolute seat."""


@contextlib.contextmanager
def _threads_for(planes: Array) -> Iterator[None]:
    """Use one thread for a small batch, which would only wait for more when a core is busy."""
    callers = torch.get_num_threads()
    torch.set_num_threads(1 if planes.size < _INPUTS_WORTH_THREADS else callers)
    try:
        yield
    finally:
        torch.set_num_threads(callers)


def masked_softmax(logits: Array, masks: Array) -> Array:
    legal = np.where(masks, logits, -np.inf)
    weights = np.exp(legal - legal.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def device_of(network: nn.Module) -> torch.device:
    return next((weight.device for weight in network.parameters()), torch.device("cpu"))


def weights_of(network: nn.Module) -> dict[str, torch.Tensor]:
    """A copy of the weights to save. Tied ones come apart, since a file can share no memory."""
    return {name: weight.clone() for name, weight in network.state_dict().items()}


class Model(NamedTuple):
    game: Game
    architecture: Architecture
    network: nn.Module
    """In evaluation mode, except while it learns."""

    @property
    def num_values(self) -> int:
        return 1 if self.architecture.draw_value is None else self.game.num_players

    def evaluate(self, states: Array) -> tuple[Array, Array]:
        """For state arrays: logits, and values for each seat from the mover on."""
        return self.evaluator()(states)

    def evaluator(self) -> Evaluator:
        """`evaluate`, made ready for many calls from one thread, and compiled if it can be."""
        forward = compiled_forward(*self) or self._forward
        if self.architecture.draw_value is not None:
            return forward
        is_ally = np.equal(self.game.sides, self.game.sides[0])
        shares = np.where(is_ally, 1, -is_ally.sum() / (~is_ally).sum()).astype(np.float32)

        def for_every_seat(states: Array) -> tuple[Array, Array]:
            logits, own = forward(states)
            return logits, own.clip(-1, 1) * shares

        return for_every_seat

    def _forward(self, states: Array) -> tuple[Array, Array]:
        planes = mover_planes(self.game, states, self.architecture.planes)
        with torch.inference_mode(), _threads_for(planes):
            inputs = torch.from_numpy(planes).float().to(device_of(self.network))
            logits, values = (output.float() for output in self.network(inputs))
            require_finite("outputs", [logits.sum() + values.sum()])
            values = values if self.architecture.draw_value is None else values.tanh()
            return logits.cpu().numpy(), values.cpu().numpy()

    def policy_and_values(self, states: Array) -> tuple[Array, Array]:
        """For state arrays: the policy over the legal actions, and values by absolute seat."""
        logits, values = self.evaluate(states)
        policies = masked_softmax(logits, action_masks(self.game, states))
        places = (np.arange(self.game.num_players) - states[:, MOVER, None]) % self.game.num_players
        return policies, np.take_along_axis(values, places, 1)

    def check(self) -> None:
        """Refuse a network that has diverged, by its weights and its outputs along one game."""
        require_finite("weights", self.network.parameters())
        self.evaluate(sample_states(self.game))


@functools.lru_cache(8)
def sample_states(game: Game) -> Array:
    """A few positions from all stages of one random game."""
    state, rng, states = game.new_state(), np.random.default_rng(0), []
    while not state.is_over:
        states.append(state.array.copy())
        state.apply(int(rng.choice(state.legal_actions())))
    return np.stack(states[:: math.ceil(len(states) / _SAMPLE_POSITIONS)])
