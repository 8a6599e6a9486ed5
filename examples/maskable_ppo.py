"""Stock MaskablePPO on the Gymnasium id: python examples/maskable_ppo.py [STEPS]"""

import sys

from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

from osotrio.agents import evaluate


def train(steps: int) -> MaskablePPO:
    # The prefix imports osotrio.envs, which registers the id, also in a SubprocVecEnv's workers.
    settings = {"opponent": "random", "derived_planes": True}
    env = make_vec_env("osotrio.envs:osotrio/Otrio-v0", n_envs=16, seed=0, env_kwargs=settings)
    model = MaskablePPO(
        "MultiInputPolicy", env, n_steps=64, n_epochs=4, learning_rate=1e-3, gae_lambda=0.8, seed=0
    )
    model.learn(steps // 2)
    env.env_method("set_opponent", ["random", "greedy"])
    return model.learn(steps // 2, reset_num_timesteps=False)


if __name__ == "__main__":
    trained = train(int(sys.argv[1]) if sys.argv[1:] else 100_000)
    print(evaluate(trained, "random", "otrio"))
