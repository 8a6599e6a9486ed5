import numpy as np
import pytest

from osotrio.agents import make_agent
from osotrio.envs import InputError, make_game
from support import SOME_VARIANTS, moves_chosen, position


@pytest.mark.parametrize("name", ["random", "greedy", "minimax", "minimax:seconds=0.002"])
@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_plays_legally_and_leaves_the_state_alone(spec, name):
    game = make_game(spec)
    agent, state = make_agent(name, game, seed=0), game.new_state(first_player=1)
    while not state.is_over:
        before = state.array.copy()
        action = agent.act(state)
        assert type(action) is int
        assert np.array_equal(state.array, before)
        state.apply(action)
    with pytest.raises(InputError, match="the game is over"):
        agent.act(state)


@pytest.mark.parametrize("name", ["random", "greedy", "minimax"])
def test_the_seed_decides_ties(name):
    def choices(seed):
        agent = make_agent(name, "oso", seed=seed)
        return [agent.act(agent.game.new_state()) for _ in range(10)]

    assert choices(1) == choices(1) != choices(2)


@pytest.mark.parametrize(
    ("spec", "moves", "expected"),
    [
        ("otrio", "Sa1 La3 Sb1 Lb3", {"Sc1"}),  # Winning comes before blocking.
        ("otrio", "Sa1 La3 Mc2 Lb3", {"Lc3"}),
        ("otrio:num_players=3", "Sa1 La3 Ma2 Mc1 Lb3 Mb2", {"Lc3"}),  # Only the next colour.
        ("otrio:colors_per_player=2", "Sa1 La3 Ma2 Sc2 Mc1 Lb3 Lb1 Mb3", {"Lc3"}),
        ("oso:rows=3,cols=4", "Ob1 Oa2 Ob3 Oc2 Sc1", {"Sb2"}),  # Two words, where Od1 makes one.
        ("oso:rows=1,cols=4", "Oa1", {"Ob1", "Sc1", "Od1", "Sd1"}),
        ("oso:rows=1,cols=5", "Oa1 Oe1", {"Ob1", "Od1", "Sc1"}),
        ("oso:claims=manual", "Oa1, Sb1, Sd1, Oc1, pass", {"circle b1 across"}),
        ("oso:claims=manual", "Oa1 Sb1 Oc1", {"circle b1 across"}),
    ],
)
def test_greedy(spec, moves, expected):
    assert moves_chosen(make_agent("greedy", spec, seed=0), position(spec, moves)) == expected


def test_greedy_ignores_a_threat_that_lacks_its_ring():
    state = position("otrio", "Ma1 La3 Sc2 Lb1 Mb3 Lb3")
    assert len(moves_chosen(make_agent("greedy", "otrio", seed=0), state)) > 1


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("minmax", "no agent or file 'minmax'; give random, greedy, minimax"),
        ("greedy:depth=2", "it takes none"),
        ("minimax:dept=2", "its options are depth, seconds"),
        ("minimax:depth=0", "depth must be a whole number from 1"),
        ("minimax:seconds=inf", "seconds must be a number"),
        ("x" * 5000, "no agent or file"),
        ("", "no agent or file"),
        (None, "None is not an agent"),
    ],
)
def test_bad_agent_specs(spec, message):
    with pytest.raises(InputError, match=message):
        make_agent(spec, "otrio")


def test_an_agent_refuses_another_game_but_not_another_reward():
    agent = make_agent("minimax", "oso", seed=0)
    assert agent.act(position("oso:reward=points", "Oa1 Sb1")) == 2
    with pytest.raises(InputError, match="made for oso, not for oso:rows=9"):
        agent.act(position("oso:rows=9", ""))
