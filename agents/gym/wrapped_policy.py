"""A policy that plays any seat through a copy of the wrappers that it is trained under.

The copy stands around environments that only display positions. Its `reset` gives a position as
the policy would see it, and its `step` shows what the policy's action means.
"""

import warnings
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.vec_env import VecEnv

from osotrio.agents.gym.batch import SingleAgentBatch
from osotrio.agents.gym.sb3 import Sb3VecEnv
from osotrio.agents.gym.single import SingleAgentEnv
from osotrio.agents.players.agent import ArrayAdapter
from osotrio.agents.players.noise import sample_actions
from osotrio.agents.players.sb3.agent import frozen_policy, masked_policies
from osotrio.agents.players.sb3.layers import copy_wrappers, layers_of, unknown_wrappers
from osotrio.envs import Game, InputError
from osotrio.envs.core.header import MOVER
from osotrio.envs.util import Array, describe

_TRIAL_STEPS = 4
_LOOKS = 24  # If so many show the same, the wrappers use no chance.


class _Display(SingleAgentBatch):
    """Shows positions to their movers, and notes the first actions that it is given."""

    actions: list[int]

    def show(self, states: Array) -> None:
        self.states[:], self.seats[:] = states, states[:, MOVER]
        self.forget_histories()
        self.actions, self._has_begun = [], True

    def reset_rows(self, rows: Array, given: Any = (), opening: Any = None) -> None:
        """The positions stay."""

    def step(self, rows: Array, actions: Array) -> Array:
        self.actions = self.actions or actions.tolist()
        return np.zeros(len(rows))


class _DisplayVecEnv(Sb3VecEnv):
    batch_class = _Display


class _DisplayEnv(SingleAgentEnv):
    batch_class = _Display


class WrappedPolicy(ArrayAdapter):
    """Samples from a frozen copy of a policy, under a frozen copy of its wrappers."""

    def __init__(self, game: Game, name: str, policy: Any, env: VecEnv) -> None:
        super().__init__(game, name)
        self._policy = frozen_policy(policy)
        self._displays: list[_Display] = []
        # A wrapper of a whole vector may keep something for each row, so then all rows stay.
        unknown = unknown_wrappers(layers_of(env))
        self._rows = None if any(isinstance(each, VecEnv) for each in unknown) else 1
        self._env = copy_wrappers(env, self._new_display, normalizes=True, rows=self._rows)

    def answer_rows(self, states: Array, samples: Array | None) -> Array:
        assert samples is not None
        size = self._env.num_envs
        actions: list[int] = []
        for first in range(0, len(states), size):
            rows = np.resize(np.arange(first, min(first + size, len(states))), size)
            observations = self._observe(states[rows])
            policies = masked_policies(self._policy, observations, get_action_masks(self._env))
            self._env.step(sample_actions(policies, samples[rows]))
            actions += [action for display in self._displays for action in display.actions]
        return np.array(actions[: len(states)])

    def check(self, env: VecEnv) -> None:
        """Play a few steps on another copy, and refuse wrappers that no opponent could use."""
        names = ", ".join(type(each).__name__ for each in unknown_wrappers(layers_of(env)))
        try:
            with warnings.catch_warnings(action="ignore"):
                fault = self._fault(env)
        except Exception as error:
            raise InputError(f"a copy of {names} raised {describe(error)}") from error
        if fault:
            raise InputError(f"self-play cannot seat its opponents under {names}: {fault}")

    def _fault(self, env: VecEnv) -> str:
        trial = copy_wrappers(env, lambda ours: ours.against_random(), True, self._rows)
        trial.seed(0)
        trial.reset()
        rng = np.random.default_rng(0)
        for _ in range(_TRIAL_STEPS):
            actions = sample_actions(get_action_masks(trial), rng.random(trial.num_envs))
            observations, _, _, infos = trial.step(actions)
            if any(info.get("forfeit") for info in infos):
                return "the actions change, and action_masks() does not change with them"
            states = np.stack([state.array for state in trial.get_attr("game_state")])
            first = self._observe(states)
            if not _are_close(first, observations) and all(
                _are_close(first, self._observe(states)) for _ in range(_LOOKS)
            ):
                return (
                    "an observation depends on earlier steps, and an opponent gets only the "
                    "position. That holds all there is to know, so stacked frames add nothing"
                )
        return ""

    def _observe(self, states: Array) -> Any:
        for display, shown in zip(
            self._displays, np.split(states, len(self._displays)), strict=True
        ):
            display.show(shown)
        return self._env.reset()

    def _new_display(self, ours: Any) -> Any:
        is_vector = isinstance(ours, VecEnv)
        env = ours.against_random(_DisplayVecEnv if is_vector else _DisplayEnv)
        self._displays.append(env.batch if is_vector else env._batch)
        return env


def _are_close(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        return all(_are_close(first[key], second[key]) for key in first)
    return np.shape(first) == np.shape(second) and np.allclose(first, second, atol=1e-5)
