"""Saving changes a file's content alone, and loses nothing that was there."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from osotrio.agents import GameRecord, read_records, write_records
from osotrio.agents.arena.records import add_record
from osotrio.agents.play.review import pick_record
from osotrio.envs import InputError
from osotrio.util import files
from support import position


def record(seed=0):
    return GameRecord.of(position("otrio", "Mb2 Sa1"), seed=seed)


@pytest.mark.parametrize("save", [add_record, write_records])
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_links_and_permissions_stay(tmp_path, save, link):
    path = name = tmp_path / "games.jsonl"
    path.touch()
    path.chmod(0o640)
    if link:
        link(path, name := tmp_path / "link.jsonl")
    save(name, record())
    assert read_records(path) == [record()]
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert name.samefile(path)
    assert set(tmp_path.iterdir()) == {path, name}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_adding_keeps_the_bytes_that_were_there(tmp_path, encoding):
    path, old = tmp_path / "games.jsonl", f"# Café\r\n{record().to_line().decode().strip()}"
    path.write_bytes(old.encode(encoding))
    assert add_record(path, record(1)) == 2
    assert path.read_bytes().startswith(old.encode(encoding))
    assert read_records(path) == [record(), record(1)]


def test_games_saved_at_once_all_arrive(tmp_path):
    path = tmp_path / "games.jsonl"
    with ThreadPoolExecutor(8) as pool:
        numbers = list(pool.map(lambda seed: add_record(path, record(seed)), range(64)))
    saved = read_records(path)
    assert [saved[number - 1].seed for number in numbers] == list(range(64))


def test_a_file_of_something_else_takes_no_game(tmp_path):
    (path := tmp_path / "notes.txt").write_text("my notes")
    with pytest.raises(InputError, match="line 1"):
        add_record(path, record())
    assert path.read_text() == "my notes"


def test_only_the_chosen_game_is_parsed(tmp_path):
    (path := tmp_path / "games.jsonl").write_bytes(b"not a game\n" + record().to_line())
    assert pick_record(path) == record()
    with pytest.raises(InputError, match="line 1"):
        pick_record(path, 1)


@pytest.mark.parametrize(("refusals", "content"), [(2, b"new"), (99, b"old")])
def test_a_file_that_windows_holds_open_is_waited_for(tmp_path, monkeypatch, refusals, content):
    (path := tmp_path / "model").write_bytes(b"old")
    replace, left = Path.replace, list(range(refusals))

    def refusing(source, target):
        if left and left.pop() is not None:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(files.time, "sleep", lambda seconds: None)
    if content == b"new":
        files.write_atomically(path, b"new")
    else:
        with pytest.raises(PermissionError, match="open elsewhere"):
            files.write_atomically(path, b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [content]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["", "a", "é", "Zoë – “x” €\n# <?xml encoding='koi8-r'?>\n"])
def test_text_is_read_in_every_usual_encoding(text, encoding):
    assert files.decode(text.replace("\n", "\r\n").encode(encoding)) == text
