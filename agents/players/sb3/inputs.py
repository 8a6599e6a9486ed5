"""What a stable-baselines3 model observes of a game, below any wrapper that changes it.

A model's file shows its wrappers only in its last observation, which is a private attribute.
"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from osotrio.agents.networks.model import sample_states
from osotrio.envs import Game, InputError
from osotrio.envs.core import observer
from osotrio.util import Array, quote

_VIEWS: tuple[observer.Planes, ...] = ("plain", "both", "derived")


class Inputs:
    """The plain planes, the derived ones or both: as they are or flat, alone or beside the mask."""

    def __init__(self, game: Game, name: str, space: Any, action_space: Any) -> None:
        self.game, self._name = game, name
        is_ours = isinstance(space, spaces.Dict) and set(space) - {"action_mask"} == {"observation"}
        self._keys = list(space) if is_ours else []
        self._shape = (space["observation"] if is_ours else space).shape or ()
        boxes = {view: observer.planes_box(game, view) for view in _VIEWS}
        views = [view for view, box in boxes.items() if _is_reshaped(box.shape, self._shape)]
        self._has_mask_first = not views and not is_ours  # As Gymnasium flattens our whole dict.
        if self._has_mask_first:
            sizes = {view: game.num_actions + math.prod(box.shape) for view, box in boxes.items()}
            views = [view for view, size in sizes.items() if self._shape == (size,)]
        if not views or action_space != spaces.Discrete(game.num_actions):
            raise InputError(
                f"{name} was not made for {game.spec}: it has {action_space} actions and "
                f"observes {quote(self._shape or space)}, not {game.num_actions} and "
                f"{game.observation_shape}. If it was trained under a wrapper, load it with "
                "that environment"
            )
        self._view, self._box = views[0], boxes[views[0]]

    def of(self, states: Array) -> Any:
        """The movers' observations, as one batch."""
        planes, masks = self._planes(states), observer.action_masks(self.game, states)
        if self._has_mask_first:
            return np.concatenate([masks, planes.reshape(len(states), -1)], axis=1)
        parts = {"observation": planes.reshape(-1, *self._shape), "action_mask": masks}
        return {key: parts[key] for key in self._keys} or parts["observation"]

    def require_no_lost_normalizer(self, model: Any, can_compare: bool) -> None:
        last, unscaled = (getattr(model, key, None) for key in ("_last_obs", "_last_original_obs"))
        if unscaled is None:
            return
        if last is None:  # It was loaded with another environment.
            is_lost = isinstance(model, OnPolicyAlgorithm)
        else:
            is_lost = can_compare and self._are_possible(unscaled) and not self._are_possible(last)
        if is_lost:
            raise InputError(
                f"{self._name} was trained under VecNormalize, whose statistics are not in its "
                "file: load it with env=VecNormalize.load(path, venv), or without env if only "
                "rewards were normalized"
            )

    def require_unchanged(self, model: Any) -> None:
        last = getattr(model, "_last_obs", None)
        if last is not None and not self._are_possible(last):
            raise InputError(
                f"{self._name} was trained under a wrapper that changes its observations: load it "
                "with that environment, or give a function (observation, mask) -> action"
            )

    def _are_possible(self, observations: Any) -> bool:
        """False if the planes were scaled or reordered in a way that no position explains."""
        planes = observations["observation"] if self._keys else observations
        planes = planes[:, self.game.num_actions :] if self._has_mask_first else planes
        planes = np.reshape(planes, (-1, *self._box.shape))
        is_in_box = (planes % 1 == 0) & (self._box.low <= planes) & (planes <= self._box.high)
        samples = self._planes(sample_states(self.game))
        are_filled = _is_uniform(samples) & samples.any(axis=(0, 1, 2))
        return bool(is_in_box.all() and _is_uniform(planes)[are_filled].all())

    def _planes(self, states: Array) -> Array:
        return observer.mover_planes(self.game, states, self._view)


def _is_reshaped(ours: tuple[int, ...], theirs: tuple[int, ...]) -> bool:
    """Merging axes keeps the order of the numbers. Moving the planes to the front does not."""
    ends = [set(np.cumprod([1, *shape]).tolist()) for shape in (ours, theirs)]
    return math.prod(ours) == math.prod(theirs) and ends[1] <= ends[0]


def _is_uniform(planes: Array) -> Array:
    """For each plane, whether every position has one value all over it."""
    return np.asarray((planes == planes[:, :1, :1]).all(axis=(0, 1, 2)))
