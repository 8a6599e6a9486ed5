import copy
import importlib
import pickle
import warnings

import numpy as np
import pettingzoo
import pytest

import osotrio.envs
from osotrio.envs import IllegalMoveError, InputError, make_game
from support import SOME_VARIANTS

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "The old environment creation API", DeprecationWarning)
    from pettingzoo.test import api_test, render_test, seed_test


def make(spec, **arguments):
    game = make_game(spec)
    env_id = f"osotrio/{game.name.title()}-v0"
    return pettingzoo.make("aec", env_id, **vars(game.options), **arguments)


def started(spec, moves=(), **arguments):
    env = make(spec, **arguments)
    env.reset(seed=0)
    for move in moves:
        env.step(move)
    return env


def play_randomly(env):
    """Returns what each agent saw and did."""
    log = []
    for agent in env.agent_iter():
        observation, reward, over, _, info = env.last()
        action = None if over else env.action_space(agent).sample(observation["action_mask"])
        log.append((agent, reward, action, info))
        env.step(action)
    return log


# PettingZoo gives these two for every dict observation but those of its own games.
@pytest.mark.filterwarnings("ignore:Observation is not a NumPy array")
@pytest.mark.filterwarnings("ignore:Observation space for each agent probably should be")
@pytest.mark.parametrize("spec", [*SOME_VARIANTS, "oso"])
def test_pettingzoo_conformance(spec):
    api_test(make(spec), num_cycles=200)
    seed_test(lambda: make(spec, first_player="random"))
    render_test(lambda render_mode=None: make(spec, render_mode=render_mode))


def test_importing_twice_warns_of_nothing():
    importlib.reload(osotrio.envs)
    assert make("otrio:num_players=4").possible_agents[-1] == "player_3"


@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_last_gives_each_agent_its_whole_return_and_one_final_step(spec):
    env = make(spec)
    for seed in range(10):
        env.reset(seed=seed)
        log = play_randomly(env)
        state = env.unwrapped.game_state
        for seat, agent in enumerate(env.possible_agents):
            own = [entry for entry in log if entry[0] == agent]
            assert sum(entry[1] for entry in own) == pytest.approx(state.returns()[seat])
            assert [entry[2] for entry in own].count(None) == 1
            won, score = int(seat in state.winners()), state.scores()[seat]
            assert own[-1][3] == {"winner": won, "score": score, "forfeit": 0}


def test_rewards_and_last_during_a_chain():
    env = started("oso:rows=1,cols=7,reward=points", ["Oa1", "Sb1", "Sf1", "Sd1"])
    for move in ("Oc1", "Oe1"):
        env.step(move)
        assert env.agent_selection == "player_0"
        assert (env.rewards, env.last()[1]) == ({"player_0": 1, "player_1": -1}, 1)
    env.step("Sg1")
    assert env.rewards == {"player_0": 0, "player_1": 0}
    assert env._cumulative_rewards == {"player_0": 0, "player_1": -2}


def test_the_mask_is_empty_off_turn_and_after_the_end():
    env = started("otrio", ["Sa1", "La1", "Sb1", "Lb1"])
    assert [env.observe(agent)["action_mask"].sum() for agent in env.agents] == [23, 0]
    env.step("Sc1")
    assert [env.observe(agent)["action_mask"].sum() for agent in env.agents] == [0, 0]


def test_one_seed_reproduces_a_game_with_its_sampled_actions():
    def game(seed):
        env = make("otrio:num_players=3", first_player="random")
        env.reset(seed=seed, options={"unknown": 1})
        return play_randomly(env)

    assert game(1) == game(1) != game(2)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_the_same_game_independently(duplicate):
    env = started("oso:rows=4,cols=4", ["Oa1", "Sb1"], move_seconds=600)
    twin = duplicate(env)
    rest = play_randomly(twin)
    assert len(env.unwrapped.game_state.legal_actions()) == 28
    assert play_randomly(env) == rest


def test_what_is_handed_out_belongs_to_the_caller():
    env = started("otrio")
    before = env.state()
    assert before in env.state_space
    env.observe("player_0")["observation"][:] = 0
    env.unwrapped.game_state.apply("Mb2")
    env.infos["player_0"]["note"] = 1
    assert np.array_equal(env.state(), before)
    env.step("Mb2")
    assert "note" not in env.infos["player_0"]


def test_who_starts():
    def starters(first_player, seeds):
        env = make("otrio:num_players=3", first_player=first_player)
        return [env.reset(seed=seed) or int(env.agent_selection[-1]) for seed in seeds]

    assert starters(2, [None, 1]) == [2, 2]
    assert starters("alternate", [None, None, None, None, None, 7, None]) == [0, 1, 2, 0, 1, 0, 1]
    drawn = starters("random", [5] + [None] * 30)
    assert drawn == starters("random", [5] + [None] * 30)
    assert set(drawn) == set(starters("random", range(30))) == {0, 1, 2}


def test_a_slow_mover_forfeits_and_each_action_has_its_own_time():
    now = [100.0]
    env = started("otrio:num_players=3", move_seconds=2, clock=lambda: now[0])
    for move, seconds in (("Sa1", 2), ("Sb1", 1.5), ("Sc1", 2.1)):
        assert not any(env.terminations.values())
        now[0] += seconds
        env.step(move)
    assert env.rewards == {"player_0": 0.5, "player_1": 0.5, "player_2": -1}
    assert [info["forfeit"] for info in env.infos.values()] == [0, 0, 1]


def test_an_illegal_action_raises_and_changes_nothing():
    env = started("oso:reward=points", ["Oa1", "Sb1", "Oc1"])
    for action in ("Oa1", None, 0.5):
        with pytest.raises(IllegalMoveError):
            env.step(action)
        assert (env.agent_selection, env.last()[1]) == ("player_0", 1)


def test_an_illegal_action_can_forfeit_instead():
    env = started("oso:reward=points", ["Oa1", "Sb1", "Oc1"], illegal="forfeit")
    with pytest.raises(IllegalMoveError, match="not an action"):
        env.step(None)
    env.step("Oa1")
    assert env.rewards == {"player_0": -97, "player_1": 97}
    assert env.infos["player_0"] == {"winner": 0, "score": 1, "forfeit": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"render_mode": "movie"}, "render_mode must be ansi"),
        ({"first_player": 2}, "from 0 to 1, random or alternate"),
        ({"move_seconds": 0}, "move_seconds must be a number"),
        ({"illegal": "ignore"}, "raise or forfeit"),
        ({"clock": 3}, "clock must be a function"),
        ({"players": 3}, "no option 'players'"),
    ],
)
def test_bad_arguments_are_refused_at_construction(arguments, message):
    with pytest.raises(InputError, match=message):
        make("otrio", **arguments)


def test_calls_out_of_order():
    with pytest.raises(RuntimeError, match="reset"):
        make("oso").step(0)
    env = started("oso:rows=1,cols=3", ["Oa1", "Ob1", "Oc1"])
    with pytest.raises(IllegalMoveError, match="the action is None"):
        env.step(0)
    play_randomly(env)
    with pytest.raises(IllegalMoveError, match="reset"):
        env.step(None)
