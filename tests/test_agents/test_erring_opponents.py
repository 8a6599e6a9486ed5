import functools

import numpy as np
import pytest

from osotrio.agents import Search, can_force_win, evaluate, make_agent
from osotrio.agents.search.exact.positions import make_positions
from osotrio.agents.search.greedy import greedy_move, move_ranks
from osotrio.envs import InputError, make_game
from osotrio.envs.core.game import after

THREE, FOUR = "otrio:num_players=3", "otrio:num_players=4"


def knows_nothing(seats):
    return lambda _, masks: (np.zeros(masks.shape), np.zeros((len(masks), seats)))


def endings(spec, rings, count):
    game, rng, found = make_game(spec), np.random.default_rng(0), []
    while len(found) < count:
        state = game.new_state()
        while not state.is_over and len(state.moves) < rings:
            state.apply(greedy_move(state, rng))
        found += [] if state.is_over else [state]
    return found


def plain_values(state, seat, rate):
    """Expectimax over the whole tree, in which all but `seat` err."""
    if state.is_over:
        return np.array(state.returns())
    mover, legal = state.current_player, state.legal_actions()
    ranks = move_ranks(state.game, state.array[None])[0][legal]
    sound = [action for action, rank in zip(legal, ranks, strict=True) if rank == ranks.max()]
    value_of = functools.partial(plain_values, seat=seat, rate=rate)
    values = np.array([value_of(after(state, action)) for action in sound])
    best = values[values[:, mover] > values[:, mover].max() - 1e-7].mean(axis=0)
    if mover == seat or best[mover] == 1:
        return best
    if len(sound) == 1 < len(legal) and not after(state, sound[0]).is_over:
        slip = after(state, next(action for action in legal if action not in sound))
        return best + 0.03 * rate * (value_of(slip) - best)
    return best + rate * (values.mean(axis=0) - best)


@pytest.mark.parametrize("spec", [THREE, FOUR])
def test_proven_values_are_those_of_plain_expectimax(spec):
    states, seats = endings(spec, 21, 60), make_game(spec).num_players
    found = Search(spec, 3000, error_rate=0.25).run(states, knows_nothing(seats))
    trusting = Search(spec, 3000).run(states, knows_nothing(seats))
    assert found.is_proven.all()
    for state, values in zip(states, found.values, strict=True):
        seat = state.current_player
        assert values[seat] == pytest.approx(plain_values(state, seat, 0.25)[seat], abs=1e-5)
    assert (np.abs(found.values - trusting.values).max(axis=1) > 0.01).sum() >= 5


def test_a_block_is_not_left_to_another_when_making_it_costs_nothing():
    """In drawn endings, some moves hold the draw only if an opponent then defends."""
    left = []
    for state in endings(THREE, 20, 400):
        seat, legal = state.current_player, state.legal_actions()
        careful, trusting = (
            {action: plain_values(after(state, action), seat, rate)[seat] for action in legal}
            for rate in (0.1, 0)
        )
        risky = {action for action in legal if trusting[action] == 0 > careful[action]}
        if risky and max(trusting.values()) == 0 <= max(careful.values()):
            left.append((state, risky))
    assert len(left) >= 10
    agent = make_agent("pretrained", THREE)
    assert not any(agent.act(state) in risky for state, risky in left)


@pytest.mark.parametrize("spec", [THREE, FOUR])
def test_the_solver_keeps_even_a_tiny_search_from_missing_or_giving_a_forced_win(spec):
    positions = make_positions(make_game(spec), 40, seed=7)
    actions = make_agent("pretrained:simulations=1", spec).act_many([s for s, _ in positions])
    for (state, values), action in zip(positions, actions, strict=True):
        assert values[action] == max(values.values())
        assert can_force_win(after(state, action), state.current_player) == (values[action] == 1)


@pytest.mark.parametrize(
    ("moves", "best"),
    [
        ("Lc3 Ma3 Sc3 Lb2 Sa2 La1 Ma1 Mb2", "Lc2"),
        ("Lc3 Sb2 Sa3 La3 Lb2 Lb3 Mb2", "Sc1"),
        ("Sa3 Mc2 Mc1 Sb1 Lc3 Ma3 Sc1 Mb2", "Sa1"),
    ],
)
def test_when_every_move_loses_it_picks_one_after_which_nobody_wins_alone(moves, best):
    state = make_game(THREE).parse_position(moves)
    assert make_agent("pretrained", THREE).act(state) == state.game.parse_move(best)


def test_only_searching_agents_among_three_or_four_allow_for_errors():
    def values(spec, game):
        state = endings(game, 6, 1)[0]
        return make_agent(spec, game).analyze(state).policy.tolist()

    for name, game, usual in (
        ("pretrained", THREE, 0.1),
        ("pretrained", FOUR, 0.25),
        ("pretrained", "otrio:colors_per_player=2", 0),
        ("pretrained-v1", THREE, 0),
    ):
        spec = f"{name}:simulations=200,solver=false"
        assert values(spec, game) == values(f"{spec},error_rate={usual}", game)
        assert values(spec, game) != values(f"{spec},error_rate=0.5", game)
    with pytest.raises(InputError, match="error_rate has no effect without search"):
        make_agent("pretrained:simulations=0,error_rate=0.2", THREE)
    with pytest.raises(InputError, match="error_rate has no effect with algorithm puct"):
        Search(THREE, 8, "puct", error_rate=0.1)


@pytest.mark.parametrize("name", ["pretrained", "pretrained-v1"])
def test_two_teams_are_played_as_two_players(name):
    games = "otrio", "otrio:num_players=4,teams=true"
    alone, teams = (make_agent(f"{name}:simulations=0", game) for game in games)
    states = [each.game.parse_position("Sa1 Lb2 Mc1") for each in (alone, teams)]
    expected, found = alone.analyze(states[0]), teams.analyze(states[1])
    assert found.policy == pytest.approx(expected.policy, abs=1e-6)
    assert found.values == pytest.approx(np.tile(expected.values, 2), abs=1e-6)
    assert evaluate(name, "perfect", games[1], games=6).seats[0].wins == 3
