"""A user's stable-baselines3 model plays its own moves as an agent, or is refused."""

import contextlib
import pickle
import threading

import cloudpickle
import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecExtractDictObs,
    VecFrameStack,
    VecNormalize,
)

from osotrio.agents import Sb3VecEnv, make_agent, tournament
from osotrio.envs import InputError
from support.wrappers import Reversed

pytestmark = pytest.mark.filterwarnings("ignore:an illegal action forfeited")


def trained(env, **settings):
    sizes = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
    is_dict = isinstance(env.observation_space, gymnasium.spaces.Dict)
    return MaskablePPO(
        "MultiInputPolicy" if is_dict else "MlpPolicy",
        env,
        seed=0,
        device="cpu",
        **sizes,
        **settings,
    ).learn(32)


def single():
    return gymnasium.make("osotrio/Otrio-v0")


def normalized(**settings):
    return VecNormalize(Sb3VecEnv("otrio", 16), norm_obs_keys=["observation"], **settings)


def assert_plays_its_own_moves(agent, model, meaning=lambda actions: actions):
    env = model.get_env()
    env.training = False
    observations = env.reset()
    for _ in range(12):
        masks = np.stack(env.env_method("action_masks"))
        own, _ = model.predict(observations, action_masks=masks, deterministic=True)
        assert agent.act_many(env.get_attr("game_state")) == meaning(own).tolist()
        observations, *_ = env.step(own)


def changing_planes(change):
    def wrap(env):
        def changed(observation):
            return observation | {"observation": change(observation["observation"])}

        return gymnasium.wrappers.TransformObservation(env, changed, env.observation_space)

    return wrap


class Counting(gymnasium.Wrapper):
    passes_through, steps = True, 0

    def step(self, action):
        self.steps += 1
        return super().step(action)


class Uncopyable(Counting):
    def __init__(self, env):
        super().__init__(env)
        self.lock = threading.Lock()


class Backwards(gymnasium.Wrapper):
    def step(self, action):
        return super().step(26 - action)


class WithMover(gymnasium.ObservationWrapper):
    def observation(self, observation):
        mover = self.unwrapped.game_state.current_player
        return observation | {"observation": np.roll(observation["observation"], mover, 0)}


class WithSteps(gymnasium.ObservationWrapper):
    def observation(self, observation):
        return observation | {"observation": observation["observation"] + self.env.steps % 2}


class Mirrored(VecEnvWrapper):
    def reset(self):
        return self.mirror(self.venv.reset())

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return self.mirror(observations), *rest

    def mirror(self, observations):
        return observations | {"observation": observations["observation"][:, ::-1].copy()}


def never_last(env):
    mask = env.unwrapped.action_masks()
    return mask & (np.arange(len(mask)) != mask.nonzero()[0][-1]) if mask.sum() > 1 else mask


@pytest.mark.parametrize(
    "make_env",
    [
        normalized,
        lambda: normalized(norm_obs=False),
        lambda: VecNormalize(VecExtractDictObs(Sb3VecEnv("otrio", 4), "observation")),
        lambda: gymnasium.wrappers.FlattenObservation(single()),
        lambda: changing_planes(lambda planes: 1 - planes)(single()),
        lambda: gymnasium.wrappers.FlattenObservation(
            changing_planes(lambda planes: planes[::-1])(single())
        ),
        lambda: VecNormalize(DummyVecEnv([lambda: WithMover(single())] * 2)),
        lambda: Counting(single()),
        lambda: Uncopyable(single()),
        lambda: gymnasium.wrappers.TransformReward(single(), lambda reward: 2 * reward),
        lambda: ActionMasker(single(), lambda env: env.unwrapped.action_masks()),
    ],
)
def test_it_plays_its_own_moves(make_env):
    model = trained(make_env())
    agent = make_agent(model, "otrio")
    assert_plays_its_own_moves(agent, model)
    assert_plays_its_own_moves(pickle.loads(cloudpickle.dumps(agent)), model)


def test_it_plays_the_moves_that_its_actions_stand_for():
    model = trained(Reversed(single()))
    assert_plays_its_own_moves(make_agent(model, "otrio"), model, lambda actions: 26 - actions)


def test_playing_leaves_a_wrappers_statistics_alone():
    env = gymnasium.wrappers.NormalizeObservation(gymnasium.wrappers.FlattenObservation(single()))
    model = trained(env)
    before, agent = env.obs_rms.count, make_agent(model, "otrio")
    env.update_running_mean = False
    assert_plays_its_own_moves(agent, model)
    env.update_running_mean = True
    agent.act(agent.game.new_state())
    assert env.obs_rms.count == before


def test_a_wrapper_in_another_process_is_refused_unless_it_changes_nothing():
    def in_process(wrapper):
        return SubprocVecEnv(
            [lambda: wrapper(gymnasium.make("osotrio.envs:osotrio/Otrio-v0"))], "fork"
        )

    with contextlib.closing(in_process(gymnasium.wrappers.FlattenObservation)) as env:
        model = trained(env)
        assert_plays_its_own_moves(make_agent(model, "otrio"), model)
    assert make_agent(model, "otrio").game.spec == "otrio"  # Its processes are closed.
    with (
        contextlib.closing(in_process(WithMover)) as env,
        pytest.raises(InputError, match="another process"),
    ):
        make_agent(trained(env), "otrio")


def test_a_model_keeps_its_wrappers_in_a_tournaments_workers():
    agents = {"model": trained(Reversed(WithMover(single()))), "random": "random"}
    here, there = (tournament(agents, "otrio", games=20, workers=count) for count in (1, 2))
    assert here.records == there.records


@pytest.mark.parametrize(
    ("make_env", "reason"),
    [
        (lambda: Backwards(single()), "Backwards, which does not declare.*passes_through"),
        (lambda: WithSteps(Counting(single())), "WithSteps, which needs more than the position"),
        (lambda: Counting(Backwards(single())), "Backwards"),
        (lambda: gymnasium.wrappers.DelayObservation(single(), 1), "DelayObservation"),
        (lambda: ActionMasker(single(), never_last), "ActionMasker"),
        (lambda: Mirrored(Sb3VecEnv("otrio", 4)), "Mirrored"),
        (lambda: VecFrameStack(Sb3VecEnv("otrio", 4), 2), "VecFrameStack"),
    ],
)
def test_a_wrapper_that_we_cannot_apply_is_named(make_env, reason):
    with pytest.raises(InputError, match=reason):
        make_agent(trained(make_env()), "otrio")


def test_a_loaded_model_needs_its_statistics(tmp_path):
    model = trained(normalized())
    model.save(tmp_path / "model.zip")
    model.get_env().save(tmp_path / "statistics")
    for env in (None, Sb3VecEnv("otrio", 16)):
        with pytest.raises(InputError, match=r"VecNormalize\.load"):
            make_agent(MaskablePPO.load(tmp_path / "model.zip", env, device="cpu"), "otrio")
    env = VecNormalize.load(tmp_path / "statistics", Sb3VecEnv("otrio", 16))
    loaded = MaskablePPO.load(tmp_path / "model.zip", env, device="cpu")
    assert_plays_its_own_moves(make_agent(loaded, "otrio"), model)


def test_a_loaded_model_shows_that_its_planes_were_scaled(tmp_path):
    trained(changing_planes(lambda planes: 2 * planes - 1)(single())).save(tmp_path / "scaled")
    with pytest.raises(InputError, match="under a wrapper"):
        make_agent(MaskablePPO.load(tmp_path / "scaled", device="cpu"), "otrio")
    model = trained(single())
    model.save(tmp_path / "plain")
    loaded = MaskablePPO.load(tmp_path / "plain", device="cpu")
    assert_plays_its_own_moves(make_agent(loaded, "otrio"), model)


def test_a_recurrent_or_diverged_model_is_refused():
    with pytest.raises(InputError, match="recurrent"):
        make_agent(RecurrentPPO("MultiInputLstmPolicy", single(), device="cpu"), "otrio")
    model = DQN("MultiInputPolicy", single(), buffer_size=10, device="cpu")
    with torch.no_grad():
        next(model.q_net.parameters()).fill_(torch.nan)
    with pytest.raises(InputError, match="diverged"):
        make_agent(model, "otrio")


def test_a_model_in_use_reaches_other_processes(tmp_path):
    model = trained(normalized(), tensorboard_log=str(tmp_path))

    def through_a_function(observation, mask):
        seen = {"observation": observation, "action_mask": mask}
        return model.predict(seen, action_masks=mask, deterministic=True)[0]

    agents = {"model": model, "agent": make_agent(model, "otrio"), "function": through_a_function}
    try:
        here, there = (tournament(agents, "otrio", games=4, workers=count) for count in (1, 2))
        assert here.records == there.records
        assert not any(record.forfeit for record in there.records)
        model.learn(32, reset_num_timesteps=False)
    finally:
        model.logger.close()


def test_an_agent_that_cannot_be_sent_is_named():
    lock = threading.Lock()
    agents = {"stuck": lambda observation, mask: lock and mask.argmax(), "random": "random"}
    with pytest.raises(InputError, match=r"stuck cannot be sent to a worker.*workers=1"):
        tournament(agents, "otrio", games=40, workers=2)


def test_sb3_still_has_the_private_attributes_that_show_wrappers():
    model = trained(normalized())
    for name in ("_last_obs", "_last_original_obs"):
        assert getattr(model, name) is not None
