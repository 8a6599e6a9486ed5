import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from osotrio.agents import Sb3VecEnv, evaluate, make_agent
from osotrio.envs import InputError, make_game
from support import random_game

SMALL = {"rows": 3, "cols": 4}


@pytest.mark.parametrize("env_id", ["osotrio/Otrio-v0", "osotrio/Oso-v0"])
@pytest.mark.filterwarnings("ignore:an illegal action forfeited")
@pytest.mark.filterwarnings("ignore:.*image")  # SB3 takes any three axes for a photograph.
def test_sb3s_checker_passes(env_id):
    check_env(gymnasium.make(env_id))


def test_our_vec_env_plays_the_games_of_subproc_vec_env():
    theirs = make_vec_env(
        "osotrio.envs:osotrio/Oso-v0", 2, seed=5, env_kwargs=SMALL, vec_env_cls=SubprocVecEnv
    )
    ours, ends = Sb3VecEnv("oso", 2, render_mode="rgb_array", **SMALL), 0
    ours.seed(5)
    try:
        for env in (ours, theirs):
            env.env_method("set_opponent", "greedy")
        np.testing.assert_equal(dict(ours.reset()), dict(theirs.reset()))
        for _ in range(20):
            masks = get_action_masks(theirs)
            np.testing.assert_equal(get_action_masks(ours), masks)
            (*step, infos), (*expected, their_infos) = (
                env.step(masks.argmax(1)) for env in (ours, theirs)
            )
            np.testing.assert_equal(step, expected)
            for row in np.flatnonzero(step[2]):
                ends += 1
                for key in ("terminal_observation", "winner", "score", "TimeLimit.truncated"):
                    np.testing.assert_equal(infos[row][key], their_infos[row][key])
                assert infos[row]["episode"]["r"] == their_infos[row]["episode"]["r"]
        np.testing.assert_equal(ours.render(), theirs.render())
    finally:
        theirs.close()
    assert ends > 3


@pytest.mark.parametrize("derived_planes", [False, True])
def test_a_stock_model_plays_what_it_predicts(derived_planes):
    env = Sb3VecEnv("otrio", 4, derived_planes=derived_planes)
    model = MaskablePPO("MultiInputPolicy", env, n_steps=16, seed=0, device="cpu").learn(64)
    agent = make_agent(model, "otrio")
    for state, _ in random_game(agent.game, seed=1):
        mask, planes = state.action_mask(), state.observation(state.current_player, derived_planes)
        observation = {"observation": planes, "action_mask": mask}
        assert (
            agent.act(state) == model.predict(observation, deterministic=True, action_masks=mask)[0]
        )
    env.set_opponent(model)
    model.learn(64)
    with pytest.raises(InputError, match="MaskablePPO was not made for oso"):
        make_agent(model, "oso")


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_model_that_knows_no_masks_still_plays_legally(algorithm):
    game = make_game("oso", **SMALL)
    env = gymnasium.wrappers.FilterObservation(
        gymnasium.make("osotrio/Oso-v0", **SMALL), ["observation"]
    )
    settings = {"buffer_size": 10} if algorithm is DQN else {}
    model = algorithm(
        "MlpPolicy", gymnasium.wrappers.FlattenObservation(env), device="cpu", **settings
    )
    assert evaluate(model, "random", game, games=10).total.games == 10
