"""Every interface begins from the position that it is given."""

import gymnasium
import numpy as np
import pettingzoo
import pytest

from osotrio.agents import Sb3VecEnv, evaluate, read_records, write_records
from osotrio.envs import BatchEnv, InputError, make_game
from support import SOME_VARIANTS, position, positions_of

OPTIONS = {"rows": 3, "cols": 4, "reward": "points"}
GAME = make_game("oso", **OPTIONS)
ID = "osotrio/Oso-v0"


def one_point_up():
    """Seat 0 has scored, and seat 1 is to move."""
    return GAME.parse_position("Oa1 Sb1 Oc1 Sd3")


def through_aec(state):
    env = pettingzoo.make("aec", ID, **OPTIONS)
    env.reset(options={"state": state})
    return env.unwrapped.game_state


def through_gymnasium(state):
    env = gymnasium.make(ID, **OPTIONS)
    env.reset(options={"state": state})
    return env.unwrapped.game_state


def through_vector(state):
    envs = gymnasium.make_vec(ID, 2, **OPTIONS)
    envs.reset(options={"state": state})
    return envs.get_attr("game_state")[1]


def through_sb3(state):
    envs = Sb3VecEnv(GAME, 2)
    envs.set_options({"state": state})
    envs.reset()
    return envs.get_attr("game_state")[1]


def through_starts(state):
    envs = Sb3VecEnv(GAME, 2, starts=[state], seat=1)
    envs.reset()
    return envs.get_attr("game_state")[1]


def through_batch(state):
    batch = BatchEnv(GAME, 2, starts=[state])
    batch.reset()
    return batch.state(1)


def through_evaluate(state):
    seen = []

    class Watching:
        def act(self, state):
            seen.append(state)
            return state.legal_actions()[0]

    evaluate(Watching(), Watching(), GAME, games=2, openings=[state])
    return seen[0]


each_way = pytest.mark.parametrize(
    "begin",
    [
        through_aec,
        through_gymnasium,
        through_vector,
        through_sb3,
        through_starts,
        through_batch,
        through_evaluate,
    ],
)


@each_way
def test_a_game_begins_from_a_copy(begin):
    state = one_point_up()
    assert begin(state).key() == state.key() == one_point_up().key()


@each_way
@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (lambda: position(GAME.spec, "Sa1 Sb1 Sc1 Sd1 Sa2 Sb2 Sc2 Sd2 Sa3 Sb3 Sc3 Sd3"), "is over"),
        (lambda: position("oso:rows=4,cols=3", "Oa1"), "a position of oso:rows=4,cols=3"),
        (lambda: position("otrio", "Sa1"), "a position of otrio"),
        (lambda: "Oa1", "must be a State"),
    ],
)
def test_a_position_that_cannot_begin_a_game_is_refused(begin, state, cause):
    with pytest.raises(InputError, match=cause):
        begin(state())


def test_rewards_count_from_the_start_and_returns_from_the_empty_grid():
    start, env = one_point_up(), pettingzoo.make("aec", ID, **OPTIONS)
    env.reset(seed=0, options={"state": start})
    paid = np.zeros(2)
    while not (state := env.unwrapped.game_state).is_over:
        env.step(state.legal_actions()[0])
        paid += list(env.rewards.values())
    assert start.returns() == [1, -1]
    assert (paid + start.returns()).tolist() == state.returns()
    env.reset()
    assert env.unwrapped.game_state.key() == GAME.new_state().key()


def test_a_batch_restarts_from_its_starts_and_pays_only_what_follows():
    starts = [one_point_up(), GAME.parse_position("Sb2")]
    earlier = {state.key(): state.returns() for state in starts}
    batch = BatchEnv(GAME, 8, starts=starts)
    step, ended = batch.reset(seed=0), 0
    totals = np.array([earlier[batch.state(row).key()] for row in range(8)])
    assert len(np.unique(totals, axis=0)) == 2
    while ended < 30:
        step = batch.step(step.action_mask.argmax(axis=1))
        totals += step.rewards
        for row in np.flatnonzero(step.done):
            assert totals[row].tolist() == batch.final_state(row).returns()
            totals[row], ended = earlier[batch.state(row).key()], ended + 1


def test_the_learner_is_paid_only_what_follows_in_every_episode():
    envs = Sb3VecEnv(GAME, 4, starts=[GAME.parse_position("Oa1 Sb1 Oc1")], seat=0)
    envs.reset()
    totals, ended = np.zeros(4), 0
    while ended < 12:
        _, rewards, done, infos = envs.step(envs.action_masks().argmax(axis=1))
        totals += rewards
        for row in np.flatnonzero(done):
            assert totals[row] == infos[row]["episode"]["r"]
            assert infos[row]["score"] >= 1
            assert (totals[row] + 1 > 0) == infos[row]["winner"]
            totals[row], ended = 0, ended + 1


@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_opening_moves_vary_the_games_and_never_end_them(spec):
    game = make_game(spec)
    batches = [
        BatchEnv(game, 16, opening_moves=game.max_moves - 1, derived_planes=True) for _ in "ab"
    ]
    step, again = (batch.reset(seed=3) for batch in batches)
    states = [batches[0].state(row) for row in range(16)]
    assert np.array_equal(step.observation, again.observation)
    assert len({state.key() for state in states}) > 4
    for row, state in enumerate(states):
        assert not state.is_over
        assert np.array_equal(step.observation[row], state.observation(state.current_player, True))
        assert np.array_equal(step.action_mask[row], state.action_mask())


def test_a_start_says_who_moves():
    with pytest.raises(InputError, match="starts or first_player, not both"):
        BatchEnv(GAME, 2, starts=[one_point_up()], first_player="random")


def test_each_opening_is_played_from_each_seat_and_its_games_are_kept(tmp_path):
    typed = GAME.parse_position(board=str(GAME.parse_position("Oa1 Sd3")))
    openings = [one_point_up(), typed]
    result = evaluate("greedy", "random", games=1, openings=openings, records=True)
    assert (result.total.games, result.openings) == (4, 2)
    assert sum(record.moves[:4] == ("Oa1", "Sb1", "Oc1", "Sd3") for record in result.records) == 2
    assert sum(record.first_state().key() == typed.key() for record in result.records) == 2
    own = [record.returns[record.agents.index("greedy")] for record in result.records]
    assert np.mean(own) == result.total.mean_return.value
    write_records(tmp_path / "games.jsonl", result.records)
    assert read_records(tmp_path / "games.jsonl") == list(result.records)


@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_keys_are_equal_exactly_when_positions_are(spec):
    game = make_game(spec)
    states = [state for seed in range(40) for state in positions_of(game, seed)]
    seen = [(str(state), state.observation(0).tobytes(), state.current_player) for state in states]
    keys = [state.key() for state in states]
    assert len(set(keys)) == len(set(seen)) == len(set(zip(keys, seen, strict=True))) < len(keys)


def test_a_key_forgets_the_order_of_moves_but_not_the_game():
    first, second = position("otrio", "Sa1 Mb2 Lc3"), position("otrio", "Lc3 Mb2 Sa1")
    assert first.key() == second.key()
    assert first != second
    assert position("oso:rows=3,cols=4", "").key() != position("oso:rows=4,cols=3", "").key()


def test_the_learner_holds_the_movers_seat_in_every_start():
    envs = Sb3VecEnv(GAME, 16, starts=[one_point_up(), GAME.parse_position("Sb2")])
    envs.seed(0)
    envs.reset()
    seated = zip(envs.get_attr("game_state"), envs.reset_infos, strict=True)
    found = {(state.key(), info["seat"]) for state, info in seated}
    starts = [one_point_up(), GAME.parse_position("Sb2")]
    assert found == {(state.key(), state.current_player) for state in starts}
