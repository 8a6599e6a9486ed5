"""Tianshou's DQN in self-play on the AEC environment: python examples/tianshou_dqn.py [STEPS]"""

import logging
import sys
from collections.abc import Callable

import numpy as np
import pettingzoo
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, CollectStats, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from osotrio.agents import evaluate, make_agent

ENVS = 16
LONGEST_GAME = 27

logging.getLogger("tianshou").setLevel(logging.ERROR)  # It warns of one reward a seat at each step.


def make_env() -> PettingZooEnv:
    return PettingZooEnv(pettingzoo.make("aec", "osotrio/Otrio-v0", derived_planes=True))


def train(steps: int) -> Callable[[np.ndarray, np.ndarray], int]:
    np.random.seed(0)  # noqa: NPY002  (Tianshou explores with the global generator)
    torch.manual_seed(0)
    env = make_env()
    shape = env.observation_space["observation"].shape
    network = Net(state_shape=shape, action_shape=env.action_space.n, hidden_sizes=[128])
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.3)
    # Tianshou's next observation is the next mover's, whose value is not ours. Returns that reach
    # to the end of the game never use it.
    dqn = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=0.003),
        gamma=0.8,
        n_step_return_horizon=LONGEST_GAME,
    )
    both_seats = MultiAgentOffPolicyAlgorithm(algorithms=[dqn, dqn], env=env)
    envs, buffer = DummyVectorEnv([make_env] * ENVS), VectorReplayBuffer(20_000, ENVS)
    both_seats.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector[CollectStats](
                both_seats, envs, buffer, exploration_noise=True
            ),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=None,
            collection_step_num_episodes=4 * ENVS,
            batch_size=256,
            update_step_num_gradient_steps_per_sample=0.01,
            verbose=False,
            show_progress=False,
        )
    )

    def tianshou_dqn(observation: np.ndarray, mask: np.ndarray) -> int:
        values = network(observation[None])[0].detach().numpy()[0]
        return int(np.where(mask, values, -np.inf).argmax())

    return tianshou_dqn


if __name__ == "__main__":
    trained = train(int(sys.argv[1]) if sys.argv[1:] else 50_000)
    print(evaluate(make_agent(trained, "otrio", derived_planes=True), "random"))
