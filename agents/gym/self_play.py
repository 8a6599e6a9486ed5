"""`SelfPlayCallback`: self-play for a stock stable-baselines3 model."""

from typing import Annotated

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from osotrio.agents.gym.opponents import SnapshotPool, Takeover
from osotrio.agents.gym.wrapped_policy import WrappedPolicy
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.noise import Tempered
from osotrio.agents.players.sb3.agent import Sb3Agent
from osotrio.agents.players.sb3.layers import is_ours, layers_of, unknown_wrappers
from osotrio.envs import InputError
from osotrio.envs.util import Range, checked

_NAME = "self"


class SelfPlayCallback(BaseCallback):
    """Seats copies of the model as its opponents: for each rollout the present one and a past one.

    They sample their moves as the learner does, and see positions through the same wrappers.
    `pool_size` past ones are kept.
    """

    def __init__(self, pool_size: int = 16) -> None:
        super().__init__()
        self._pool_size = checked("pool_size", pool_size, Annotated[int, Range(2, 256)])
        self._pool: SnapshotPool[Agent] | None = None
        self._live: Sb3Agent | None = None

    def _on_training_start(self) -> None:
        model, env = self.model, self.training_env
        if not isinstance(model, OnPolicyAlgorithm) or hasattr(model.policy, "lstm_actor"):
            raise InputError(
                f"SelfPlayCallback takes MaskablePPO, PPO or A2C, not {type(model).__name__}"
            )
        if not env.has_attr("set_opponent") or not isinstance(env.action_space, spaces.Discrete):
            raise InputError(
                "SelfPlayCallback needs an Sb3VecEnv or osotrio's Gymnasium environments, "
                "with discrete actions"
            )
        (self._game,) = env.get_attr("game", [0])
        if self._pool is None:
            self._rng = np.random.default_rng(model.seed)
            self._pool = SnapshotPool(self._pool_size, self._rng)
        layers = layers_of(env)
        if is_ours(layers[-1]) and unknown_wrappers(layers):
            self._live = None
            WrappedPolicy(self._game, _NAME, model.policy, env).check(env)
        else:
            self._live = self._as_agent()
        env.env_method("set_opponent", Takeover(self._snapshot()))

    def _on_rollout_start(self) -> None:
        assert self._pool is not None
        self._pool.add(present := self._snapshot())
        self.training_env.env_method("set_opponent", [present, self._pool.sample()])

    def _on_step(self) -> bool:
        return True

    def _as_agent(self) -> Sb3Agent:
        try:
            return Sb3Agent(self._game, "the model", self.model)
        except InputError as error:
            cause = str(error).rpartition(": ")[0] or error
            raise InputError(
                f"self-play cannot seat its opponents, since {cause}. Wrappers in other processes "
                "cannot be copied: use a DummyVecEnv or an Sb3VecEnv"
            ) from None

    def _snapshot(self) -> Agent:
        if self._live is None:
            return WrappedPolicy(self._game, _NAME, self.model.policy, self.training_env)
        return Tempered(self._live.frozen(), 1.0, self._rng)
