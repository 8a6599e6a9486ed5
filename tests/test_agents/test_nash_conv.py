import copy
import json
import zlib

import numpy as np
import pytest

from osotrio.agents import Agent, make_agent, nash_conv
from osotrio.agents.search.greedy import greedy_move, ranked_moves
from osotrio.envs import InputError, make_game
from osotrio.envs.core.game import after

THREE = "otrio:num_players=3"


class Habitual(Agent):
    """Greedy, with its ties broken by the position alone."""

    deterministic = True

    def choose(self, state):
        return greedy_move(state, np.random.default_rng(zlib.crc32(state.array.tobytes())))


def begun_late(spec, rings, seed):
    """The game, but from a position that plain recursion can finish."""
    game, rng = copy.copy(make_game(spec)), np.random.default_rng(seed)
    state = game.new_state()
    while len(state.moves) < rings:
        state.apply(greedy_move(state, rng))
        state = game.new_state() if state.is_over else state
    game.new_state = lambda *_: state.clone()
    return game


def plain_best(agent, state, seat):
    if state.is_over:
        return state.returns()[seat]
    actions = state.legal_actions() if state.current_player == seat else [agent.act(state)]
    return max(plain_best(agent, after(state, action), seat) for action in actions)


@pytest.mark.parametrize(
    ("spec", "rings"),
    [
        (THREE, 14),
        ("otrio:num_players=4", 13),
        ("otrio:num_players=4,teams=true", 7),
        ("oso:rows=1,cols=7", 0),
        ("oso:rows=1,cols=7,reward=points", 1),
    ],
)
def test_it_agrees_with_plain_recursion(spec, rings):
    values = []
    for seed in range(6 if rings else 1):
        game = begun_late(spec, rings, seed)
        agent, start = Habitual(game, "habitual"), game.new_state()
        found = nash_conv(agent, seconds=3600)
        returns = [plain_best(agent, start, seat) for seat in range(game.num_players)]
        usual = start.clone()
        while not usual.is_over:
            usual.apply(agent.act(usual))
        assert found.is_exact
        assert list(found.returns) == list(usual.returns())
        assert found.gains == pytest.approx(np.subtract(returns, usual.returns()))
        assert found.value == pytest.approx(sum(returns))
        for seat, record in enumerate(found.records):
            state = start.clone()
            for move in record.moves[rings:]:
                assert state.current_player == seat or agent.act(state) == game.parse_move(move)
                state.apply(move)
            assert state.returns()[seat] == returns[seat]
        values.append(found.value)
    assert any(values)


def test_perfect_play_between_two_is_an_equilibrium():
    found = nash_conv("pretrained", "otrio", seconds=3600)
    assert (found.value, found.returns, found.is_exact) == (0, (1, -1), True)


def test_a_search_that_is_cut_short_is_a_lower_bound():
    found = nash_conv("pretrained:simulations=16", "otrio:num_players=4", seconds=1e-6)
    assert not found.is_exact
    assert min(found.gains) >= 0
    assert "at least" in str(found)


def test_the_bound_for_an_agent_that_samples_lies_below_the_truth():
    game = make_game("oso:rows=1,cols=5")

    def expected(state, seat, deviates):
        if state.is_over:
            return state.returns()[seat]
        values = [expected(after(state, a), seat, deviates) for a in state.legal_actions()]
        return max(values) if deviates and state.current_player == seat else np.mean(values)

    start = game.new_state()
    truth = sum(expected(start, seat, True) - expected(start, seat, False) for seat in range(2))
    found = nash_conv("random", game, seconds=3)
    assert (found.is_exact, found.uses_chance) == (False, True)
    assert found.interval.value == pytest.approx(found.value)
    assert 0 < found.value <= found.interval.high
    assert 2 * found.interval.low - found.value < truth
    assert json.loads(found.as_json())["interval"]["low"] == found.interval.low


def test_chance_is_found_in_an_agent_that_does_not_declare_it():
    class Undeclared(Agent):
        rng = np.random.default_rng(0)

        def choose(self, state):
            return ranked_moves(state, self.rng)[0]

    found = nash_conv(Undeclared(THREE, "undeclared"), seconds=0.5)
    assert (found.uses_chance, found.is_exact, len(found.records)) == (True, False, 3)
    assert "95% interval" in str(found)


def test_bad_seconds_are_refused():
    with pytest.raises(InputError, match="seconds"):
        nash_conv(make_agent("greedy", THREE), seconds=0)
