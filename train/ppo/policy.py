"""One of our networks as a stable-baselines3 policy."""

import math
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from osotrio.agents.neural.architecture import Architecture
from osotrio.agents.neural.model import NotFiniteError
from osotrio.agents.neural.networks import build_network
from osotrio.envs import Game

_NEVER = -1e8  # The logit of an illegal move. Infinity would make the entropy NaN.
_LARGEST_OUTPUT = 1e7  # Beyond this, an illegal move could outbid a legal one.


class NetworkOutputs(BaseFeaturesExtractor):
    """The "features" are the finished logits and value, side by side."""

    def __init__(self, space: spaces.Box, game: Game, architecture: Architecture) -> None:
        super().__init__(space, features_dim=game.num_actions + 1)
        self.network = build_network(game, architecture)

    def forward(self, planes: Tensor) -> Tensor:
        outputs = torch.cat(self.network(planes), dim=1)
        if not outputs.abs().max() < _LARGEST_OUTPUT:
            raise NotFiniteError("the network's outputs are NaN or too large to use")
        return outputs


class Columns(nn.Module):
    def __init__(self, columns: slice) -> None:
        super().__init__()
        self.columns = columns

    def forward(self, features: Tensor) -> Tensor:
        return features[:, self.columns]


class NetworkPolicy(MaskableActorCriticPolicy):
    """SB3's own heads only pick the logits and the value out of `NetworkOutputs`."""

    features_extractor: NetworkOutputs

    def __init__(self, *arguments: Any, barrier: float = 0.0, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.barrier = barrier
        self.entropy = math.nan
        """Of the last minibatch, without the barrier."""

    @staticmethod
    def arguments(game: Game, architecture: Architecture, barrier: float) -> dict[str, Any]:
        return {
            "barrier": barrier,
            "features_extractor_class": NetworkOutputs,
            "features_extractor_kwargs": {"game": game, "architecture": architecture},
            "net_arch": [],
            "optimizer_kwargs": {"eps": 1e-5, "fused": True},
        }

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """What SB3 takes for the entropy includes a log barrier: the legal moves' mean log chance.

        Entropy's pull fades as a move's chance nears zero, so a move that was bad against early
        opponents is never tried again. The barrier's pull does not fade.
        """
        logits, values = self.features_extractor.network(obs.float())
        legal = torch.ones_like(logits) if action_masks is None else action_masks
        log_chances = logits.masked_fill(legal == 0, _NEVER).log_softmax(dim=1)
        entropy = -(log_chances.exp() * log_chances).sum(dim=1)
        mean_log_chance = (log_chances * legal).sum(dim=1) / legal.sum(dim=1)
        self.entropy = entropy.mean().item()
        chosen = log_chances.gather(1, actions[:, None])[:, 0]
        return values, chosen, entropy + self.barrier * mean_log_chance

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
