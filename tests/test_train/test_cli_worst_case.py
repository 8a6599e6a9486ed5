import json

from osotrio.agents import exploit, read_records
from osotrio.agents.arena import worst_case
from osotrio.agents.widgets import Replay
from osotrio.train.api import fit
from osotrio.train.cli.main import main
from support.runs import tiny

NETWORK = "pretrained-v1:simulations=0"


def printed(capsys, arguments):
    assert main([*arguments.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_games_that_exploit_saves_can_be_replayed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    game = "otrio:colors_per_player=2"
    report = printed(capsys, f"eval {NETWORK} --game {game} --exploit --save lost.jsonl")
    cases = [(case["seat"], case["value"], case["game_value"]) for case in report["worst_cases"]]
    assert (report["results"], cases) == ([], [(0, -1, 1), (1, -1, -1)])
    records = read_records("lost.jsonl")
    assert [record.returns for record in records] == [(-1, 1), (1, -1)]
    assert Replay(records[0]).mistakes
    assert main(["replay", "lost.jsonl"]) == 0


def test_the_ladder_says_which_rung_trained_the_agent(capsys):
    report = printed(capsys, f"eval {NETWORK} --game oso --ladder --games 2")
    assert report["used_in_training"] == ["greedy"]
    assert [each["opponent"] for each in report["ladder"]][6] == "expert:empties=24"


def test_a_run_ends_with_its_exact_worst_case(tmp_path):
    run = fit(tiny(tmp_path), quiet=True)
    cases = json.loads((tmp_path / "evaluation.json").read_text())["worst_cases"]
    assert [(case["value"], case["is_exact"]) for case in cases] == [
        (exploit(tmp_path, seat=seat).value, True) for seat in range(2)
    ]
    assert "The worst case" in str(run)


def test_solve_lists_the_coalitions_or_answers_for_those_asked(capsys):
    def answers(flags):
        found = printed(capsys, f"solve --game otrio:num_players=3 {flags}")["coalitions"]
        return [(each["seats"], each["can_force_win"]) for each in found]

    assert [seats for seats, can in answers("") if can] == [[0, 1], [0, 2], [1, 2]]
    assert answers("--seats 2 --seats 1,0") == [([2], False), ([0, 1], True)]


def test_ctrl_c_prints_the_finished_parts(monkeypatch, capsys):
    def interrupted_in_seat_one(agent, game, seat, *arguments, **options):
        if seat:
            raise KeyboardInterrupt
        return exploit(agent, game, seat)

    monkeypatch.setattr(worst_case, "exploit", interrupted_in_seat_one)
    assert main(["eval", NETWORK, "--game", "otrio", "--grade", "--exploit"]) == 130
    output = capsys.readouterr().out
    assert all(part in output for part in ("thrown away", "seat 0: Mb2", "Another seat"))


def test_flags_that_the_ladder_does_not_take_are_pointed_out(capsys):
    flags = "--game otrio --ladder --games 2 --opponent random --first-player 1"
    assert main(["eval", "greedy", *flags.split()]) == 0
    assert "--opponent take --first-player" in capsys.readouterr().err


def test_with_three_players_it_is_nash_conv_that_is_shown(tmp_path, capsys):
    run = fit(tiny(tmp_path / "run", game="otrio:num_players=3"), quiet=True)
    stored = json.loads((run.folder / "evaluation.json").read_text())
    report = printed(capsys, f"eval {run.folder} --exploit --save {tmp_path}/won.jsonl")
    for each in (stored, report):
        assert "worst_cases" not in each
        assert (each["nash_conv"]["value"], each["nash_conv"]["is_exact"]) == (3, True)
    assert [r.returns[n] for n, r in enumerate(read_records(tmp_path / "won.jsonl"))] == [1, 1, 1]
    assert "NashConv of" in str(run)
