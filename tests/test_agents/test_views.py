import copy
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from osotrio.agents import make_agent
from osotrio.agents.gym.vector import NativeVectorEnv
from osotrio.envs import IllegalMoveError, InputError, make_game
from support import SOME_VARIANTS

IDS = {"otrio": "osotrio/Otrio-v0", "oso": "osotrio/Oso-v0"}


def id_and_options(spec):
    game = make_game(spec)
    return IDS[game.name], vars(game.options)


def make(spec, **settings):
    env_id, options = id_and_options(spec)
    return gymnasium.make(env_id, **options, **settings)


def scripted(spec, moves):
    upcoming = iter(make_game(spec).parse_move(move) for move in moves.split())
    return lambda observation, mask: next(upcoming)


def at_random(masks, rng):
    return ((1 + rng.random(masks.shape)) * masks).argmax(axis=-1)


@pytest.mark.parametrize("spec", SOME_VARIANTS)
@pytest.mark.filterwarnings("ignore:an illegal action forfeited")
def test_gymnasiums_checker_passes(spec):
    check_env(make(spec, opponent=["random", "minimax:depth=1"], derived_planes=True).unwrapped)


@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_rewards_add_up_to_the_learners_return_from_every_seat(spec):
    env, rng, seats = make(spec, first_player="random"), np.random.default_rng(0), set()
    for seed in range(40):
        (observation, info), total, over = env.reset(seed=seed), 0.0, False
        while not over:
            state = env.unwrapped.game_state
            assert state.current_player == info["seat"]
            assert np.array_equal(observation["observation"], state.observation(info["seat"]))
            assert np.array_equal(env.get_wrapper_attr("action_masks")(), state.action_mask())
            observation, reward, over, _, info = env.step(
                at_random(observation["action_mask"], rng)
            )
            total += reward
        end, seat = env.unwrapped.game_state, info["seat"]
        assert total == pytest.approx(end.returns()[seat])
        assert (info["winner"], info["score"]) == (seat in end.winners(), end.scores()[seat])
        assert observation["action_mask"].all()
        assert np.array_equal(list(end.replay())[-1][2].array, end.array)
        seats.add(seat)
    assert seats == set(range(end.game.num_players))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_an_opponents_chain_is_charged_to_the_move_that_gave_it_away():
    spec = "oso:rows=1,cols=7,reward=points"
    env = make(spec, seat=1, opponent=scripted(spec, "Sb1 Sg1 Oc1 Oe1 Sf1"))
    env.reset()
    assert [env.step(move)[1:3] for move in ("Sd1", "Oa1")] == [(0, False), (-2, True)]


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("spec", ["otrio:num_players=3", "oso:rows=3,cols=4,reward=points"])
def test_the_native_vector_env_is_sync_vector_env(spec, mode):
    env_id, options = id_and_options(spec)
    options = options | {
        "opponent": ["random", "greedy", "minimax:depth=1"],
        "first_player": "alternate",
    }
    native = gymnasium.make_vec(env_id, 5, autoreset_mode=mode, **options)
    plain = gymnasium.make_vec(env_id, 5, "sync", {"autoreset_mode": mode}, **options)
    assert type(native).__module__.startswith("osotrio")
    assert (native.observation_space, native.action_space) == (
        plain.observation_space,
        plain.action_space,
    )
    assert data_equivalence(native.reset(seed=7), plain.reset(seed=7), exact=True)
    rng, ends = np.random.default_rng(0), 0
    for move in range(40):
        masks = np.stack(native.call("action_masks"))
        assert np.array_equal(masks, plain.call("action_masks"))
        actions = at_random(masks, rng)
        step = native.step(actions)
        assert data_equivalence(step, plain.step(actions), exact=True)
        ends += step[2].sum()
        if move == 20:
            chosen = np.array([True, False, False, True, False])
            again = [env.reset(seed=3, options={"reset_mask": chosen}) for env in (native, plain)]
            assert data_equivalence(*again, exact=True)
    assert ends > 10


def test_each_seats_opponent_is_drawn_for_an_episode_and_can_be_replaced():
    played = []

    def named(name):
        return lambda observation, mask: played.append(name) or mask.argmax()

    env, lineups = make("otrio:num_players=3", seat=2, opponent=[named("a"), named("b")]), set()
    for seed in range(30):
        played.clear()
        env.reset(seed=seed)
        env.step("Lc3")
        assert played[:2] == played[2:]
        lineups.add("".join(played[:2]))
    assert lineups == {"aa", "ab", "ba", "bb"}

    env.reset()
    env.unwrapped.set_opponent(named("c"))
    with pytest.raises(InputError, match="no agent or file 'nobody'"):
        env.unwrapped.set_opponent("nobody")
    played.clear()
    env.step("Lc3")
    assert "c" not in played
    env.reset()
    assert played[2:] == ["c", "c"]


def test_an_illegal_action_forfeits_and_warns_once():
    env = make("otrio", seat=1, opponent=lambda observation, mask: 0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            env.reset()
            _, reward, over, _, info = env.step(0)
            assert (reward, over, info["forfeit"]) == (-1, True, 1)
    assert ["mask" in str(warning.message) for warning in caught] == [True]


def test_one_bad_action_names_its_row_and_changes_no_game():
    env = gymnasium.make_vec(IDS["otrio"], 3, seat=0, illegal="raise")
    env.reset(seed=0)
    env.step([0, 1, 2])
    before = [str(state) for state in env.call("game_state")]
    masks = env.action_masks()
    with pytest.raises(IllegalMoveError, match="row 2: Sc1"):
        env.step([masks[0].argmax(), masks[1].argmax(), 2])
    assert [str(state) for state in env.call("game_state")] == before


def test_the_clock_runs_for_both_and_a_forfeit_during_reset_is_still_paid():
    now = [0.0]

    def slow(observation, mask):
        now[0] += 2
        return mask.argmax()

    env = make("otrio", seat=1, opponent=slow, move_seconds=1, clock=lambda: now[0])
    env.reset()
    assert env.step(5)[1:3] == (1, True)
    env = make("otrio", seat=0, move_seconds=1, clock=lambda: now[0])
    env.reset()
    now[0] += 2
    assert env.step(5)[1:] == (-1, True, False, {"winner": 0, "score": 0, "forfeit": 1, "seat": 0})


def test_after_an_opponent_raises_the_learner_cannot_move_in_its_place():
    env = make("otrio", seat=0, opponent=lambda observation, mask: 1 / 0)
    env.reset()
    with pytest.raises(ZeroDivisionError):
        env.step(0)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(1)


def test_a_copy_goes_on_with_the_same_game():
    env = make("oso:rows=4,cols=4", opponent=make_agent("minimax", "oso:rows=4,cols=4"))
    action = env.reset(seed=0)[0]["action_mask"].argmax()
    twin = copy.deepcopy(env)
    assert data_equivalence(env.step(action), twin.step(action), exact=True)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"opponent": []}, "list of opponents is empty"),
        ({"opponent": 3}, "3 is not an agent"),
        ({"seat": 2}, "seat must be a seat from 0 to 1"),
        ({"oponent": "greedy"}, "no option 'oponent'.*the environment's are .*opponent"),
        ({"num_envs": 10**12}, "num_envs must be"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        gymnasium.make_vec(IDS["otrio"], **settings)


@pytest.mark.parametrize("opponent", ["random", "greedy"])
@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_an_opponent_in_compiled_code_plays_as_it_does_when_asked(spec, opponent):
    """A clock has the opponent asked in Python."""
    compiled, asked = (
        NativeVectorEnv(spec, 5, opponent=opponent, move_seconds=seconds) for seconds in (None, 1e6)
    )
    assert compiled.batch.opponents.policies != asked.batch.opponents.policies
    rng, (step, other) = np.random.default_rng(0), (env.reset(seed=0) for env in (compiled, asked))
    for _ in range(40):
        assert data_equivalence(step, other, exact=True)
        masks = step[0]["action_mask"]
        actions = ((1 + rng.random(masks.shape)) * masks).argmax(axis=1)
        step, other = compiled.step(actions), asked.step(actions)
