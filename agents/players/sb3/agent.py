"""Plays the moves of a stable-baselines3 model."""

import copy
import inspect
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import BaseBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from osotrio.agents.networks.model import NotFiniteError, require_finite
from osotrio.agents.players.agent import ArrayAgent
from osotrio.agents.players.sb3.inputs import Inputs
from osotrio.agents.players.sb3.wrappers import checked_normalizer
from osotrio.envs import Game, InputError
from osotrio.envs.core import observer
from osotrio.envs.util import Array, Lock

_LOCK = Lock()  # A policy keeps its last distribution, and several agents may share one.


class Sb3Agent(ArrayAgent):
    """Plays what `predict` gives, or if that is illegal, the legal action that it rates highest."""

    deterministic = True

    def __init__(self, game: Game, name: str, model: Any) -> None:
        super().__init__(game, name)
        self._model = model
        policy = self._policy
        if not (hasattr(policy, "q_net") or hasattr(policy, "get_distribution")):
            raise InputError(f"{name} does not score each action: wrap it in a function")
        if hasattr(policy, "lstm_actor"):
            raise InputError(f"{name} is recurrent, and an agent keeps no memory between positions")
        self._inputs = Inputs(game, name, model)
        self._normalizer = checked_normalizer(model, self._inputs, name)
        self._takes_masks = "action_masks" in inspect.signature(policy.predict).parameters
        try:
            require_finite("weights", policy.parameters())
        except NotFiniteError as error:
            raise InputError(f"{name} cannot play, since its training diverged: {error}") from None

    @property
    def _policy(self) -> Any:
        return getattr(self._model, "policy", self._model)

    def __getstate__(self) -> dict[str, Any]:
        is_policy = self._model is self._policy
        return vars(self) | ({} if is_policy else {"_model": without_training_state(self._model)})

    def choose_rows(self, states: Array, samples: Array) -> Array:
        masks = observer.action_masks(self.game, states).view(np.bool_)
        observations = self._inputs.of(states)
        if self._normalizer:
            observations = self._normalizer.normalize_obs(observations)
        given = {"action_masks": masks} if self._takes_masks else {}
        with _LOCK:
            actions, _ = self._model.predict(observations, deterministic=True, **given)
            actions = np.reshape(actions, len(states)).astype(np.int64)
            is_legal = masks[np.arange(len(states)), actions]
            if is_legal.all():
                return np.asarray(actions)
            best_legal = np.where(masks, self._ratings(observations), -np.inf).argmax(axis=1)
        return np.where(is_legal, actions, best_legal)

    def _ratings(self, observations: Any) -> Array:
        policy = self._policy
        with torch.no_grad():
            tensors, _ = policy.obs_to_tensor(observations)
            if hasattr(policy, "q_net"):
                ratings = policy.q_net(tensors)
            else:
                ratings = policy.get_distribution(tensors).distribution.logits
        if ratings.isnan().any():
            raise InputError(f"{self.name} cannot play: its outputs are NaN")
        return np.asarray(ratings.nan_to_num().cpu().numpy())


def without_training_state(model: Any) -> Any:
    """A shallow copy that can predict. Its loggers and environments may hold files and threads."""
    light = copy.copy(model)
    for name, value in vars(model).items():
        # A VecNormalize pickles its statistics alone.
        if isinstance(value, BaseBuffer | Logger | VecEnv) and not isinstance(value, VecNormalize):
            setattr(light, name, None)
    return light
