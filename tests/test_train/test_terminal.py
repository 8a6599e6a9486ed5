import io
import json
import re
import signal
import sys

import pexpect
import pytest
from PIL import Image

from osotrio.agents import make_agent, read_records
from osotrio.agents.play import background
from osotrio.train.cli.board_text import marked_board
from osotrio.train.cli.main import main
from support import position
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
        ("oso:rows=13,cols=13", "pretrained"),
        ("oso:first_word_wins=true", "expert"),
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


def played(monkeypatch, capsys, typed, *flags):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed.replace(",", "\n")))
    assert main(["play", *flags]) == 0
    return capsys.readouterr().out


def test_scored_words_are_marked_with_their_scorers(monkeypatch, capsys):
    spec, moves = "oso:rows=10,cols=5", "Oa1,Sb1,Oc1,Sc2,Oc3,Se10"
    shown = played(monkeypatch, capsys, moves, "person", "--game", spec)
    assert "player_0's words: a1-c1\nplayer_1's words: c1-c3" in shown
    text = marked_board(position(spec, moves))
    colors = [(text.plain[at:end], style) for at, end, style in sorted(text.spans) if end == at + 1]
    styles = ["bold blue", "bold blue", "bold magenta", "bold red", "bold red"]
    assert colors == list(zip("OSOSO", styles, strict=True))


@pytest.mark.parametrize(
    ("game", "typed"), [("oso", "o 1 1"), ("oso", "1 1 s"), ("otrio", "m 2 2")]
)
def test_a_move_in_another_form_is_shown_the_right_one(monkeypatch, capsys, game, typed):
    shown = played(monkeypatch, capsys, typed, "person", "--game", game)
    assert re.search(f"'{typed}' is not an .* a column's letter and a row's number, as in", shown)


def test_the_prompt_says_when_a_turn_must_be_ended(monkeypatch, capsys):
    shown = played(monkeypatch, capsys, "Oa1,,", "person", "--game", "oso:claims=manual")
    assert shown.count("player_0: circle a word, or press Enter to end your turn> ") == 1


def test_undo_brings_a_game_back_and_each_is_saved_once(monkeypatch, capsys, tmp_path):
    path = tmp_path / "games.jsonl"
    played(monkeypatch, capsys, "Sa1,new,undo,new,Sa1,new,undo,Mb2", "person", "--save", str(path))
    assert [each.moves for each in read_records(path)] == [("Sa1",), ("Sa1",), ("Sa1", "Mb2")]


def test_the_first_board_does_not_wait_for_the_opponent(monkeypatch, capsys):
    made = []

    def noting(spec, *arguments):
        made.append(spec)
        return make_agent(spec, *arguments)

    monkeypatch.setattr(background, "make_agent", noting)
    assert "player_0 to move" in played(monkeypatch, capsys, "quit")
    assert not made
    assert "player_1 (pretrained) plays" in played(monkeypatch, capsys, "Mb2")
    assert made == ["pretrained"]
    assert main(["play", "minimax:depht=2"]) == 2
