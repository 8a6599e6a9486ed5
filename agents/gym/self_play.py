"""`SelfPlayCallback`: self-play for a stock stable-baselines3 model."""

from typing import Annotated

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from osotrio.agents.gym.opponents import SnapshotPool, Takeover
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.noise import Tempered
from osotrio.agents.players.sb3.agent import Sb3Agent
from osotrio.envs import InputError
from osotrio.util import Range, checked


class SelfPlayCallback(BaseCallback):
    """Seats copies of the model as its opponents: for each rollout the present one and a past one.

    They sample their moves as the learner does, and see positions through the same wrappers.
    `pool_size` past ones are kept.
    """

    def __init__(self, pool_size: int = 16) -> None:
        super().__init__()
        self._pool_size = checked("pool_size", pool_size, Annotated[int, Range(2, 256)])
        self._pool: SnapshotPool[Agent] | None = None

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
        env.env_method("set_opponent", Takeover(self._snapshot()))

    def _on_rollout_start(self) -> None:
        assert self._pool is not None
        self._pool.add(present := self._snapshot())
        self.training_env.env_method("set_opponent", [present, self._pool.sample()])

    def _on_step(self) -> bool:
        return True

    def _snapshot(self) -> Agent:
        agent = Sb3Agent(self._game, "the model", self.model)
        if not agent.wrappers.has_own_masks:
            raise InputError("a wrapper renumbers the actions, and action_masks() does not change")
        return Tempered(agent.frozen(), 1.0, self._rng)
