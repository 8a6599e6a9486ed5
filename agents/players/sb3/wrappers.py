"""Finds out whether a model's wrappers change what it observes or what its actions mean.

An agent gets positions, not the model's environment, so it would then play other moves than the
model does. `VecNormalize` is the one such wrapper that an agent can apply.

This is the one place that reads a model's private attributes, such as `_last_obs`.
"""

import contextlib
import warnings
from typing import Any

import gymnasium
import numpy as np
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from osotrio.agents.players.sb3.inputs import Inputs
from osotrio.agents.players.sb3.layers import copy_wrappers, is_ours, layers_of, unknown_wrappers
from osotrio.envs import InputError
from osotrio.envs.core import observer

_TRIAL_STEPS = 8
_WAY_OUT = "give a function (observation, mask) -> action that does the same"


def checked_normalizer(model: Any, inputs: Inputs, name: str) -> VecNormalize | None:
    """The `VecNormalize` that the model's observations pass through. Other changes are refused."""
    layers = layers_of(getattr(model, "env", None))
    normalizers = [layer for layer in layers if isinstance(layer, VecNormalize)]
    if not layers and getattr(model, "_vec_normalize_env", None):  # In a worker.
        normalizers = [model.get_vec_normalize_env()]
    scaling = [each for each in normalizers if each.norm_obs]
    if len(scaling) > 1 or any(
        each.observation_space != model.observation_space for each in scaling
    ):
        raise InputError(f"{name} was trained under a wrapper around VecNormalize: {_WAY_OUT}")
    last, unscaled = (getattr(model, key, None) for key in ("_last_obs", "_last_original_obs"))
    seen = unscaled if scaling else last
    if not normalizers and unscaled is not None and _lost_statistics(model, inputs, last, unscaled):
        raise InputError(
            f"{name} was trained under VecNormalize, whose statistics are not in its file: load it "
            "with env=VecNormalize.load(path, venv), or without env if only rewards were normalized"
        )
    is_changed = seen is not None and not inputs.are_possible(seen)
    if scaling and seen is not None:
        seen = scaling[0].get_original_obs()
    unknown = unknown_wrappers(layers)
    if is_changed or (layers and not _passes_through(layers, unknown, inputs, seen)):
        suspects = ", ".join(type(each).__name__ for each in unknown) or "a wrapper"
        raise InputError(
            f"{name} was trained under {suspects}, which changes its observations, masks or "
            f"actions: {_WAY_OUT}"
        )
    return next(iter(scaling), None)


def _lost_statistics(model: Any, inputs: Inputs, last: Any, unscaled: Any) -> bool:
    """Whether it was trained under a `VecNormalize` that it no longer has."""
    if last is None:  # It was loaded with another environment.
        return isinstance(model, OnPolicyAlgorithm)
    return inputs.are_possible(unscaled) and not inputs.are_possible(last)


def _passes_through(layers: list[Any], unknown: list[Any], inputs: Inputs, seen: Any) -> bool:
    """Whether the wrappers change nothing: by a trial on a copy, or by the last observation."""
    if is_ours(layers[-1]):
        if not unknown:
            return True
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            copied = copy_wrappers(layers[0], lambda env: env.against_random(), normalizes=False)
            return _plays_unchanged(copied, inputs)
    if any(isinstance(layer, gymnasium.ActionWrapper) for layer in unknown):
        return False
    try:
        if any(layers[0].env_is_wrapped(gymnasium.ActionWrapper)):
            return False
        is_suspect = unknown or any(layers[0].env_is_wrapped(gymnasium.ObservationWrapper))
        if not is_suspect or seen is None or not layers[0].has_attr("game_state"):
            return True
        states = layers[0].get_attr("game_state")
    except (OSError, EOFError, AttributeError):  # Its processes are closed, or were left behind.
        return True
    return inputs.show(seen, np.stack([state.array for state in states]))


def _plays_unchanged(env: Any, inputs: Inputs) -> bool:
    env.seed(0)
    observations, rng = env.reset(), np.random.default_rng(0)
    for _ in range(_TRIAL_STEPS):
        before = env.get_attr("game_state")
        states = np.stack([state.array for state in before])
        masks = observer.action_masks(inputs.game, states)
        if not inputs.show(observations, states):
            return False
        if is_masking_supported(env) and not np.array_equal(get_action_masks(env), masks):
            return False
        actions = (masks * (1 + rng.random(masks.shape))).argmax(axis=1)
        observations, _, done, infos = env.step(actions)
        for row, after in enumerate(env.get_attr("game_state")):
            if infos[row].get("forfeit"):
                return False
            if not done[row] and after.moves[len(before[row].moves)] != actions[row]:
                return False
    return True
