import io
import json
import signal
import sys

import pexpect
import pytest
from PIL import Image

from osotrio.agents import read_records
from osotrio.train.cli.main import main
from support.runs import hear_hang_ups

COMMAND = ["-c", "import sys; from osotrio.train.cli.main import main; sys.exit(main())", "play"]
RECORD = {"game": "otrio", "moves": "Mb2 Sa1 Sb1 Sa2 Mc3 Sa3", "agents": ["[red]\x1b[2J", "b"]}


def start(folder, *flags):
    return pexpect.spawn(
        sys.executable,
        [*COMMAND, *flags],
        cwd=folder,
        encoding="utf-8",
        timeout=120,
        preexec_fn=hear_hang_ups,
    )


def test_a_game_through_a_terminal(tmp_path):
    (tmp_path / "mine.py").write_text("def last(planes, mask):\n    return mask.nonzero()[0][-1]\n")
    with start(tmp_path, "python:mine.last", "--save", "games.jsonl") as terminal:
        for typed, answer in (
            ("hint", "win: Mb2"),
            ("b2 m", "plays Lc3"),
            ("MB2", "already holds a medium ring"),
            ("unod", "did you mean undo?"),
            ("undo", "player_0 to move"),
            ("small a1", "plays Lc3"),
            ("a1=M", "plays Lb3"),
            (" l@A1. ", "player_0 won"),
            ("quit", "Saved as game 1"),
        ):
            terminal.expect_exact("> ")
            terminal.sendline(typed)
            terminal.expect_exact(answer)
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0
    (record,) = read_records(tmp_path / "games.jsonl")
    assert (record.moves, record.returns) == (("Sa1", "Lc3", "Ma1", "Lb3", "La1"), (1, -1))


@pytest.mark.parametrize(
    ("leave", "statuses"),
    [
        (lambda terminal: terminal.sendintr(), [130]),
        (lambda terminal: terminal.kill(signal.SIGTERM), [143]),
        (lambda terminal: terminal.ptyproc.fileobj.close(), [0, 1, 129]),
    ],
    ids=["ctrl-c", "sigterm", "closed"],
)
def test_leaving_keeps_the_unfinished_game(tmp_path, leave, statuses):
    with start(tmp_path, "random", "--seat", "1", "--save", "games.jsonl") as terminal:
        terminal.expect_exact("player_1> ")
        leave(terminal)
        assert terminal.wait() in statuses
    (record,) = read_records(tmp_path / "games.jsonl")
    assert len(record.moves) == 1


def test_a_file_that_cannot_be_saved_to_is_refused_before_the_game(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["play", "random", "--save", str(tmp_path / "file" / "games.jsonl")]) == 2
    assert "cannot save to" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("game", "opponent"),
    [
        ("otrio", "pretrained"),
        ("oso:rows=3,cols=3", "perfect"),
        ("oso:rows=5,cols=5", "pretrained"),
        ("oso:rows=13,cols=13", "expert"),
    ],
)
def test_the_default_opponent_is_the_strongest_for_the_game(game, opponent, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO(""))
    assert main(["play", "--game", game, "--seat", "1"]) == 0
    assert f"player_0 ({opponent}) plays" in capsys.readouterr().out


def test_replay_marks_blunders_and_exports_a_gif(tmp_path, capsys):
    path, gif = tmp_path / "games.jsonl", tmp_path / "game.gif"
    path.write_text(json.dumps(RECORD))
    assert main(["replay", str(path), "--gif", str(gif)]) == 0
    output = capsys.readouterr().out
    assert "5. player_0 Mc3?? turned a win into a loss" in output
    assert r"player_0: [red]\x1b[2J" in output
    with Image.open(gif) as animation:
        assert animation.n_frames == 7
    assert main(["replay", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["moves"][4]["mark"] == "??"
    assert main(["replay", str(path), "--number", "2"]) == 2
    assert main(["replay", str(path), "--gif", str(path)]) == 2
    assert json.loads(path.read_text()) == RECORD


def test_a_word_is_circled_by_its_ends(monkeypatch, capsys):
    typed = "Oa1\n\nSb1\n\nOc1\ncircle b1\ncircle a1 b1\nCircle C1-A1\n"
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    assert main(["play", "person", "--game", "oso:rows=1,cols=3,claims=manual"]) == 0
    shown = capsys.readouterr().out
    assert shown.count("by its two ends") == 2
    assert "not the two ends of a word" in shown
    assert "player_0 won" in shown
