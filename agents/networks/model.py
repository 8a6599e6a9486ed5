"""A network with what it was trained for, and its opinion of positions."""

import contextlib
import copy
import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.finite import require_finite
from osotrio.agents.networks.isolation import torch_defaults
from osotrio.agents.networks.lines.compiled import compiled_forward
from osotrio.agents.networks.modules import LEAST_LOGIT
from osotrio.agents.search.guided.search import Evaluator
from osotrio.envs import Game, InputError
from osotrio.envs.core.header import MOVER
from osotrio.envs.core.observer import action_masks, mover_planes
from osotrio.util import Array, Lock

_INPUTS_WORTH_THREADS = 100_000
_SAMPLE_POSITIONS = 16
_LOCK = Lock()  # Several agents may share one of a user's modules.


class Borrowed(nn.Module):
    """Runs a user's own module in evaluation mode, and leaves it in the mode that it was in."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def train(self, mode: bool = True) -> "Borrowed":
        self.training = mode
        return self

    def forward(self, planes: Tensor) -> Any:
        numbers = (each.dtype for each in self.parameters() if each.is_floating_point())
        with _LOCK:
            training = [each for each in self.module.modules() if each.training]
            if training:
                self.module.eval()
            try:
                return self.module(planes.to(next(numbers, planes.dtype)))
            finally:
                for each in training:
                    each.training = True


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
    with np.errstate(under="ignore"):
        weights = np.exp(legal - legal.max(axis=1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def device_of(network: nn.Module) -> torch.device:
    return next((weight.device for weight in network.parameters()), torch.device("cpu"))


def weights_of(network: nn.Module) -> dict[str, torch.Tensor]:
    """A copy of the weights to save. Tied ones come apart, since a file can share no memory."""
    return {name: weight.clone() for name, weight in network.state_dict().items()}


class _Detaching(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__ and (not args[0].is_leaf or args[0].is_sparse_csr):
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


def copy_of(network: nn.Module) -> nn.Module:
    """A deep copy, also of a network that has kept a tensor from its last gradient step."""
    with _Detaching():
        return copy.deepcopy(network)


class Model(NamedTuple):
    game: Game
    architecture: Architecture
    network: nn.Module
    """In evaluation mode, except while it learns."""

    @property
    def num_values(self) -> int:
        return 1 if self.architecture.draw_value is None else self.game.num_players

    @property
    def module(self) -> nn.Module:
        """The network as its maker knows it."""
        return self.network.module if isinstance(self.network, Borrowed) else self.network

    def contents(self) -> object:
        """For its fingerprint. Our own code counts by its name, which a release keeps."""
        _, architecture, network = self
        own = sorted(network.state_dict().items()) if architecture.is_ours else network
        return own, architecture.planes, architecture.draw_value

    def evaluate(self, states: Array) -> tuple[Array, Array]:
        """For state arrays: logits, and values for each seat from the mover on."""
        return self.evaluator()(*self._inputs(states))

    def _inputs(self, states: Array) -> tuple[Array, Array]:
        planes = mover_planes(self.game, states, self.architecture.planes)
        return planes, action_masks(self.game, states)

    def evaluator(self) -> Evaluator:
        """For a `Search`: ready for many calls from one thread, and compiled if it can be."""
        forward = compiled_forward(self.architecture, self.network) or self._forward
        if self.architecture.draw_value is not None:
            return forward
        is_ally = np.equal(self.game.sides, self.game.sides[0])
        shares = np.where(is_ally, 1, -is_ally.sum() / (~is_ally).sum()).astype(np.float32)

        def for_every_seat(planes: Array, masks: Array) -> tuple[Array, Array]:
            logits, own = forward(planes, masks)
            return logits, own.clip(-1, 1) * shares

        return for_every_seat

    def _forward(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        settings = contextlib.nullcontext if isinstance(self.network, Borrowed) else torch_defaults
        # In inference mode, a tensor that the network keeps could never take part in learning.
        with settings(), torch.no_grad(), _threads_for(planes):
            inputs = torch.from_numpy(planes).float().to(device_of(self.network))
            logits, values = (output.detach().float() for output in self.network(inputs))
            wanted = (len(planes), self.game.num_actions), (len(planes), self.num_values)
            if (shapes := (tuple(logits.shape), tuple(values.shape))) != wanted:
                raise InputError(f"{self.architecture.label} gave shapes {shapes}, not {wanted}")
            logits = logits.clamp(min=LEAST_LOGIT)
            require_finite("outputs", [logits.sum() + values.sum()])
            values = values if self.architecture.draw_value is None else values.tanh()
            return logits.cpu().numpy(), values.cpu().numpy()

    def policy_and_values(self, states: Array) -> tuple[Array, Array]:
        """For state arrays: the policy over the legal actions, and values by absolute seat."""
        planes, masks = self._inputs(states)
        logits, values = self.evaluator()(planes, masks)
        policies = masked_softmax(logits, masks)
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
