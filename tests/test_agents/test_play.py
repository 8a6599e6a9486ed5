import io
import random

import pytest
from PIL import Image

from osotrio.agents import GameRecord, evaluate, grade, read_records, tournament
from osotrio.agents.arena.records import add_record
from osotrio.agents.play.advice import Adviser
from osotrio.agents.play.animation import to_gif
from osotrio.agents.play.interactive import InteractiveGame
from osotrio.agents.play.review import Review
from osotrio.agents.widgets.board import Board
from osotrio.agents.widgets.replay import Replay
from osotrio.envs import IllegalMoveError, InputError, make_game
from support import SOME_VARIANTS, position

MANUAL = "oso:rows=1,cols=5,claims=manual"


def people_after(spec, moves):
    session = InteractiveGame(make_game(spec), ["person", "person"])
    for move in moves.split(","):
        session.play(move)
    return session


def marks(spec, moves):
    steps = Review(GameRecord.of(position(spec, moves))).steps
    return {step.move: f"{step.mark} {step.comment}" for step in steps if step.mark}


@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_any_variant_is_played_to_the_end_and_undone(spec):
    rng, game = random.Random(0), make_game(spec)
    board = Board(game, ["person", *["greedy"] * (game.num_players - 1)], seed=0)
    while not board.state.is_over:
        board.play(rng.choice(board.state.legal_actions()))
    assert board.record.final_state().array.tolist() == board.state.array.tolist()
    while board._view["canUndo"]:
        board._answer({"kind": "undo"})
    assert board.record.moves == ()


@pytest.mark.parametrize("seed", range(20))
def test_held_letters_leave_a_game_that_the_rules_agree_with(seed):
    rng = random.Random(seed)
    session = people_after(MANUAL, "Oa1,pass,Sb1,pass,Oc1,pass")
    while not session.state.is_over:
        session.play(rng.choice(session.state.legal_actions()))
        assert session.record().final_state().scores() == session.state.scores()
    assert session.record().returns == tuple(session.state.returns())


def test_nothing_tells_a_person_whether_their_letter_completed_a_word():
    def view_after(letter):
        board = Board(MANUAL, ["person", "person"])
        for move in ("Oa1", "pass", "Sb1", "pass", f"{letter}c1"):
            board.play(move)
        with pytest.raises(IllegalMoveError) as refusal:
            board.play("Od1")
        shown = f"{board._view} {board.state} {refusal.value}"
        return shown.replace("O", "S")

    assert view_after("O") == view_after("S")


def test_a_word_noticed_after_a_quiet_letter_still_counts():
    session = people_after(MANUAL, "Oa1,pass,Sb1,pass,Oc1,pass,Oe1,circle b1 across,pass")
    assert session.record().moves[-2:] == ("circle b1 across", "Oe1")
    assert (session.state.scores(), session.state.current_player) == ([0, 1], 0)


def test_an_agent_that_raises_stalls_the_board_and_loses_nothing():
    def broken(observation, mask):
        raise KeyError("oops")

    board = Board("otrio", ["person", broken])
    board._answer({"kind": "move", "move": 13})
    board._answer({"kind": "advance", "serial": board._view["serial"]})
    assert (board._view["notice"], board._view["agentDue"]) == ("KeyError: 'oops'", False)
    assert board.record.moves == ("Mb2",)


def test_two_copies_of_a_board_get_one_move_from_an_agent():
    board = Board("otrio", ["random", "random"])
    request = {"kind": "advance", "serial": board._view["serial"]}
    board._answer(request)
    board._answer(request)
    assert len(board.record.moves) == 1


def test_the_overlays_show_the_policy_and_the_verdicts():
    game = make_game("otrio:colors_per_player=2")
    adviser = Adviser(game, "pretrained:simulations=0")
    verdicts = adviser.verdict(game.new_state()).badges
    assert [move for move in verdicts if verdicts[move].text == "+"] == [game.parse_move("Mb2")]
    opinion = adviser.opinion(game.new_state())
    assert "would play Mb2" in opinion.lines[0]
    assert int(opinion.badges[game.parse_move("Mb2")].text) > 50
    assert "too early" in Adviser(make_game("oso")).verdict(position("oso", "")).lines[0]


def test_a_review_proves_blunders_and_otherwise_keeps_to_plain_facts():
    assert marks("oso:rows=1,cols=7,first_word_wins=true", "Sa1") == {
        "Sa1": "?? turned a win into a draw"
    }
    assert marks("otrio:num_players=3", "Sa1 Lc3 Ma3 Sb1 Mc2 Lb2 Lc1") == {
        "Lb2": "? gave away a win",
        "Lc1": "? missed a win",
    }
    assert marks(MANUAL, "Oa1,Sb1,Oc1,pass") == {
        "Sb1": "? gave away a point",
        "pass": "? missed a point",
    }
    for game in ("oso", "oso:claims=manual"):
        assert Replay(position(game, "Oa1 Sb1 Oh8")).mistakes == {
            2: "gave away a point",
            3: "missed a point",
        }


def test_a_gif_has_a_frame_a_move_whatever_the_names():
    record = GameRecord.of(position("otrio", "Mb2 Sa1"), ["Zoë\n\x1b[2J<b>" * 99, ""])
    with Image.open(io.BytesIO(to_gif(Review(record)))) as gif:
        assert gif.n_frames == 3


def test_saving_adds_to_records_and_spares_any_other_file(tmp_path):
    record, path = GameRecord.of(position("otrio", "Mb2")), tmp_path / "games.jsonl"
    path.write_text('# mine\r\n{"game": "otrio", "moves": "sa1"}', encoding="utf-16")
    assert add_record(path, record) == 2
    assert [each.moves for each in read_records(path)] == [("Sa1",), ("Mb2",)]
    path.write_text("my thesis")
    with pytest.raises(InputError, match="line 1"):
        add_record(path, record)
    assert path.read_text() == "my thesis"


def test_results_show_as_tables_with_names_as_text():
    results = tournament({"<b>": "random", "g": "greedy"}, "otrio", games=2, workers=1)
    assert "&lt;b&gt;" in results._repr_html_()
    for shown in (
        results,
        evaluate("greedy", "random", "otrio", games=2),
        grade("greedy", "otrio"),
    ):
        assert shown._repr_html_().count("<table") == 1


@pytest.mark.parametrize("seed", range(10))
def test_each_picture_of_a_game_with_held_letters_credits_the_right_players(seed):
    rng = random.Random(seed)
    session = people_after("oso:rows=2,cols=5,claims=manual", "Oa1,pass,Sb1,pass,Oc1,pass")
    while not session.state.is_over:
        session.play(rng.choice(session.state.legal_actions()))
        scorers = [seat for _, seat in session.game.scored_lines(session.state)]
        assert [scorers.count(seat) for seat in range(2)] == session.state.scores()


def test_advice_names_the_player_and_gives_values_without_contempt():
    adviser = Adviser(make_game("oso:rows=3,cols=4"), "pretrained-v1:simulations=0")
    state = position("oso:rows=3,cols=4", "Oa1")
    assert adviser.verdict(state).lines[0].startswith("Perfect play gives player_1 a")
    _, _, first, _, second = adviser.opinion(state).lines[-1].replace(",", "").split()
    assert float(first) == -float(second)


@pytest.mark.parametrize("name", ["", "file/games.jsonl", "dangling/games.jsonl", "x" * 300])
def test_a_path_that_cannot_be_saved_to_is_refused_in_words(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "dangling").symlink_to(tmp_path / "nowhere")
    board = Board("otrio", ["person", "person"])
    board._answer({"kind": "save", "file": str(tmp_path / name)})
    assert board._view["notice"].startswith(f"Not saved: cannot save to {tmp_path / name}: ")
