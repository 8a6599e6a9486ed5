"""What holds for every kind of agent, however it is called."""

import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from osotrio.agents import GameRecord, make_agent, solve, write_records
from osotrio.envs import InputError, State, make_game

AGENTS = [
    "random",
    "greedy",
    "minimax",
    "mcts:simulations=300",
    "expert:empties=20",
    "pretrained:simulations=0",
    "pretrained:simulations=16",
    lambda observation, mask: mask.argmax(),
    types.SimpleNamespace(act=lambda state: state.legal_actions()[0]),
]


@pytest.fixture(scope="module")
def endings():
    greedy, states = make_agent("greedy", "oso", seed=1), []
    for _ in range(12):
        states.append(state := greedy.game.new_state())
        for _ in range(44):
            state.apply(greedy.act(state))
    return states


@pytest.mark.parametrize("spec", AGENTS)
def test_threads_that_share_it_get_legal_moves(spec, endings):
    agent = make_agent(spec, "oso", seed=0)
    with ThreadPoolExecutor(4) as pool:
        actions = list(pool.map(agent.act, endings))
    assert all(move in state.legal_actions() for move, state in zip(actions, endings, strict=True))
    if agent.deterministic:
        assert actions == [agent.act(state) for state in endings]


@pytest.mark.parametrize("spec", AGENTS)
def test_every_entry_refuses_what_is_not_its_position(spec):
    agent, finished = make_agent(spec, "oso", seed=0), make_game("oso").new_state()
    finished.forfeit()
    entries = [agent.act, agent.choose, lambda state: agent.act_many([state])]
    others = [make_game(other).new_state() for other in ("otrio", "oso:rows=3,cols=3")]
    for entry in entries + ([agent.analyze] if hasattr(agent, "analyze") else []):
        for wrong in (*others, finished, finished.array, None):
            with pytest.raises(InputError):
                entry(wrong)
    with pytest.raises(AttributeError, match="make another agent"):
        agent.game = others[0].game


def test_other_entries_check_their_input_too(tmp_path):
    game = make_game("oso")
    for attempt in (
        lambda: State(game, np.zeros(3, np.int32)),
        lambda: State(game, game.new_state().array.astype(np.int8)),
        lambda: game.new_state().observation(0, "maybe"),
        lambda: game.symmetries()[1].observation(np.zeros((4, 16, game.observation_shape[2]))),
        lambda: solve(game),
        lambda: GameRecord.of(game),
        lambda: write_records(tmp_path / "games.jsonl", [game.new_state()]),
    ):
        with pytest.raises(InputError):
            attempt()


def test_search_gives_a_position_the_same_move_alone_and_among_others(endings):
    agent = make_agent("pretrained:simulations=16", "oso")
    alone = [agent.act(state) for state in endings]
    assert agent.act_many(endings) == alone
    assert agent.act_many(endings[::-1]) == alone[::-1]
