"""A network, ours or a user's, as a stable-baselines3 policy."""

import math
from collections.abc import Callable, Generator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.building import new_model
from osotrio.agents.networks.finite import NotFiniteError
from osotrio.agents.networks.modules import LEAST_LOGIT, masked_log_probs
from osotrio.agents.players.noise import sample_actions
from osotrio.agents.search.guided.search import Evaluator
from osotrio.envs import Game
from osotrio.train.util.muon import Muon
from osotrio.util import Array

_LARGEST_OUTPUT = 1e7  # Beyond this, an illegal move could outbid a legal one.
_BY_STEP = (
    "observations",
    "actions",
    "values",
    "log_probs",
    "advantages",
    "returns",
    "action_masks",
)


class NetworkOutputs(BaseFeaturesExtractor):
    """The "features" are the finished logits and value, side by side."""

    def __init__(
        self, space: spaces.Box, game: Game, architecture: Architecture, seed: int = 0
    ) -> None:
        super().__init__(space, features_dim=game.num_actions + 1)
        self.model = new_model(game, architecture, seed)
        self.network = self.model.network

    def forward(self, planes: Tensor) -> Tensor:
        logits, values = self.network(planes)
        return _usable(torch.cat([logits.clamp(min=LEAST_LOGIT), values], dim=1))


def _usable(outputs: Tensor) -> Tensor:
    if not outputs.abs().max() < _LARGEST_OUTPUT:
        raise NotFiniteError("the network's outputs are NaN or too large to use")
    return outputs


class Columns(nn.Module):
    def __init__(self, columns: slice) -> None:
        super().__init__()
        self.columns = columns

    def forward(self, features: Tensor) -> Tensor:
        return features[:, self.columns]


class NothingToLearnError(Exception):
    """A rollout had fewer than two moves outside the graded positions."""


class SeededBuffer(MaskableRolloutBuffer):
    """Shuffles by `rng`, in place of NumPy's global generator, into nearly equal `minibatches`."""

    rng: np.random.Generator | None = None
    minibatches: int
    trainable_rows: Callable[[Array], Array]
    """Picks from the observations those to learn from."""

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        if self.rng is None or batch_size is None:
            yield from super().get(batch_size)
            return
        if not self.generator_ready:
            for name in _BY_STEP:
                setattr(self, name, self.swap_and_flatten(getattr(self, name)))
            self._rows, self.generator_ready = self.trainable_rows(self.observations), True
        count = min(self.minibatches, len(self._rows) // 2)  # Advantages are normalized in each.
        if not count:
            raise NothingToLearnError
        for rows in np.array_split(self.rng.permutation(self._rows), count):
            yield self._get_samples(rows)


class NetworkPolicy(MaskableActorCriticPolicy):
    """A policy whose heads only pick the logits and the value out of `NetworkOutputs`."""

    features_extractor: NetworkOutputs
    actor: tuple[Evaluator, np.random.Generator] | None = None
    """In our rollouts: what plays, and its generator in place of torch's global one."""

    def __init__(self, *arguments: Any, barrier: float = 0.0, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.barrier = barrier
        self.entropy = math.nan
        """Of the last minibatch, without the barrier."""

    @staticmethod
    def arguments(
        game: Game,
        architecture: Architecture,
        barrier: float,
        optimizer: str = "adam",
        seed: int = 0,
    ) -> dict[str, Any]:
        return {
            "barrier": barrier,
            "features_extractor_class": NetworkOutputs,
            "features_extractor_kwargs": {"game": game, "architecture": architecture, "seed": seed},
            "net_arch": [],
            "optimizer_class": Muon if optimizer == "muon" else torch.optim.Adam,
            "optimizer_kwargs": {"eps": 1e-5, "weight_decay": 0, "fused": True},
        }

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Array | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Actions, values and the actions' log probabilities."""
        if self.actor is None or action_masks is None:
            return super().forward(obs, deterministic, action_masks)
        (evaluate, rng), action_masks = self.actor, action_masks.reshape(len(obs), -1)
        logits, values = evaluate(obs.numpy(), action_masks)
        log_probs = masked_log_probs(
            _usable(torch.from_numpy(logits)), torch.from_numpy(action_masks)
        )
        actions = torch.from_numpy(
            sample_actions(log_probs.softmax(dim=1).numpy(), rng.random(len(obs)))
        )
        return (
            actions,
            _usable(torch.from_numpy(values)),
            log_probs.gather(1, actions[:, None])[:, 0],
        )

    def predict_values(self, obs: Any) -> Tensor:
        if self.actor is None:
            return super().predict_values(obs)
        return torch.from_numpy(self.actor[0](obs.numpy(), np.empty(0))[1])

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Values, log probabilities, and the entropy plus a log barrier.

        The barrier is the legal moves' mean log probability. Entropy's pull fades as a probability
        nears zero, so a move that failed early is never tried again. The barrier's does not fade.
        """
        logits, values = self.features_extractor.model.differentiable(obs)
        legal = torch.ones_like(logits) if action_masks is None else action_masks
        log_probs = masked_log_probs(logits, legal)
        entropy = -(log_probs.softmax(dim=1) * log_probs).sum(dim=1)
        mean_log_prob = (log_probs * legal).sum(dim=1) / legal.sum(dim=1)
        self.entropy = entropy.mean().item()
        chosen = log_probs.gather(1, actions[:, None])[:, 0]
        return values, chosen, entropy + self.barrier * mean_log_prob

    def _get_constructor_parameters(self) -> dict[str, Any]:
        """What `save` stores beside the weights."""
        return super()._get_constructor_parameters() | {"barrier": self.barrier}

    def _build(self, lr_schedule: Schedule) -> None:
        self._build_mlp_extractor()
        self.action_net = Columns(slice(None, -1))
        self.value_net = Columns(slice(-1, None))  # type: ignore[assignment]
        self.optimizer = self.optimizer_class(
            self.parameters(),
            lr=lr_schedule(1),  # type: ignore[call-arg]
            **self.optimizer_kwargs,
        )
