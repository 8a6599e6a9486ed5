"""RLlib's PPO in self-play on the AEC environment: python examples/rllib_ppo.py [STEPS]

RLlib pins gymnasium, so give it an environment of its own: pip install . "ray[rllib]"
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pettingzoo
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env
from torch import nn

from osotrio.agents import evaluate, make_agent
from osotrio.agents.parallel.connection import connected

BATCH = 500
NEVER = -1e8


class MaskedPolicy(TorchRLModule, ValueFunctionAPI):  # type: ignore[misc]
    """RLlib masks nothing itself, so the module gives illegal actions probability 0."""

    def setup(self) -> None:
        planes = self.observation_space["observation"]
        self.per_cell = nn.Linear(planes.shape[-1], 3)  # A logit for each ring size.
        self.value = nn.Linear(int(np.prod(planes.shape)), 1)
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def logits(self, planes: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.per_cell(planes.float()).movedim(-1, -3).flatten(-3)
        return logits.masked_fill(mask == 0, NEVER)

    def _forward(self, batch: dict[str, Any], **options: Any) -> dict[str, Any]:
        seen = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: self.logits(seen["observation"], seen["action_mask"])}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Any:
        return self.value(batch[Columns.OBS]["observation"].float().flatten(1)).squeeze(1) / 10


def make_env(config: dict[str, Any]) -> Any:
    import osotrio.envs  # noqa: F401  (it registers the id, also in RLlib's workers)

    return PettingZooEnv(pettingzoo.make("aec", "osotrio/Otrio-v0", derived_planes=True))


# In your own code, call ray.init instead. This Ray keeps to 127.0.0.1, and reports to nobody.
@connected("local", cpus=1)
def train(steps: int) -> Callable[[np.ndarray, np.ndarray], int]:
    register_env("otrio", make_env)
    algorithm = (
        PPOConfig()
        # RLlib's own check plays actions without the mask.
        .environment("otrio", disable_env_checking=True)
        .env_runners(num_env_runners=0, batch_mode="complete_episodes")
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedPolicy))
        .training(train_batch_size_per_learner=BATCH, num_epochs=4, lr=0.01, gamma=0.8)
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(steps // BATCH):
        algorithm.train()
    policy = algorithm.get_module("shared")
    algorithm.stop()

    def rllib_ppo(observation: np.ndarray, mask: np.ndarray) -> int:
        return int(policy.logits(torch.from_numpy(observation), torch.from_numpy(mask)).argmax())

    return rllib_ppo


if __name__ == "__main__":
    trained = train(int(sys.argv[1]) if sys.argv[1:] else 20_000)
    print(evaluate(make_agent(trained, "otrio", derived_planes=True), "random"))
