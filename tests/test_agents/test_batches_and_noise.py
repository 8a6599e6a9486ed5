"""Batched functions, `act_batch`, options for a user's agent, `temperature` and `epsilon`."""

import collections

import gymnasium
import numpy as np
import pytest
import torch

from osotrio.agents import Agent, evaluate, make_agent, tournament
from osotrio.envs import BatchEnv, IllegalMoveError, InputError, make_game
from support import position

HERE = f"python:{__name__}"


def first_legal(observations, masks):
    return masks.argmax(axis=-1)


def nth_legal(observation, mask, nth: int = 0):
    return mask.nonzero()[0][nth]


class Nth(Agent):
    def __init__(self, game, name, nth=0):
        super().__init__(game, name)
        self.nth = nth

    def choose(self, state):
        return state.legal_actions()[self.nth]


def shares(agent, state, tries=4000):
    counts = collections.Counter(agent.act_many([state] * tries))
    return np.array([counts[action] / tries for action in range(state.game.num_actions)])


def test_a_batched_function_plays_the_same_games_in_few_calls():
    sizes = []

    def policy(observations, masks):
        sizes.append(len(observations))
        return torch.from_numpy(masks).argmax(dim=1)

    batched, single = make_agent(policy, "otrio", batched=True), make_agent(first_legal, "otrio")
    assert (
        evaluate(batched, "greedy", games=100).seats == evaluate(single, "greedy", games=100).seats
    )
    assert max(sizes) == 50
    gymnasium.make_vec("osotrio/Otrio-v0", 64, opponent=batched, seat=1).reset(seed=0)
    assert sizes[-1] == 64


@pytest.mark.parametrize(
    "answer", [lambda masks: masks.argmax(), lambda masks: masks.argmin(axis=1), lambda masks: None]
)
def test_a_batched_function_is_judged_like_any(answer):
    agent = make_agent(lambda _, masks: answer(masks), "otrio", batched=True)
    with pytest.raises(IllegalMoveError):
        evaluate(agent, "random", games=8)
    assert evaluate(agent, "random", games=8, illegal="forfeit").total.forfeits == 8


@pytest.mark.parametrize(
    "player", ["pretrained:simulations=0", "pretrained:simulations=8", first_legal, Nth]
)
def test_act_batch_gives_each_row_its_own_move(player):
    batch = BatchEnv("otrio:num_players=3", 12, opening_moves=5)
    batch.reset(seed=0)
    agent = make_agent(player, batch.game)
    actions = agent.act_batch(batch)
    assert actions.dtype == np.int64
    assert actions.tolist() == [agent.act(batch.state(row)) for row in range(12)]


def test_act_batch_refuses_another_game_and_one_not_begun():
    with pytest.raises(InputError, match="made for otrio"):
        make_agent("greedy", "otrio").act_batch(BatchEnv("oso", 2))
    with pytest.raises(RuntimeError, match="reset"):
        make_agent("greedy", "otrio").act_batch(BatchEnv("otrio", 2))


@pytest.mark.parametrize("name", ["Nth", "nth_legal"])
def test_options_reach_a_users_code_and_tell_its_entrants_apart(name):
    state = position("otrio", "")
    assert make_agent(f"{HERE}.{name}:nth=3", state.game).act(state) == 3
    played = tournament([f"{HERE}.{name}", f"{HERE}.{name}:nth=-1"], "otrio", games=2, workers=1)
    assert {row.agent for row in played.standings} == {f"{HERE}.{name}", f"{HERE}.{name}:nth=-1"}
    with pytest.raises(InputError, match="has no option 'depth'; its options are nth"):
        make_agent(f"{HERE}.{name}:depth=3", state.game)


@pytest.mark.parametrize("temperature", [1, 4])
def test_temperature_samples_the_policy_raised_to_its_inverse(temperature):
    game = make_game("otrio:num_players=4")
    state = game.parse_position("Sa1 Mb2")
    agent = make_agent(f"pretrained:simulations=0,temperature={temperature}", game, seed=0)
    weights = agent.analyze(state).policy ** (1 / temperature)
    assert shares(agent, state) == pytest.approx(weights / weights.sum(), abs=0.03)
    assert not agent.deterministic


@pytest.mark.parametrize("player", ["greedy", "pretrained:simulations=0", nth_legal, Nth])
def test_epsilon_is_the_share_of_uniform_moves(player):
    state = position("otrio", "Sb1 La3 Sc1 Lb3")
    expected = 0.3 * state.action_mask() / state.action_mask().sum()
    expected[make_agent(player, state.game).act(state)] += 0.7
    noisy, again = (make_agent(player, state.game, seed=0, epsilon=0.3) for _ in "ab")
    seen = shares(noisy, state)
    assert seen == pytest.approx(expected, abs=0.02)
    assert np.array_equal(seen, shares(again, state))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("greedy:temperature=1", "no policy to sample from"),
        ("greedy:epsilon=2", "epsilon must be"),
        ("pretrained:temperature=-1", "temperature must be"),
    ],
)
def test_noise_that_makes_no_sense_is_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(spec, "otrio")
