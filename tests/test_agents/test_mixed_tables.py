import csv
import io
import json

import numpy as np
import pytest

from osotrio.agents import Agent, crossplay, evaluate, tournament
from osotrio.envs import InputError, make_game
from osotrio.train.cli.main import main

THREE = "otrio:num_players=3"


class Nth(Agent):
    deterministic = True

    def __init__(self, game, place):
        super().__init__(game, f"nth {place}")
        self.place = place

    def choose(self, state):
        actions = state.legal_actions()
        return actions[self.place % len(actions)]


def played_by_hand(seated):
    state = seated[0].game.new_state()
    while not state.is_over:
        state.apply(seated[state.current_player].act(state))
    return list(state.returns())


@pytest.mark.parametrize("seats", [2, 3, 4])
def test_opponents_follow_the_agent_in_their_order(seats):
    agent, *others = agents = [Nth(f"otrio:num_players={seats}", n) for n in (0, 5, -1, 11)[:seats]]
    result = evaluate(agent, others, games=seats, opening_moves=0, records=True)
    for seat, record in enumerate(result.records):
        seated = agents[seats - seat :] + agents[: seats - seat]
        assert record.agents == tuple(each.name for each in seated)
        assert result.seats[seat].mean_return.value == played_by_hand(seated)[seat]
    assert result.to_dict()["opponents"] == [each.name for each in others]


@pytest.mark.parametrize(("game", "count"), [(THREE, 1), ("otrio:num_players=4,teams=true", 3)])
def test_a_list_needs_an_opponent_for_each_other_side(game, count):
    with pytest.raises(InputError, match=f"one for each other side, not of {count}"):
        evaluate("greedy", ["random"] * count, game)


@pytest.mark.parametrize("game", ["otrio", THREE, "otrio:num_players=4,teams=true"])
def test_the_tensor_has_each_seatings_returns(game):
    agents, seats = [Nth(game, n) for n in (0, 5, -1)], make_game(game).num_players
    table = crossplay(agents, games=3, opening_moves=0, workers=1)
    assert table.agents == ("nth 0", "nth 5", "nth -1")
    assert table.returns.shape == table.errors.shape == (3,) * seats + (seats,)
    for seating in np.ndindex(table.games.shape):
        assert table.returns[seating].tolist() == played_by_hand([agents[n] for n in seating])
    assert (table.games == 1).all()
    assert not table.errors.any()


def test_errors_are_standard_errors_and_the_files_hold_them(tmp_path):
    agents = {"=chance": "random", "$greedy": "greedy"}
    table = crossplay(agents, THREE, games=30, workers=1, out=tmp_path)
    seated = ("$greedy", "=chance", "$greedy")
    returns = np.array([each.returns for each in table.records if each.agents == seated])
    assert len(returns) == 30
    assert table.returns[1, 0, 1] == pytest.approx(returns.mean(axis=0))
    assert table.errors[1, 0, 1] == pytest.approx(returns.std(axis=0, ddof=1) / 30**0.5)
    assert json.loads((tmp_path / "results.json").read_text())["errors"] == table.errors.tolist()
    row = list(csv.DictReader(io.StringIO((tmp_path / "results.csv").read_text())))[5]
    assert [row[f"agent_{seat}"] for seat in range(3)] == ["$greedy", "'=chance", "$greedy"]
    assert float(row["return_2"]) == pytest.approx(table.returns[1, 0, 1, 2], abs=1e-4)
    assert (tmp_path / "results.png").read_bytes() == table.as_png()
    with pytest.raises(InputError, match="crossplay"):
        tournament(agents, THREE, games=30, workers=1, out=tmp_path)


def test_one_agent_and_one_game_give_no_error_estimate():
    table = crossplay(["random"], THREE, games=1, workers=1)
    assert table.returns.shape == (1, 1, 1, 3)
    assert np.isnan(table.errors).all()
    assert table.to_dict()["errors"] is None


def test_too_many_seatings_are_refused():
    with pytest.raises(InputError, match=r"9 agents have 6,561 seatings.*4,096"):
        crossplay(dict.fromkeys("abcdefghi", "random"), "otrio:num_players=4")


def test_the_command_plays_and_resumes_cross_play(tmp_path, capsys):
    flags = ["--workers", "1", "--json"]
    begun = ["random", "greedy", "--game", THREE, "--games", "4", "--out", str(tmp_path)]
    assert main(["tournament", *begun, "--crossplay", *flags]) == 0
    first = capsys.readouterr().out
    assert np.shape(json.loads(first)["returns"]) == (2, 2, 2, 3)
    games = tmp_path / "games.jsonl"
    games.write_text("".join(games.read_text().splitlines(keepends=True)[:9]))
    assert main(["tournament", "--resume", str(tmp_path), *flags]) == 0
    assert capsys.readouterr().out == first
    assert main(["tournament", "--resume", str(tmp_path), "--anchor", "greedy"]) == 2
    assert "--anchor has no effect" in capsys.readouterr().err


def test_an_opponents_forfeit_is_shared_and_shown():
    def illegal(observation, mask):
        return 99

    result = evaluate("random", ["greedy", illegal], THREE, games=9, illegal="forfeit")
    assert (result.total.score.value, result.total.opponents_forfeits) == (0.5, 9)
    assert "Games that an opponent forfeited: 9" in str(result)
    table = crossplay(["greedy", illegal], THREE, games=2, opening_moves=0, workers=1)
    assert table.forfeits[0, 1, 1].tolist() == [0, 2, 0]
    assert table.as_csv().splitlines()[4].endswith(",2")
