"""MaskablePPO in self-play, one update at a time, with all its state open to checkpoints."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from osotrio.agents import make_agent
from osotrio.agents.gym.opponents import SnapshotPool
from osotrio.agents.networks.building import learning
from osotrio.agents.networks.isolation import CPU
from osotrio.agents.networks.model import Model
from osotrio.agents.networks.model_file import StoredModel
from osotrio.agents.networks.torch_model import weights_of
from osotrio.agents.networks.transfer import start_from
from osotrio.agents.players.noise import Tempered
from osotrio.agents.players.trained import PolicyAgent
from osotrio.envs import Game
from osotrio.envs.core.observer import Planes
from osotrio.train.ppo.policy import NetworkPolicy, NothingToLearnError, SeededBuffer
from osotrio.train.ppo.self_play import SelfPlayEnv
from osotrio.train.ppo.settings import PpoSettings
from osotrio.train.runs.checkpoint import as_arrays, as_tensors, optimizer_state, restore_optimizer
from osotrio.train.util.held_out import trainable_rows
from osotrio.train.util.settings import SELF

_PAST_OPPONENTS = 2  # Each one more costs a pass through a network at every move.
_METRICS = (
    "policy_gradient_loss",
    "value_loss",
    "approx_kl",
    "clip_fraction",
    "explained_variance",
)


class PpoLearner:
    """PPO in self-play. It draws on a generator of its own, where SB3 would on the global ones."""

    def __init__(
        self,
        game: Game,
        settings: PpoSettings,
        seed: int,
        device: torch.device,
        *,
        planes: Planes = "derived",
        init: StoredModel | None = None,
    ) -> None:
        self._settings = settings
        self._rng = np.random.default_rng(seed)
        architecture = settings.architecture(planes)
        self.updates = 0
        self._env = SelfPlayEnv(
            game,
            settings.num_games,
            self._rng,
            planes=planes,
            greedy_opening=settings.greedy_opening,
            point_bonus=settings.point_bonus,
            draw_value=settings.draw_value,
        )
        self._rollout_size: int = settings.num_games * settings.rollout_steps
        self.model = MaskablePPO(
            NetworkPolicy,
            self._env,
            learning_rate=settings.learning_rate,
            n_steps=settings.rollout_steps,
            batch_size=max(self._rollout_size // settings.minibatches, 2),
            n_epochs=settings.epochs,
            gamma=settings.discount,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            policy_kwargs=NetworkPolicy.arguments(
                game, architecture, settings.barrier, settings.optimizer, seed
            ),
            rollout_buffer_class=SeededBuffer,
            device=device,
        )
        self.model.set_logger(Logger(folder=None, output_formats=[]))
        assert isinstance(self.model.policy, NetworkPolicy)
        assert isinstance(self.model.rollout_buffer, SeededBuffer)
        self._policy = self.model.policy
        self.model.rollout_buffer.rng = self._rng
        self.model.rollout_buffer.minibatches = settings.minibatches
        self.model.rollout_buffer.trainable_rows = functools.partial(trainable_rows, game, planes)
        self.trained = self._policy.features_extractor.model
        self.network = self.trained.network
        if init is not None:
            start_from(init, self.trained)
        self._opponents = [
            None if spec == SELF else make_agent(spec, game, seed + number)
            for number, spec in enumerate(settings.opponents)
        ]
        self._pool = SnapshotPool[Model](settings.pool_size, self._rng)
        self._keep_snapshot()
        self._seat_opponents(self.trained.frozen())
        self._env.reset()
        self._env.skips_reset = True

    solver_share = None

    @property
    def steps(self) -> int:
        """The learner's moves so far."""
        return self.model.num_timesteps

    def update(self, remaining: float) -> dict[str, float]:
        """Play one rollout and learn from it. `remaining` is the share of the run still to come."""
        model, settings = self.model, self._settings
        model.lr_schedule = ConstantSchedule(settings.learning_rate * remaining)
        model.ent_coef = settings.entropy * remaining
        metrics = {"learning_rate": settings.learning_rate * remaining}
        with self._acting(), learning(self._policy), contextlib.suppress(NothingToLearnError):
            model.learn(self._rollout_size, reset_num_timesteps=False)
            metrics |= {
                name: float(model.logger.name_to_value[f"train/{name}"]) for name in _METRICS
            }
            metrics["entropy"] = self._policy.entropy
        self.updates += 1
        if self.updates % settings.snapshot_interval == 0:
            self._keep_snapshot()
        return metrics

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "updates": self.updates,
            "rng": self._rng.bit_generator.state,
            "network": weights_of(self.network),
            "optimizer": optimizer_state(self._policy.optimizer),
            "pool": [as_tensors(each.weights()) for each in self._pool.snapshots],
            "games": as_tensors(self._env.snapshot()),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.model.num_timesteps, self.updates = saved["steps"], saved["updates"]
        self._pool.snapshots.clear()
        for weights in saved["pool"]:
            self.network.load_state_dict(weights)
            self._keep_snapshot()
        self.network.load_state_dict(saved["network"])
        restore_optimizer(self._policy.optimizer, saved["optimizer"])
        self._env.restore(as_arrays(saved["games"]))
        self.model.set_env(self._env, force_reset=True)
        self._rng.bit_generator.state = saved["rng"]

    def _keep_snapshot(self) -> None:
        self._pool.add(self.trained.frozen())

    @contextlib.contextmanager
    def _acting(self) -> Iterator[None]:
        """A copy plays the rollout, from planes that SB3 would send to its `device`."""
        current, device = self.trained.frozen(), self.model.device
        self._seat_opponents(current)
        self._policy.actor, self.model.device = (current.forward(), self._rng), CPU
        self._env.is_lean = True
        try:
            yield
        finally:
            self._policy.actor, self.model.device = None, device
            self._env.is_lean = False

    def _seat_opponents(self, current: Model) -> None:
        """Give each opponent its weight, and split that of self-play."""
        weighted = list(zip(self._opponents, self._settings.weights, strict=True))
        league = [(agent, weight) for agent, weight in weighted if agent is not None]
        if own := sum(weight for agent, weight in weighted if agent is None):
            past = own * self._settings.past_share
            models = [current] + [self._pool.sample() for _ in range(_PAST_OPPONENTS)]
            agents = (Tempered(PolicyAgent(model, SELF), 1.0, self._rng) for model in models)
            shares = [own - past] + [past / _PAST_OPPONENTS] * _PAST_OPPONENTS
            league += zip(agents, shares, strict=True)
        self._env.set_opponents(*zip(*league, strict=True))
