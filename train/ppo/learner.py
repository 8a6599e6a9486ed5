"""MaskablePPO in self-play, one update at a time, with all its state open to checkpoints."""

import types
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from torch import nn

from osotrio.agents.neural.agent import masked_logits
from osotrio.agents.neural.architecture import Architecture
from osotrio.envs import Game
from osotrio.envs.core.header import Array
from osotrio.train.ppo.policy import NetworkPolicy
from osotrio.train.ppo.pool import SnapshotPool
from osotrio.train.ppo.self_play import Opponent, SelfPlayEnv
from osotrio.train.ppo.settings import PpoSettings

_PAST_OPPONENTS = 2  # Each one more costs a pass through a network at every move.
_METRICS = (
    "policy_gradient_loss",
    "value_loss",
    "approx_kl",
    "clip_fraction",
    "explained_variance",
)


class PpoLearner:
    """SB3 draws from the global generators of torch and NumPy, which the caller seeds and saves."""

    def __init__(self, game: Game, settings: PpoSettings, seed: int, device: torch.device) -> None:
        self._game = game
        self._settings = chosen = types.SimpleNamespace(**vars(settings))  # None is resolved away.
        self._rng = np.random.default_rng(seed)
        self.architecture = Architecture(chosen.network, chosen.width, chosen.layers)
        self.updates = 0
        self._env = SelfPlayEnv(
            game,
            chosen.num_games,
            self._rng,
            opening_moves=chosen.opening_moves,
            point_bonus=chosen.point_bonus,
            reward_scale=chosen.reward_scale,
        )
        self._rollout_size: int = chosen.num_games * chosen.rollout_steps
        self.model = MaskablePPO(
            NetworkPolicy,
            self._env,
            learning_rate=chosen.learning_rate,
            n_steps=chosen.rollout_steps,
            batch_size=self._rollout_size // chosen.minibatches,
            n_epochs=chosen.epochs,
            gamma=chosen.discount,
            gae_lambda=chosen.gae_lambda,
            clip_range=chosen.clip_range,
            policy_kwargs=NetworkPolicy.arguments(game, self.architecture, chosen.barrier),
            device=device,
        )
        self.model.set_logger(Logger(folder=None, output_formats=[]))
        assert isinstance(self.model.policy, NetworkPolicy)
        self._policy = self.model.policy
        self.network = self._policy.features_extractor.network
        self._pool = SnapshotPool(self.network, chosen.pool_size, self._rng)
        self._seat_opponents()
        self._go_on_from(self._env.reset())

    @property
    def steps(self) -> int:
        """The learner's moves so far."""
        return self.model.num_timesteps

    def update(self, remaining: float) -> dict[str, float]:
        """Play one rollout and learn from it. `remaining` is the share of the run still to come."""
        model, settings = self.model, self._settings
        model.lr_schedule = ConstantSchedule(settings.learning_rate * remaining)
        model.ent_coef = settings.entropy * remaining
        self._seat_opponents()
        model.learn(self._rollout_size, reset_num_timesteps=False)
        self.updates += 1
        if self.updates % settings.snapshot_interval == 0:
            self._pool.add(self.network)
        logged = model.logger.name_to_value
        metrics = {name: float(logged[f"train/{name}"]) for name in ("learning_rate", *_METRICS)}
        return metrics | {"entropy": self._policy.entropy}

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "updates": self.updates,
            "rng": self._rng.bit_generator.state,
            "network": self.network.state_dict(),
            "optimizer": list(self._policy.optimizer.state_dict()["state"].values()),
            "pool": [snapshot.state_dict() for snapshot in self._pool.snapshots],
            "games": {name: torch.tensor(array) for name, array in self._env.snapshot().items()},
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.model.num_timesteps, self.updates = saved["steps"], saved["updates"]
        self._pool.snapshots.clear()
        for weights in saved["pool"]:
            self.network.load_state_dict(weights)
            self._pool.add(self.network)
        self.network.load_state_dict(saved["network"])
        optimizer = self._policy.optimizer
        optimizer.load_state_dict(
            optimizer.state_dict() | {"state": dict(enumerate(saved["optimizer"]))}
        )
        games = {name: tensor.numpy() for name, tensor in saved["games"].items()}
        self._go_on_from(self._env.restore(games))
        self._rng.bit_generator.state = saved["rng"]

    def _go_on_from(self, observations: Array) -> None:
        # SB3 resets the environment unless it has these. The flags of a rollout's first step are
        # stored but never read, so a checkpoint need not keep them.
        self.model._last_obs = observations
        self.model._last_episode_starts = np.ones(len(observations), np.bool_)

    def _seat_opponents(self) -> None:
        past_share = self._settings.past_share
        networks = [self.network] + [self._pool.draw() for _ in range(_PAST_OPPONENTS)]
        shares = [1 - past_share] + [past_share / _PAST_OPPONENTS] * _PAST_OPPONENTS
        self._env.set_opponents([self._sampling_from(network) for network in networks], shares)

    def _sampling_from(self, network: nn.Module) -> Opponent:
        def choose(states: Array, masks: Array) -> Array:
            logits = masked_logits(network, self._game, states, masks)
            totals = logits.softmax(dim=1).cpu().numpy().cumsum(axis=1, dtype=np.float64)
            thresholds = self._rng.random((len(totals), 1)) * totals[:, -1:]
            return np.asarray((totals > thresholds).argmax(axis=1))

        return choose
