import collections
import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from osotrio.agents import read_records, tournament
from osotrio.envs import InputError
from osotrio.train.cli.main import main
from support import DATA

FIELD = ["greedy", "random", "minimax:depth=2"]


def first_move(observation, mask):
    return mask.argmax()


def by_name(results):
    return {standing.agent: standing for standing in results.standings}


@pytest.mark.parametrize(
    ("spec", "seatings"),
    [
        ("oso:rows=4,cols=4,reward=points", {"gr", "rg"}),
        ("otrio:num_players=3", {"grr", "rgr", "rrg", "rgg", "grg", "ggr"}),
        ("otrio:num_players=4,teams=true", {"grgr", "rgrg"}),
    ],
)
def test_seats_rotate_over_shared_openings(spec, seatings):
    results = tournament(["greedy", "random"], spec, games=60, workers=1)
    openings = collections.defaultdict(list)
    for record in results.records:
        openings["".join(name[0] for name in record.agents)].append(record.moves[:2])
    assert set(openings) == seatings
    (shared,) = set(map(tuple, openings.values()))
    assert len(set(shared)) == 60 // len(seatings)
    greedy, anchor = results.standings
    assert greedy.rating.low > 0 == anchor.rating.value
    assert greedy.against["random"] + anchor.against["greedy"] == pytest.approx(1)


def test_workers_change_no_game():
    field = {
        "function": lambda observation, mask: mask.argmax(),
        "a": "greedy",
        "b": "mcts:simulations=20",
    }
    alone, together = (tournament(field, "otrio", games=24, workers=count) for count in (1, 2))
    assert (alone.records, alone.standings) == (together.records, together.standings)


def raises(observation, mask):
    raise KeyError("\x1b[2Jno idea")


@pytest.mark.parametrize(
    ("culprit", "reason"),
    [
        (raises, "no idea' (test_tournament.py, line"),
        (lambda observation, mask: sys.exit(1), "raised SystemExit"),
        (lambda observation, mask: mask.argmin(), "is illegal"),
        (lambda observation, mask: None, "None is not an action"),
        (lambda observation, mask: time.sleep(0.4) or mask.argmax(), "took over 0.3 s"),
        (lambda observation, mask: time.sleep(3600), "took over 0.3 s"),
    ],
)
def test_a_faulty_agent_forfeits_and_costs_no_other_result(culprit, reason):
    def play(third):
        field = {"greedy": "greedy", "random": "random", "third": third}
        return tournament(
            field, "otrio", games=2, workers=1, move_seconds=0.3 if "took" in reason else None
        )

    results = play(culprit)
    third = by_name(results)["third"]
    assert (third.forfeits, third.score) == (4, 0)
    assert reason in third.first_forfeit
    assert "third forfeited 4" in repr(results)
    assert "\x1b" not in repr(results)
    assert results.records[:2] == play(first_move).records[:2]


def test_a_forfeit_at_a_table_of_three_is_no_win_for_the_offenders_other_seat():
    results = tournament([raises, "random"], "otrio:num_players=3", games=6, workers=1)
    assert by_name(results)["raises"].score == 0


def test_deterministic_agents_games_count_once(monkeypatch):
    monkeypatch.setattr(first_move, "deterministic", True, raising=False)
    results = tournament(
        {"a": first_move, "b": first_move}, "otrio", games=10, opening_moves=0, workers=1
    )
    assert (results.repeats_dropped, results.standings[0].games) == (8, 2)


def test_a_stopped_tournament_goes_on_to_the_same_end(tmp_path):
    def stop(done, total):
        if done >= 30:
            raise KeyboardInterrupt

    settings = {"game": "otrio", "games": 20, "workers": 1}
    with pytest.raises(KeyboardInterrupt):
        tournament(FIELD, out=tmp_path, on_progress=stop, **settings)
    games = tmp_path / "games.jsonl"
    games.write_bytes(games.read_bytes()[:-20])
    counts = []
    resumed = tournament(
        FIELD, out=tmp_path, on_progress=lambda done, _: counts.append(done), **settings
    )
    assert (counts[0], counts[-1]) == (29, 60)
    assert resumed.records == tournament(FIELD, **settings).records == tuple(read_records(games))
    with pytest.raises(InputError, match="holds a tournament with seed 0, not 1"):
        tournament(FIELD, out=tmp_path, seed=1, **settings)


def test_ctrl_c_saves_and_resume_finishes(tmp_path, capsys):
    command = [
        sys.executable,
        "-c",
        "import sys; from osotrio.train.cli.main import main; sys.exit(main())",
    ]
    flags = [
        "tournament",
        *FIELD,
        "--game",
        "otrio",
        "--games",
        "2000",
        "--workers",
        "2",
        "--out",
        tmp_path,
    ]
    games = tmp_path / "games.jsonl"
    with subprocess.Popen(
        [*command, *flags], stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        while not games.exists() and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGINT)
        message = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert message.endswith(f"osotrio tournament --resume {tmp_path}\n")
    assert "Traceback" not in message
    assert len(games.read_bytes().splitlines()) < 6000
    assert main(["tournament", "--resume", str(tmp_path), "--workers", "1", "--json"]) == 0
    assert [each["games"] for each in json.loads(capsys.readouterr().out)["standings"]] == [
        4000
    ] * 3


def test_names_stay_text_in_every_file(tmp_path):
    names = ["=1+1", '[bold]$\\frac$, "x" 名']
    results = tournament(
        dict.fromkeys(names, "random"), "otrio", games=2, anchor="greedy", workers=1, out=tmp_path
    )
    assert by_name(results)["greedy"].rating.value == 0
    assert all(name in repr(results) for name in names)
    with (tmp_path / "results.csv").open(encoding="utf-8") as file:
        assert {row["agent"] for row in csv.DictReader(file)} == {"'=1+1", names[1], "greedy"}
    assert json.loads((tmp_path / "results.json").read_text())["agents"] == [*names, "greedy"]
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")


def test_a_folder_knows_what_is_behind_each_name(tmp_path, monkeypatch, capsys):
    settings = {"game": "otrio", "games": 2, "workers": 1, "out": tmp_path / "games"}
    monkeypatch.chdir(DATA / "format-1")
    assert tournament({"mine": "./otrio", "other": "random"}, **settings).anchor == "other"
    with pytest.raises(InputError, match=r"the agent 'the model \w+', not 'greedy'"):
        tournament({"mine": "greedy", "other": "random"}, **settings)
    monkeypatch.chdir(tmp_path)
    assert main(["tournament", "--resume", "games"]) == 0
    assert "2 of 2 games were already there" in capsys.readouterr().err


def test_a_folder_never_makes_us_import(tmp_path, capsys):
    tournament(FIELD, "otrio", games=2, workers=1, out=tmp_path)
    settings = tmp_path / "tournament.json"
    settings.write_text(settings.read_text().replace('"random"', '"python:this.s"'))
    assert main(["tournament", "--resume", str(tmp_path)]) == 2
    assert "name this agent again" in capsys.readouterr().err
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    ("agents", "settings", "cause"),
    [
        (["random"], {}, "at least two"),
        (["random", "RANDOM"], {}, "random is entered twice"),
        (["random"] * 65, {}, "up to 64 agents"),
        (FIELD, {"games": 100_000}, "the limit is 200,000"),
        (FIELD, {"anchor": "nobody"}, "the anchor: there is no agent"),
        ("random", {}, "give a list"),
    ],
)
def test_bad_settings_are_named(agents, settings, cause):
    with pytest.raises(InputError, match=cause):
        tournament(agents, "otrio", **settings)


def test_a_worker_that_dies_costs_no_game_unless_it_always_does(tmp_path):
    def dying_until(flag):
        def last_legal(observation, mask):
            if not flag.exists():
                (tmp_path / "died").touch()
                os._exit(1)
            return mask.nonzero()[0][-1]

        return {"fragile": last_legal, "random": "random"}

    survived = tournament(dying_until(tmp_path / "died"), "otrio", games=20, workers=2)
    calm = tournament(dying_until(tmp_path / "died"), "otrio", games=20, workers=1)
    assert survived.records == calm.records
    with pytest.raises(ChildProcessError, match="between fragile, random"):
        tournament(dying_until(tmp_path / "never"), "otrio", games=20, workers=2)


@pytest.mark.parametrize(
    "zeros", [lambda text: text + b"\0" * 900, lambda text: b"\0" * 300 + text[300:]]
)
def test_it_goes_on_after_a_crash_left_zero_bytes(tmp_path, zeros):
    settings = {"game": "otrio", "games": 4, "workers": 1, "out": tmp_path}
    whole, games = tournament(FIELD, **settings), tmp_path / "games.jsonl"
    games.write_bytes(zeros(b"".join(games.read_bytes().splitlines(keepends=True)[:6])))
    assert tournament(FIELD, **settings).records == whole.records


def test_it_goes_on_after_its_folder_or_a_model_has_moved(tmp_path, monkeypatch, capsys):
    shutil.copytree(DATA / "format-1" / "otrio", tmp_path / "old" / "runs" / "mine")
    monkeypatch.chdir(tmp_path)
    field = ["old/runs/mine:simulations=0", "random"]
    tournament(field, games=2, workers=1, out="old/runs/games")
    (tmp_path / "old").rename("new")
    assert main(["tournament", "--resume", "new/runs/games"]) == 0
    (tmp_path / "new" / "runs" / "mine").rename("other")
    assert main(["tournament", "--resume", "new/runs/games"]) == 2
    assert "give its new path" in capsys.readouterr().err
    assert main(["tournament", "other:simulations=0", "--resume", "new/runs/games"]) == 0


def test_games_that_could_not_be_read_again_are_refused_first(tmp_path):
    game, out = "oso:rows=26,cols=26,diagonals=true,claims=manual", tmp_path / "games"
    with pytest.raises(InputError, match="too large a record file"):
        tournament(["random", "greedy"], game, games=100_000, opening_moves=0, out=out)
    assert not out.exists()


def test_no_escape_code_reaches_the_csv(tmp_path):
    tournament({"\x1b[2Ja\nb": "random", "b": "greedy"}, "otrio", games=2, workers=1, out=tmp_path)
    lines = (tmp_path / "results.csv").read_text().splitlines()
    assert len(lines) == 3
    assert all(map(str.isprintable, lines))
