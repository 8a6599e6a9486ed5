import json
import sys

import pytest

from osotrio.agents import GameRecord, read_records, write_records
from osotrio.envs import InputError, make_game
from support import SOME_VARIANTS, position, random_game

CLEAN = {
    "format_version": 1,
    "game": "oso:rows=1,cols=3",
    "agents": ["Zoë", "greedy"],
    "seed": 3,
    "first_player": 1,
    "moves": ["Oa1", "Sb1", "Oc1"],
    "forfeit": None,
    "returns": [-1, 1],
}


def read(tmp_path, content):
    path = tmp_path / "games.jsonl"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_records(path)


def test_finished_unfinished_and_forfeited_games_come_back_whole(tmp_path):
    states = []
    for spec in SOME_VARIANTS:
        *_, (state, action) = random_game(make_game(spec), seed=0, first_player=1)
        states += [state, state.clone(), state.clone()]
        states[-2].apply(action)
        states[-1].forfeit()
    records = [GameRecord.of(state, seed=2**60, reason="late") for state in states]
    write_records(tmp_path / "games.jsonl", records)
    assert read_records(tmp_path / "games.jsonl") == records
    assert [str(record.final_state()) for record in records] == list(map(str, states))


@pytest.mark.parametrize(
    "moves", [["oa1", " b1 s", "0@C1"], "0a1,s@b1 , c1 O", "1. O a1 2. S b1\r\n\r\n3.Oc1 # wins"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_typed_record_is_the_clean_one(moves, encoding, tmp_path):
    typed = json.dumps(CLEAN | {"moves": moves, "game": "OSO: cols=3, rows=1"}, ensure_ascii=False)
    assert read(tmp_path, f"\r\n {typed} \r\n\r\n".encode(encoding)) == read(
        tmp_path, json.dumps(CLEAN)
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"moves": ["Oa1", "Sa1"]}, "move 2: Sa1 .* already holds a letter"),
        ({"moves": ["Oa1", 4]}, "move 2: a written move is text"),
        ({"moves": None}, "moves must be a list"),
        ({"returns": [1, -1]}, r"its moves give \[-1.0, 1.0\]"),
        ({"returns": None}, "its moves give"),
        ({"moves": ["Oa1"]}, "an unfinished game"),
        ({"forfeit": {"seat": 1}}, "the game is over"),
        ({"moves": [], "forfeit": {"seat": 0}}, "seat 0 cannot forfeit"),
        ({"format_version": 3}, "needs a newer osotrio"),
        ({"game": "chess"}, "no game 'chess'"),
        ({"agents": ["one"]}, "agents must be 2 names"),
        ({"first_player": 2}, "first_player must be"),
        ({"winner": 0}, "no field 'winner'"),
    ],
)
def test_a_wrong_record_names_its_line_and_the_cause(change, cause, tmp_path):
    with pytest.raises(InputError, match=f"games.jsonl, line 3: .*{cause}"):
        read(tmp_path, f"{json.dumps(CLEAN)}\n\n{json.dumps(CLEAN | change)}")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"game": ', "not one JSON object"),
        ("[" * 99_999, "not one JSON"),
        ("[]", "a JSON object"),
        ("0" * 300_000, "256 KiB"),
    ],
    ids=["cut", "deep", "list", "long"],
)
def test_what_is_no_record_is_refused(line, cause, tmp_path):
    with pytest.raises(InputError, match=f"line 1: .*{cause}"):
        read(tmp_path, line)


def test_a_name_in_a_record_imports_nothing(tmp_path):
    (record,) = read(tmp_path, json.dumps(CLEAN | {"agents": ["python:this.s", "b"]}))
    assert record.agents[0] == "python:this.s"
    assert "this" not in sys.modules


def test_a_typed_board_has_no_record():
    state = position("otrio", "Mb2")
    with pytest.raises(InputError, match="moves are not known"):
        GameRecord.of(state.game.parse_position(board=str(state)))
