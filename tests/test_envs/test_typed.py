import numpy as np
import pytest

from osotrio.envs import InputError, make_game
from support import SOME_VARIANTS, position, random_game

TWO_COLORS = "otrio:colors_per_player=2"
SMALL = "oso:rows=3,cols=3"


@pytest.mark.parametrize(
    "spec", [spec for spec in SOME_VARIANTS if "manual" not in spec] + ["oso:rows=11,cols=2"]
)
def test_a_printed_board_reads_back(spec):
    game = make_game(spec)
    for seed in range(8):
        for state, _ in random_game(game, seed, first_player=seed % game.num_players):
            assert np.array_equal(game.parse_position(board=str(state)).array, state.array)


@pytest.mark.parametrize(
    ("spec", "typed", "clean"),
    [
        ("otrio", "\ufeffb2 M,s@A1;\r\n\r\n L c3  # so far\r\n", "Mb2 Sa1 Lc3"),
        ("otrio", "1. Mb2 a1 s 2.lc3", "Mb2 Sa1 Lc3"),
        (SMALL, "0a1 b1 0\u00a0S@c3, 0 a2", "Oa1 Ob1 Sc3 Oa2"),
        (
            f"{SMALL},diagonals=true,claims=manual",
            "Oa1 Sb2 Oc3 Circle B2 down right Ob1 Ob3 PASS",
            "Oa1,Sb2,Oc3,circle b2 down-right,Ob1,Ob3,pass",
        ),
    ],
)
def test_typed_moves_are_the_clean_ones(spec, typed, clean):
    assert make_game(spec).parse_position(typed).moves == position(spec, clean).moves


@pytest.mark.parametrize(
    ("spec", "typed", "moves"),
    [
        (SMALL, "os./.../..0", "Oa1 Sb1 Oc3"),
        (
            SMALL,
            "\ufeff  A B C\r\n+-+-+-+\r\n1 |0|s|_|\r\n\r\n2: - - -\r\n3 . . O\r\n",
            "Oa1 Sb1 Oc3",
        ),
        (SMALL, "OSO / … / ... / Score: 1-0 / Player 0 to move", "Oa1 Sb1 Oc1"),
        (TWO_COLORS, "1.. ... .../... .O. .../... ... ..2", "Mb2 Sa1 Lc3"),
    ],
)
def test_typed_boards_are_the_clean_ones(spec, typed, moves):
    assert str(make_game(spec).parse_position(board=typed)) == str(position(spec, moves))


@pytest.mark.parametrize(
    ("spec", "moves", "board", "cause"),
    [
        ("otrio", "Mb2\n\nSa1 Mb2", None, "line 3, move 3: Mb2 .* already holds"),
        ("otrio", "Mb2 d4 S", None, "move 2: d4 is off the board"),
        ("otrio", "Mb2 xyz Sa1", None, "move 2: 'xyz' is not an Otrio move"),
        ("otrio", "Mb2 " * 20_000, None, "up to 64 KiB"),
        (SMALL, "", "os.\n\n.x.\n...", "line 3: 'x' is not on the board"),
        (SMALL, "", "os./../...", "line 2: a row has 3 places, and this one has 2"),
        ("oso", "", "os../..../....", "oso:rows=3,cols=4"),
        (SMALL, "", "oso/.../...", "add a line such as 'score 1 0'"),
        (SMALL, "", "oso/.../.../score 1 0", "add who is on turn"),
        (SMALL, "", "os. ... ...", "part the board's rows with slashes"),
        (SMALL, "", "oso/.../... score 1 0", "line 3: a score or a turn needs a line of its own"),
        ("otrio", "", "0.. 0.. .../........./..1....../colour 0 to move", "colours 2, 1 rings"),
        (SMALL, "", "oso/.../.../score 1 1/player_0 to move", "scores add up to 2"),
        (SMALL, "", "ooo/ooo/ooo", "is over"),
        ("otrio", "", "2.. ... .../........./.........", "line 1: '2' is not on the board"),
        ("otrio", "", "0.. 0.. .../0.. ... 0../.........", "line 2: Sc2 is colour 0's fourth"),
        ("otrio", "", "0.. 0.. .../........./.........", "cannot give the colours 2, 0 rings"),
        ("otrio", "", "000 1.. 1../........./.........", "is over"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_names_its_place_and_cause(spec, moves, board, cause):
    with pytest.raises(InputError, match=cause):
        make_game(spec).parse_position(moves, board)
