"""A figure belongs to what it is printed for: the network, the seat and the game's own returns."""

import numpy as np
import pytest
import torch

from osotrio.agents import evaluate, grade, ladder, make_agent, solve, tournament
from osotrio.envs import InputError, make_game
from osotrio.train.api import fit
from support import DATA, position
from support.runs import tiny

SMALL = "oso:rows=4,cols=4"
DEAD = "Sa1 Sb1 Sc1 Sd1 Sa2 Sb2 Sc2 Sd2 Sa3 Sb3 Sc3 Sd3 Sa4 Sd4"


class Zeros(torch.nn.Module):
    def forward(self, planes):
        return torch.zeros(len(planes), 32), torch.zeros(len(planes), 2)


def blunder_rate(agent):
    return grade(agent).total.blunder_rate.value


def test_the_solver_helps_only_when_asked_or_shipped():
    stored = DATA / "format-1" / "oso"
    for player in (Zeros(), stored, make_agent(stored, SMALL)):
        assert blunder_rate(make_agent(player, SMALL, simulations=1)) > 0.1
        helped = make_agent(player, SMALL, simulations=1, solver=True)
        assert blunder_rate(helped) == 0
        assert "solver=true" in helped.name.lower()
    assert blunder_rate(make_agent("pretrained-v1:simulations=1", SMALL)) == 0


def test_new_options_keep_an_agents_others():
    agent = make_agent("pretrained:simulations=4,solver=false", SMALL)
    assert make_agent(agent, simulations=8).name == "pretrained:simulations=8,solver=false"
    assert make_agent(agent, solver=True).name == "pretrained:simulations=4"
    with pytest.raises(InputError, match="would undo the temperature"):
        make_agent(make_agent(agent, temperature=1), simulations=8)
    with pytest.raises(InputError, match="seconds has no effect"):
        make_agent("pretrained:simulations=0,seconds=1", SMALL)


@pytest.mark.parametrize(
    ("spec", "sides"),
    [("otrio:num_players=3", 3), ("otrio:num_players=4", 4), ("otrio:num_players=4,teams=true", 2)],
)
def test_a_score_is_the_share_of_the_wins(spec, sides):
    result = evaluate("greedy", "greedy", spec, games=1200)
    total = result.total
    assert total.draws > 0
    assert total.score.value == pytest.approx((total.wins + total.draws / sides) / total.games)
    assert total.score.low < result.par == result.to_dict()["par"] == 1 / sides < total.score.high
    assert f"Par is {1 / sides:.3f}" in str(result)


def test_the_other_tables_show_par_too():
    assert "Par is 0.33" in str(ladder("random", "otrio:num_players=3", games=1))
    even = tournament({"a": "greedy", "b": "greedy"}, "otrio:num_players=3", games=600, workers=1)
    assert "Par is 0.50" in str(even)
    assert even.standings[0].score == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("spec", ["pretrained", "pretrained-v1", "pretrained:simulations=0"])
def test_a_proven_draw_is_worth_nothing_to_either_seat(spec):
    state = position(SMALL, DEAD)
    assert solve(state).value == 0
    values = make_agent(spec, SMALL).analyze(state).values
    assert values == pytest.approx([0, 0], abs=0.05 if "simulations" in spec else 1e-6)


def test_a_proven_win_keeps_its_value_and_with_points_its_margin():
    for spec in (SMALL, f"{SMALL},reward=points"):
        state = position(spec, "Oa1 Sb1 Sd1 Sa2 Sb2 Sc2 Sd2 Oa3 Sb3 Sd3 Sa4 Sb4 Sc4 Sd4")
        value = solve(state).value
        values = make_agent("pretrained", spec).analyze(state).values
        assert values[state.current_player] == -values[1 - state.current_player] == value
    assert value > 1


def test_ppos_values_leave_out_its_draw_penalty(tmp_path):
    """Its value head has learned that a draw costs 0.9."""
    agent = fit(tiny(tmp_path, game=SMALL), quiet=True).agent
    agent.model.network.value_bias.data.fill_(-0.9)
    for each in (agent, make_agent(agent, simulations=8)):
        assert each.analyze(position(SMALL, DEAD)).values.tolist() == [0, 0]
    empty = make_game(SMALL).new_state()
    assert np.array_equal(agent.analyze(empty).values, agent.analyze(empty).values)
