"""Plays the moves of a stable-baselines3 model."""

import copy
import inspect
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import BaseBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from osotrio.agents.networks.finite import NotFiniteError, require_finite
from osotrio.agents.networks.model import masked_softmax, sample_states
from osotrio.agents.players.agent import BuiltInAgent, Positions
from osotrio.agents.players.sb3.wrappers import Wrappers
from osotrio.envs import Game, InputError
from osotrio.envs.core import observer
from osotrio.util import Array, Lock

_LOCK = Lock()  # A policy keeps its last distribution, and several agents may share one.


class Sb3Agent(BuiltInAgent):
    """Plays what `predict` gives, or if that is illegal, the legal action that it rates highest."""

    deterministic = has_policy = True

    def __init__(self, game: Game, name: str, model: Any) -> None:
        super().__init__(game, name)
        self._model = model
        policy = self._policy
        if not (hasattr(policy, "q_net") or hasattr(policy, "get_distribution")):
            raise InputError(f"{name} does not score each action: wrap it in a function")
        if hasattr(policy, "lstm_actor"):
            raise InputError(f"{name} is recurrent, and an agent keeps no memory between positions")
        self.wrappers = Wrappers(game, name, model)
        self._takes_masks = "action_masks" in inspect.signature(policy.predict).parameters
        try:
            require_finite(
                "weights", (each.float().numpy(force=True) for each in policy.parameters())
            )
        except NotFiniteError as error:
            raise InputError(f"{name} cannot play, since its training diverged: {error}") from None

    @property
    def _policy(self) -> Any:
        return getattr(self._model, "policy", self._model)

    def __getstate__(self) -> dict[str, Any]:
        light = frozen_policy if self._model is self._policy else without_training_state
        return vars(self) | {"_model": light(self._model)}

    def contents(self) -> object:
        return self._policy, self._inputs(sample_states(self.game))

    def frozen(self) -> "Sb3Agent":
        """The agent as it is now, whatever its model learns later."""
        twin = object.__new__(Sb3Agent)
        now = {"_model": frozen_policy(self._policy), "wrappers": copy.deepcopy(self.wrappers)}
        vars(twin).update(vars(self) | now)
        return twin

    def choose_many(self, positions: Positions, samples: Array) -> Array:
        observations, masks = self._inputs(positions.arrays)
        given = {"action_masks": masks} if self._takes_masks else {}
        with _LOCK:
            actions, _ = self._model.predict(observations, deterministic=True, **given)
        actions = np.reshape(actions, len(masks)).astype(np.int64)
        if not (is_legal := masks[np.arange(len(masks)), actions]).all():
            rated = np.where(masks, _ratings(self._policy, observations), -np.inf)
            actions = np.where(is_legal, actions, rated.argmax(axis=1))
        return np.asarray(self.wrappers.actions[actions])

    def policies(self, arrays: Array) -> Array:
        observations, masks = self._inputs(arrays)
        policies = masked_softmax(_ratings(self._policy, observations), masks)
        return policies[:, self.wrappers.actions.argsort()]

    def _inputs(self, arrays: Array) -> tuple[Any, Array]:
        """Observations and masks, as the model gets them in its environment."""
        masks = observer.action_masks(self.game, arrays).view(np.bool_)
        with _LOCK:
            return self.wrappers.observations(arrays), masks[:, self.wrappers.actions]


def frozen_policy(policy: Any) -> Any:
    """A copy without the optimizer, the gradients and the last distribution's graph."""
    last = getattr(getattr(policy, "action_dist", None), "distribution", None)
    twin = copy.deepcopy(policy, {id(policy.optimizer): None, id(last): None})
    twin.zero_grad()
    return twin.requires_grad_(False)


def _ratings(policy: Any, observations: Any) -> Array:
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


def without_training_state(model: Any) -> Any:
    """A shallow copy that can predict. Its loggers and environments may hold files and threads."""
    light = copy.copy(model)
    light.policy = frozen_policy(model.policy)
    for name, value in vars(model).items():
        if isinstance(value, BaseBuffer | Logger | VecEnv):
            setattr(light, name, None)
    return light
