"""Plays the moves of a stable-baselines3 model."""

import copy
import inspect
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import BaseBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from osotrio.agents.networks.finite import NotFiniteError, require_finite
from osotrio.agents.networks.model import masked_softmax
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
        light = frozen_policy if self._model is self._policy else without_training_state
        return vars(self) | {"_model": light(self._model)}

    def contents(self) -> object:
        return self._policy, self._normalizer and self._normalizer.obs_rms

    def frozen(self) -> "Sb3Agent":
        """The agent as it is now, whatever its model learns later."""
        twin = object.__new__(Sb3Agent)
        now = {
            "_model": frozen_policy(self._policy),
            "_normalizer": copy.deepcopy(self._normalizer),
        }
        vars(twin).update(vars(self) | now)
        return twin

    def choose_rows(self, states: Array, samples: Array) -> Array:
        masks = observer.action_masks(self.game, states).view(np.bool_)
        observations = self._observations(states)
        given = {"action_masks": masks} if self._takes_masks else {}
        with _LOCK:
            actions, _ = self._model.predict(observations, deterministic=True, **given)
            actions = np.reshape(actions, len(states)).astype(np.int64)
            is_legal = masks[np.arange(len(states)), actions]
            if is_legal.all():
                return np.asarray(actions)
            rated = np.where(masks, ratings(self._policy, observations), -np.inf)
        return np.where(is_legal, actions, rated.argmax(axis=1))

    def policies(self, states: Array) -> Array:
        masks = observer.action_masks(self.game, states)
        return masked_policies(self._policy, self._observations(states), masks)

    def _observations(self, states: Array) -> Any:
        observations = self._inputs.of(states)
        return self._normalizer.normalize_obs(observations) if self._normalizer else observations


def frozen_policy(policy: Any) -> Any:
    """A copy without the optimizer, the gradients and the last distribution's graph."""
    last = getattr(getattr(policy, "action_dist", None), "distribution", None)
    twin = copy.deepcopy(policy, {id(policy.optimizer): None, id(last): None})
    twin.zero_grad()
    return twin.requires_grad_(False)


def ratings(policy: Any, observations: Any) -> Array:
    """Each action's logit, or its Q-value."""
    with _LOCK, torch.no_grad():
        policy.set_training_mode(False)
        tensors, _ = policy.obs_to_tensor(observations)
        if hasattr(policy, "q_net"):
            rated = policy.q_net(tensors)
        else:
            rated = policy.get_distribution(tensors).distribution.logits
    if rated.isnan().any():
        raise InputError(f"{type(policy).__name__} cannot play: its outputs are NaN")
    return np.asarray(rated.nan_to_num().cpu().numpy())


def masked_policies(policy: Any, observations: Any, masks: Array) -> Array:
    return masked_softmax(ratings(policy, observations), masks)


def without_training_state(model: Any) -> Any:
    """A shallow copy that can predict. Its loggers and environments may hold files and threads."""
    light = copy.copy(model)
    light.policy = frozen_policy(model.policy)
    for name, value in vars(model).items():
        # A VecNormalize pickles its statistics alone.
        if isinstance(value, BaseBuffer | Logger | VecEnv) and not isinstance(value, VecNormalize):
            setattr(light, name, None)
    return light
