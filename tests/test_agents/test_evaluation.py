import json

import numpy as np
import pytest

from osotrio.agents import Agent, evaluate
from osotrio.agents.arena.report import Report
from osotrio.agents.arena.statistics import mean, proportion
from osotrio.envs import IllegalMoveError, InputError, make_game


class Scripted(Agent):
    def __init__(self, spec, choose, deterministic=False, name="scripted"):
        super().__init__(spec, name)
        self._choose, self.deterministic = choose, deterministic

    def choose(self, state):
        return self._choose(state)


def first_legal(state):
    return state.legal_actions()[0]


@pytest.mark.parametrize(
    ("spec", "seats"),
    [("otrio:num_players=3", 3), ("otrio:num_players=4,teams=true", 2), ("oso:rows=4,cols=4", 2)],
)
def test_every_seat_plays_its_share(spec, seats):
    result = evaluate("greedy", "random", spec, games=239)
    assert [tally.games for tally in result.seats] == [240 // seats] * seats
    for tally in (*result.seats, result.total):
        assert tally.wins + tally.draws + tally.losses == tally.games
        assert tally.win_rate.low < tally.wins / tally.games < tally.win_rate.high + 1e-9
        assert tally.score.value == pytest.approx((tally.wins + tally.draws / seats) / tally.games)
        assert tally.mean_return.low > 0


def test_results_are_by_the_agents_seat():
    # One row of seven is a win for whoever starts.
    spec = "oso:rows=1,cols=7,first_word_wins=true"
    for starter in (0, 1):
        result = evaluate(
            "minimax:depth=7", "minimax:depth=7", spec, games=40, first_player=starter
        )
        assert result.seats[starter].wins == result.seats[1 - starter].losses == 20


def test_the_seed_fixes_the_results():
    def play(seed):
        return evaluate("random", "random", "otrio", games=60, seed=seed).total

    assert play(1) == play(1) != play(2)


def test_seats_share_their_openings():
    def noting_openings(seen):
        def choose(state):
            if len(state.legal_actions()) == 2 * (16 - 3):
                seen.append(str(state))
            return first_legal(state)

        return Scripted("oso:rows=4,cols=4", choose)

    agents, opponents = [], []
    evaluate(noting_openings(agents), noting_openings(opponents), games=20, opening_moves=3)
    assert sorted(agents) == sorted(opponents)
    assert len(set(agents)) == 10


@pytest.mark.parametrize("declared", [True, False])
def test_one_game_is_not_counted_200_times(declared):
    agent = Scripted("otrio", first_legal, deterministic=declared)
    result = evaluate(agent, agent, games=400, opening_moves=0)
    assert [(tally.games, tally.distinct_games) for tally in result.seats] == [(1, 1), (1, 1)]
    assert result.seats[0].win_rate.low < 0.25
    assert "variety): 398" in str(result)


def test_deterministic_agents_get_random_openings():
    agent = Scripted("otrio", first_legal, deterministic=True)
    result = evaluate(agent, agent, games=400)
    assert result.opening_moves == 2
    assert 300 < result.total.games == result.total.distinct_games


def test_a_slow_agent_forfeits():
    now = [0.0]

    def dawdle(state):
        now[0] += 2
        return first_legal(state)

    slow = Scripted("otrio", dawdle)
    arguments = {"games": 20, "opening_moves": 2, "clock": lambda: now[0]}
    assert evaluate(slow, "random", move_seconds=1, **arguments).total.forfeits == 20
    assert evaluate(slow, "random", move_seconds=3, **arguments).total.forfeits == 0
    assert evaluate("random", slow, "otrio", move_seconds=1, **arguments).total.wins == 20


def test_an_illegal_move_raises_or_forfeits():
    stubborn = Scripted("oso", lambda state: 0)
    with pytest.raises(IllegalMoveError, match="scripted in seat 0: Oa1"):
        evaluate(stubborn, "random", games=4)
    assert evaluate(stubborn, "random", games=4, illegal="forfeit").total.forfeits == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"games": 0}, "games must be"),
        ({"seed": -1}, "seed must be"),
        ({"opening_moves": 27}, "from 0 to 26"),
        ({"opening_moves": 20}, "use fewer opening moves"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate("random", "random", "otrio", **arguments)


def test_names_stay_text_in_the_table():
    name = "[red]x\x1b[2J"
    result = evaluate(Scripted("otrio", first_legal, name=name), "random", games=4)
    assert str(result).startswith("[red]x\\x1b[2J against random in otrio")
    assert json.loads(Report([result]).as_json())["results"][0]["agent"] == name


def test_wilson_interval():
    assert proportion(8, 10) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)


@pytest.mark.parametrize("probabilities", [(0.4, 0.2, 0.4), (0.01, 0.02, 0.97)])
def test_the_interval_of_a_mean_covers_the_truth(probabilities):
    rng, truth = np.random.default_rng(0), probabilities[2] - probabilities[0]
    estimates = [mean(rng.choice([-1, 0, 1], 100, p=probabilities), -1, 1) for _ in range(500)]
    assert np.mean([low <= truth <= high for _, low, high in estimates]) >= 0.93
    assert np.mean([high - low for _, low, high in estimates]) < 0.4


def test_equal_margins_do_not_prove_that_none_is_larger():
    state = make_game("oso:rows=1,cols=7,reward=points").new_state()
    for move in ["Oa1", "Sb1", "Oc1", "Od1", "Oe1", "Of1"]:
        state.apply(move)
    behind, ahead = evaluate("random", "random", state.game, games=20, openings=[state]).seats[::-1]
    assert behind.mean_return.low < behind.mean_return.value == -1
    assert ahead.mean_return.high > ahead.mean_return.value == 1
