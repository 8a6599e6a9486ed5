"""Our vector environments beside the libraries' own, method by method."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from torchrl.envs import GymEnv

from osotrio.agents import Sb3VecEnv
from osotrio.envs import InputError

ID = "osotrio/Oso-v0"
SMALL = {"rows": 3, "cols": 4}


def first_legal(observation, mask):
    return mask.argmax()


def sb3_pair(**settings):
    settings = SMALL | {"render_mode": "rgb_array"} | settings
    pair = Sb3VecEnv("oso", 4, **settings), make_vec_env(ID, 4, env_kwargs=settings)
    for env in pair:
        env.seed(3)
        env.reset()
    return pair


def without_clock(infos):
    for info in infos:
        info.get("episode", {}).pop("t", None)
    return infos


def assert_steps_agree(ours, theirs, steps=16):
    for _ in range(steps):
        actions = np.argmax(theirs.env_method("action_masks"), axis=1)
        (*step, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(step, expected)
        np.testing.assert_equal(without_clock(infos), without_clock(their_infos))
        assert ours.reset_infos == theirs.reset_infos


@pytest.mark.parametrize("settings", [{}, {"reward": "points"}, {"max_episode_steps": 4}])
def test_steps_are_those_of_dummy_vec_env_with_monitors(settings):
    assert_steps_agree(*sb3_pair(**settings))


def test_indices_choose_rows_as_in_dummy_vec_env():
    ours, theirs = pair = sb3_pair()
    for env in pair:
        env.env_method("set_opponent", first_legal, indices=[0, -1])
        env.env_method("set_opponent", opponent=["greedy", "random"], indices=1)
        env.set_attr("tag", "all")
        env.set_attr("tag", "one", indices=[2])
    assert_steps_agree(ours, theirs)
    for ask in (
        lambda env: env.get_attr("tag", indices=[3, 2]),
        lambda env: env.get_attr("np_random_seed"),
        lambda env: env.get_attr("action_space", indices=0),
        lambda env: env.env_method("action_masks", indices=[2, 0]),
        lambda env: env.env_method("render", indices=[1]),
        lambda env: env.env_method("reset", seed=9, indices=[1]),
        lambda env: env.env_method("get_wrapper_attr", "render_mode"),
        lambda env: [env.has_attr(name) for name in ("tag", "game_state", "nothing")],
        lambda env: env.metadata["render_fps"],
        lambda env: env.get_images(),
    ):
        np.testing.assert_equal(ask(ours), ask(theirs))
    assert_steps_agree(ours, theirs)


def test_what_a_row_cannot_do_is_refused():
    env = Sb3VecEnv("otrio", 2)
    for name in ("opponent", "seat", "num_players", "game_state"):
        with pytest.raises(InputError, match=f"cannot change {name}"):
            env.set_attr(name, 1)
    with pytest.raises(IndexError, match="no row 2"):
        env.get_attr("game", indices=[2])
    with pytest.raises(AttributeError):
        env.get_attr("nothing")
    env.env_method("reset", indices=[0])
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(np.zeros(2, int))


def test_sb3_logs_episodes():
    env = Sb3VecEnv("otrio", 8)
    model = MaskablePPO("MultiInputPolicy", env, n_steps=16, n_epochs=1, device="cpu").learn(128)
    assert {episode["r"] for episode in model.ep_info_buffer} <= {-1, 0, 1}
    assert min(episode["l"] for episode in model.ep_info_buffer) >= 2


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_step_limit_truncates_as_in_sync_vector_env(mode):
    settings = {**SMALL, "max_episode_steps": 5}
    ours = gymnasium.make_vec(ID, 4, autoreset_mode=mode, **settings)
    theirs = gymnasium.make_vec(ID, 4, "sync", {"autoreset_mode": mode}, **settings)
    (observations, _), _ = ours.reset(seed=1), theirs.reset(seed=1)
    cuts = 0
    for _ in range(20):
        step, expected = (env.step(observations["action_mask"].argmax(1)) for env in (ours, theirs))
        assert data_equivalence(step, expected)
        observations, _, over, truncated, _ = step
        cuts += (truncated & ~over).sum()
        if mode == AutoresetMode.DISABLED and (ended := over | truncated).any():
            (observations, _), _ = (e.reset(options={"reset_mask": ended}) for e in (ours, theirs))
    assert cuts


@pytest.mark.parametrize("derived_planes", [False, True])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_without_copies_the_steps_are_the_same_and_the_observation_is_reused(mode, derived_planes):
    settings = SMALL | {"autoreset_mode": mode, "derived_planes": derived_planes}
    usual, reusing = (gymnasium.make_vec(ID, 3, copy=copy, **settings) for copy in (True, False))
    (observations, _), (first, _) = (env.reset(seed=0) for env in (usual, reusing))
    for number in range(20):
        if number == 10:
            reusing = pickle.loads(pickle.dumps(reusing))
        before, actions = observations, observations["action_mask"].argmax(1)
        expected, step = (env.step(actions) for env in (usual, reusing))
        assert data_equivalence(step, expected)
        observations = expected[0]
        for key, array in step[0].items():
            assert np.shares_memory(array, first[key]) == (number < 10)
            assert not np.shares_memory(observations[key], before[key])
            array[:] = 7
            array.shape = -1
    with pytest.raises(InputError, match="copy"):
        gymnasium.make_vec(ID, 3, copy="perhaps")


def test_attributes_are_by_row_as_in_sync_vector_env():
    pair = [gymnasium.make_vec(ID, 3, mode, **SMALL) for mode in ("vector_entry_point", "sync")]
    for env in pair:
        env.reset(seed=4)
        env.set_attr("tag", ["a", "b", "c"])
        env.set_attr("shared", 7)
        with pytest.raises(ValueError, match="3"):
            env.set_attr("tag", [1, 2])
    for name in ("tag", "shared", "np_random_seed", "observation_space", "action_masks"):
        np.testing.assert_equal(*(env.get_attr(name) for env in pair))


def test_the_frame_rate_is_each_environments_own():
    for make in (lambda: Sb3VecEnv("otrio", 1), lambda: gymnasium.make(ID).unwrapped):
        make().metadata["render_fps"] = 30
        assert make().metadata["render_fps"] == 2


def test_human_mode_shows_every_game_after_a_step(capsys):
    Sb3VecEnv("otrio", 3, render_mode="human").reset()
    assert capsys.readouterr().out.count("to move") == 3


@pytest.mark.parametrize("env_id", ["osotrio/Otrio-v0", ID])
def test_torchrl_builds_the_ids(env_id):
    assert GymEnv(env_id, categorical_action_encoding=True).reset()["action_mask"].any()
    with pytest.raises(InputError, match="no option 'frameskip'"):
        gymnasium.make(env_id, frameskip=2)


def test_sb3_gets_the_masks_of_a_subclass():
    class WithoutFirst(Sb3VecEnv):
        def action_masks(self):
            return super().action_masks() & (np.arange(27) > 0)

    env = WithoutFirst("otrio", 2, seat=0)
    env.reset()
    assert [mask.sum() for mask in env.env_method("action_masks")] == [26, 26]


def test_a_subclass_hears_of_an_opponent_for_all_rows():
    class Noting(Sb3VecEnv):
        def set_opponent(self, opponent):
            self.noted = opponent

    env = Noting("otrio", 2)
    env.env_method("set_opponent", "greedy")
    assert env.noted == "greedy"
