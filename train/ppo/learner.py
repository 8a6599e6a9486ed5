"""MaskablePPO in self-play, one update at a time, with all its state open to checkpoints."""

import types
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from osotrio.agents.neural.agent import PolicyAgent
from osotrio.agents.neural.architecture import Architecture
from osotrio.agents.neural.model import Model
from osotrio.envs import Game
from osotrio.envs.core.header import Array
from osotrio.train.ppo.policy import NetworkPolicy
from osotrio.train.ppo.pool import SnapshotPool
from osotrio.train.ppo.self_play import SelfPlayEnv
from osotrio.train.ppo.settings import PpoSettings
from osotrio.train.runs.checkpoint import as_arrays, as_tensors, optimizer_state, restore_optimizer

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
        self._settings = chosen = types.SimpleNamespace(**vars(settings))  # None is resolved away.
        self._rng = np.random.default_rng(seed)
        architecture = Architecture(chosen.network, chosen.width, chosen.layers)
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
            policy_kwargs=NetworkPolicy.arguments(game, architecture, chosen.barrier),
            device=device,
        )
        self.model.set_logger(Logger(folder=None, output_formats=[]))
        assert isinstance(self.model.policy, NetworkPolicy)
        self._policy = self.model.policy
        self.network = self._policy.features_extractor.network
        self.trained = Model(game, architecture, self.network)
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
            "optimizer": optimizer_state(self._policy.optimizer),
            "pool": [snapshot.state_dict() for snapshot in self._pool.snapshots],
            "games": as_tensors(self._env.snapshot()),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.model.num_timesteps, self.updates = saved["steps"], saved["updates"]
        self._pool.snapshots.clear()
        for weights in saved["pool"]:
            self.network.load_state_dict(weights)
            self._pool.add(self.network)
        self.network.load_state_dict(saved["network"])
        restore_optimizer(self._policy.optimizer, saved["optimizer"])
        self._go_on_from(self._env.restore(as_arrays(saved["games"])))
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
        self._env.set_opponents(
            [_Sampling(self.trained._replace(network=network), "self") for network in networks],
            shares,
        )


class _Sampling(PolicyAgent):
    """Draws its moves from the policy, as the learner does."""

    deterministic = False

    def choose_rows(self, states: Array, draws: Array) -> Array:
        totals = self.model.judge(states)[0].cumsum(axis=1, dtype=np.float64)
        return np.asarray((totals > draws[:, None] * totals[:, -1:]).argmax(axis=1))
