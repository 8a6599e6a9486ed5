import json
import re

import pytest

from osotrio.train.cli.main import main
from support import DATA
from support.runs import tiny_flags

SAMPLE = str(DATA / "format-1" / "otrio")


def test_train_then_eval(tmp_path, capsys):
    out = tmp_path / "[bold] run"
    assert main(["train", "--json", *tiny_flags(out, game="otrio:num_players=3")]) == 0
    trained = capsys.readouterr()
    assert f"in {out}" in trained.err
    assert main(["eval", str(out), "--games", "4", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["results"] == json.loads(trained.out)["results"]


def test_the_table_has_a_row_for_each_seat_and_fits_80_columns(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    flags = ["--game", "otrio", "--opponent", "random", "--opponent", "minimax", "greedy"]
    assert main(["eval", "greedy", "--first-player", "1", *flags]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert 70 < max(map(len, lines)) <= 80
    rows = [line.split() for line in lines if "[" in line]
    assert [row[0] for row in rows] == ["0", "1", "all"] * 3
    assert not any("…" in cell for row in rows for cell in row)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit", "the commands are train, eval"),
        ("train --game chess", "the games are otrio, oso"),
        ("train --game oso:rows=99", "from 1 to 26"),
        ("train --minutes -1", "minutes must be a number"),
        ("train --minutes soon", "minutes must be a number"),
        ("eval pretrained:depth=3 --game otrio", "one with a network temperature"),
        ("sweep --seeds", "--seeds needs a value"),
        ("train --algo dqn", "algo must be ppo"),
        ("train --device tpu", "choose from auto, cpu"),
        ("train --ppo.width 2048 --ppo.layers 32 --game oso", "the limit is 50,000,000"),
        ("train --config missing.toml", "cannot read the config file missing.toml"),
        ("train --resume nowhere", "no run to resume in nowhere"),
        ("eval greedy", "name one, as in --game otrio"),
        ("eval gredy --game oso", "random, greedy, minimax"),
        ("eval greedy --game oso --opponent random minimax:ply=2", "depth, seconds"),
        ("eval greedy --game oso --games 0", "games must be"),
        ("eval greedy --game oso --first-player last", "random or alternate"),
        ("eval random --game oso:claims=manual --grade", "cannot be solved"),
        ("eval random --game oso:rows=5 --ladder", "no ladder for oso:rows=5"),
        ("eval random --game oso --ladder --opening-moves 4", "--opponent take --opening-moves"),
        ("eval random --game oso --exploit --games 4", "--opponent take --games"),
        ("eval random --game oso --grade --games 4", "--opponent take --games"),
        ("eval random --game oso --seconds 1 --save x", "--exploit takes --seconds and --save"),
        ("eval random --game oso --exploit --seconds 0", "seconds must be"),
        ("solve --game otrio:num_players=3 --seats 3", "a seat must be"),
        ("solve --game otrio:num_players=3 --seats", "at least one seat"),
        ("eval SAMPLE:depth=2", "simulations, seconds, solver"),
        ("eval pretrained --game otrio:ban_center=true", "no pretrained agent for otrio:ban"),
        ("solve --game oso:claims=manual", "cannot be solved: with claims=manual"),
        ("solve --moves Mb2 Mb2", "move 2: Mb2"),
        ("solve --board missing.txt", "cannot read the position file"),
        ("solve --seconds soon", "seconds must be a number"),
        ("tournament random greedy", "name one, as in --game otrio"),
        ("tournament random --game otrio", "at least two"),
        ("tournament --resume nowhere", "nowhere/tournament.json"),
        ("tournament random --checkpoints nowhere", "nowhere is not a run folder"),
        ("eval file:missing", "no model file missing"),
        ("eval file:\x1b[2J", "no model file \\x1b[2J"),
        ("eval SAMPLE --game oso", "a model for otrio, not for oso"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(
    tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    assert main([word.replace("SAMPLE", SAMPLE) for word in arguments.split()]) == 2
    output = capsys.readouterr()
    *waits, line = output.err.splitlines()
    assert all(re.match("osotrio: (compiling|getting ready|loading)", each) for each in waits)
    assert line.startswith("osotrio: error: ")
    assert message in line
    assert (output.out, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("train --minuts 2", "--minutes"),
        ("train --ppo.width --quiet", "Missing value for argument '--ppo.width'"),
        ("train --quiet=yes", "yes"),
        ("train --\x1b[2J", "--\\x1b[2J"),
        ("eval", "AGENT"),
    ],
)
def test_a_mistaken_flag_is_named(capsys, arguments, named):
    assert main(arguments.split()) == 2
    output = capsys.readouterr()
    assert (named in output.err, output.out) == (True, "")


def test_help(capsys):
    assert main([]) == 0
    assert "eval" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="0"):
        main(["train", "--help"])
    flags = capsys.readouterr().out
    assert "--ppo.learning-rate" in flags
    assert "None" not in flags
    assert "(default: 256; 512 in oso)" in " ".join(flags.replace("│", "").split())
    assert "(default: 2; 80% of the cells in oso)" in " ".join(flags.replace("│", "").split())


def test_eval_grades_beside_random_and_greedy(capsys):
    assert main(["eval", "perfect", "--game", "otrio", "--grade", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    rates = {each["agent"]: each["total"]["blunder_rate"]["value"] for each in report["grades"]}
    assert report["results"] == []
    assert 0 == rates["perfect"] < rates["greedy"] < rates["random"]


def test_solve_takes_moves_or_a_board_typed_or_in_a_file(tmp_path, capsys):
    (tmp_path / "moves").write_bytes(b"\xef\xbb\xbf0a1\r\n\r\nd1 o\r\n")
    (tmp_path / "board").write_bytes("o . . 0\r\n".encode("utf-16"))
    for position in (
        ["--moves", "Oa1", "Od1"],
        ["--moves", "Oa1", "--moves", "Od1"],
        ["--moves", tmp_path / "moves"],
        ["--board", tmp_path / "board"],
        ["--board", "O...", "--moves", "Od1"],
    ):
        assert main(["solve", "--game", "oso:rows=1,cols=4", "--json", *map(str, position)]) == 0
        report = json.loads(capsys.readouterr().out)
        assert (report["value"], report["best_line"]) == (-1, ["Ob1", "Sc1"])
        assert report["move_values"] == dict.fromkeys(["Ob1", "Oc1", "Sb1", "Sc1"], -1)


def test_solve_past_its_limit_prints_no_value(capsys):
    assert main(["solve", "--game", "oso:rows=6,cols=6", "--seconds", "0.2"]) == 3
    output = capsys.readouterr()
    assert output.out == ""
    assert "not solved within the limit of 0.2 seconds" in output.err
