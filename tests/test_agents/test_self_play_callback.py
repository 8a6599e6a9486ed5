"""Stock SB3 models play themselves, through the wrappers that they train under."""

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from osotrio.agents import Sb3VecEnv, SelfPlayCallback, evaluate
from osotrio.envs import InputError
from support.wrappers import Reversed

pytestmark = pytest.mark.filterwarnings("ignore:.*illegal action")

ID, MIDDLE = "osotrio/Otrio-v0", 13


class Unmasked(gymnasium.ActionWrapper):
    def action(self, action):
        return (action + 1) % 27


def wrapped(wrapper, count=4):
    return DummyVecEnv([lambda: wrapper(gymnasium.make(ID, seat=1))] * count)


def model_that_prefers(action, env):
    """A model that learns nothing, and plays this action wherever it may."""
    is_dict = isinstance(env.observation_space, gymnasium.spaces.Dict)
    policy = "MultiInputPolicy" if is_dict else "MlpPolicy"
    model = MaskablePPO(policy, env, n_steps=16, learning_rate=0, n_epochs=1, seed=0)
    with torch.no_grad():
        model.policy.action_net.bias[action] = 50
    return model


@pytest.mark.parametrize(
    ("make_env", "played"),
    [
        (lambda: Sb3VecEnv("otrio", 4, seat=1), 2),
        (lambda: VecNormalize(Sb3VecEnv("otrio", 4, seat=1)), 2),
        (lambda: wrapped(gymnasium.wrappers.FlattenObservation), 2),
        (lambda: wrapped(Reversed), 24),
    ],
)
def test_the_opponent_is_the_model_under_its_wrappers(make_env, played):
    env = make_env()
    model_that_prefers(2, env).learn(128, callback=SelfPlayCallback())
    env.reset()
    assert [state.moves for state in env.get_attr("game_state")] == [[played]] * 4


def test_the_opponent_sees_what_the_learner_would():
    def mirrored(env):
        def mirror(observation):
            return observation["observation"][:, ::-1].ravel() * np.int8(2)

        shape = (env.observation_space["observation"].low.size,)
        space = gymnasium.spaces.Box(-127, 127, shape, np.int8)
        return gymnasium.wrappers.TransformObservation(env, mirror, space)

    env = wrapped(mirrored)
    model = model_that_prefers(MIDDLE, env)
    with torch.no_grad():
        model.policy.action_net.weight.normal_(std=1e4)
    model.learn(64, callback=SelfPlayCallback())
    env.reset()
    for _ in range(2):
        env.step(np.array([mask.argmax() for mask in env.env_method("action_masks")]))
    *before, last = env.get_attr("game_state")[0].moves
    alone, state = mirrored(gymnasium.make(ID)), env.get_attr("game")[0].new_state()
    for action in before:
        state.apply(action)
    observation, _ = alone.reset(options={"state": state})
    predicted, _ = model.predict(observation, action_masks=state.action_mask(), deterministic=True)
    assert last == predicted


def test_it_learns_from_itself_alone():
    env = Sb3VecEnv("otrio", 64, derived_planes=True)
    settings = {"n_steps": 16, "batch_size": 256, "n_epochs": 4, "learning_rate": 2e-3}
    model = MaskablePPO("MultiInputPolicy", env, **settings, gae_lambda=0.7, seed=0)
    model.learn(20_000, callback=SelfPlayCallback())
    assert evaluate(model, "random", "otrio").total.win_rate.low > 0.8


@pytest.mark.parametrize(
    ("make_env", "cause"),
    [
        (lambda: VecFrameStack(wrapped(gymnasium.wrappers.FlattenObservation), 2), "VecFrameStack"),
        (lambda: wrapped(Unmasked), r"action_masks\(\) does not change"),
    ],
)
def test_wrappers_that_no_opponent_could_use_are_refused(make_env, cause):
    with pytest.raises(InputError, match=cause):
        model_that_prefers(2, make_env()).learn(64, callback=SelfPlayCallback())


def test_an_off_policy_model_is_refused():
    model = DQN("MultiInputPolicy", Sb3VecEnv("otrio", 2), buffer_size=10)
    with pytest.raises(InputError, match="takes MaskablePPO, PPO or A2C, not DQN"):
        model.learn(4, callback=SelfPlayCallback())
