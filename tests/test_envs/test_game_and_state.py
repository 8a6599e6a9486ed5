import copy
import pickle

import numpy as np
import pytest
import torch

from osotrio.envs import IllegalMoveError, InputError, make_game
from support import SOME_VARIANTS, position, random_game


def test_a_spec_is_the_same_however_it_is_typed():
    game = make_game("oso", cols=np.int64(4), diagonals=True)
    assert game.spec == "oso:cols=4,diagonals=true"
    assert make_game(" OSO: Diagonals = True, rows=8, cols=4, ") == game


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("chess", {}, "no game 'chess'; the games are otrio, oso"),
        ("oso:row=3", {}, "no option 'row'; its options are rows, cols"),
        ("oso:rows", {}, "key=value"),
        ("oso:rows=3,rows=4", {}, "twice"),
        ("oso:rows=3", {"rows": 4}, "both"),
        ("oso:rows=27", {}, "rows must be a whole number from 1 to 26, not '27'"),
        ("oso:rows=3.5", {}, "whole number"),
        ("oso:rows=nan", {}, "whole number"),
        ("oso", {"rows": True}, "whole number"),
        ("oso", {"rows": None}, "whole number"),
        ("oso:rows=2,cols=2", {}, "at least 3"),
        ("oso:diagonals=maybe", {}, "true or false"),
        ("oso:claims=some", {}, "auto or manual"),
        ("oso:first_word_wins=true,reward=points", {}, "needs claims=auto and reward=outcome"),
        ("oso:first_player=1", {}, "no option 'first_player'"),
        ("otrio:num_players=5", {}, "from 2 to 4"),
        ("otrio:teams=true", {}, "needs num_players=4"),
        ("otrio:num_players=3,colors_per_player=2", {}, "needs num_players=2"),
        (None, {}, "must be a spec"),
    ],
)
def test_a_bad_spec_names_its_fault(spec, options, message):
    with pytest.raises(InputError, match=message):
        make_game(spec, **options)


@pytest.mark.parametrize("spec", [*SOME_VARIANTS, "oso:rows=26,cols=26,claims=manual"])
def test_every_action_survives_being_written(spec):
    game = make_game(spec)
    actions = list(range(game.num_actions))
    assert [game.parse_move(game.format_move(action)) for action in actions] == actions


@pytest.mark.parametrize(
    ("spec", "action", "spellings"),
    [
        ("otrio", 13, ["Mb2", "mB2", " b2 M\r\n", "M@b2", "m b2"]),
        ("otrio", 20, ["Lc1"]),
        ("oso", 9, ["Ob2", "0b2", "b2 0", "b2o"]),
        ("oso", 90, ["Sc4"]),
        ("oso:claims=manual", 137, ["circle b2 across", "Circle  B2 ACROSS"]),
        ("oso:claims=manual,diagonals=true", 329, ["circle b2 down-left", "circle b2 down left"]),
        ("oso:claims=manual", 256, ["pass", "PASS "]),
    ],
)
def test_notation(spec, action, spellings):
    game = make_game(spec)
    assert game.format_move(action) == spellings[0]
    assert {game.parse_move(text) for text in spellings} == {action}


@pytest.mark.parametrize(
    ("spec", "moves", "move", "message"),
    [
        ("otrio", "Mb2", 13, r"Mb2 \(action 13\).*b2 already holds a medium.*legal moves are Sa1"),
        ("otrio:ban_center=true", "", "Mb2", "banned"),
        ("otrio", "Sa1 La1 Sb1 Lb1 Sa2 Ma2", "Sc3", "no small ring left"),
        ("otrio", "Sa1 La1 Sb1 Lb1 Sc1", "Mb2", "the game is over"),
        ("otrio", "", "Md1", "d1 is off the board, which runs from a1 to c3"),
        ("otrio", "", "Xb2", "not an Otrio move"),
        ("oso", "Oa1", "Sa1", "a1 already holds a letter"),
        ("oso", "", "Oa0", "off the board"),
        ("oso", "", "pass", "only with claims=manual"),
        ("oso:claims=manual", "", "pass", "only after completing a word"),
        ("oso:claims=manual", "", "circle b2 down", "no open word"),
        ("oso:claims=manual", "", "circle b2 down-left", "words here run across, down"),
        ("oso:claims=manual", "Oa1 Sb1 Oc1", "Oh8", "must first circle"),
    ],
)
def test_an_illegal_move_says_why_and_changes_nothing(spec, moves, move, message):
    state = position(spec, moves)
    before = state.array.copy()
    with pytest.raises(IllegalMoveError, match=message):
        state.apply(move)
    assert np.array_equal(state.array, before)


@pytest.mark.parametrize(
    "action", [13, np.uint8(13), np.array(13), np.array([13]), torch.tensor(13), torch.tensor([13])]
)
def test_actions_as_policies_return_them(action):
    state = position("otrio", "")
    state.apply(action)
    assert str(state) == str(position("otrio", "Mb2"))


@pytest.mark.parametrize(
    "action",
    [True, np.True_, 1.0, np.float32(1), None, -1, 27, 10**30, [1], np.arange(2), torch.ones(1)],
)
def test_values_that_are_no_action(action):
    state = position("otrio", "")
    with pytest.raises(IllegalMoveError, match="whole number from 0 to 26"):
        state.apply(action)
    assert len(state.legal_actions()) == 27


@pytest.mark.parametrize("seat", [-1, 2, True, None])
def test_seats_are_checked(seat):
    game = make_game("oso")
    with pytest.raises(InputError, match="from 0 to 1"):
        game.new_state(seat)
    with pytest.raises(InputError, match="from 0 to 1"):
        game.new_state().observation(seat)


@pytest.mark.parametrize(
    "duplicate",
    [lambda s: s.clone(), copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))],
)
def test_copies_are_independent(duplicate):
    state = position("oso", "Oa1 Sb1")
    twin = duplicate(state)
    twin.apply("Oc1")
    assert (state.scores(), twin.scores()) == ([0, 0], [1, 0])


@pytest.mark.parametrize(
    ("spec", "count"),
    [
        ("otrio:ban_center=true", 16),
        ("otrio:colors_per_player=2", 16),
        ("otrio:num_players=3", 16),
        ("oso:rows=4,cols=4,claims=manual,diagonals=true", 8),
        ("oso:rows=5,cols=5", 8),
        ("oso:rows=3,cols=5,claims=manual,diagonals=true", 4),
        ("oso:rows=1,cols=7,claims=manual", 2),
    ],
)
def test_symmetries_map_whole_games(spec, count):
    game = make_game(spec)
    symmetries, actions = game.symmetries(), range(game.num_actions)
    assert len({tuple(map(symmetry.action, actions)) for symmetry in symmetries}) == count
    assert list(map(symmetries[0].action, actions)) == list(actions)
    for symmetry in symmetries:
        for seed in range(8):
            image = game.new_state()
            for state, action in random_game(game, seed):
                assert np.array_equal(symmetry.policy(state.action_mask()), image.action_mask())
                assert np.array_equal(
                    symmetry.observation(state.observation(1)), image.observation(1)
                )
                image.apply(symmetry.action(action))
            state.apply(action)
            assert (image.is_over, image.returns()) == (True, state.returns())


def test_a_symmetry_refuses_what_is_not_its_games():
    mirror, other = make_game("otrio").symmetries()[1], make_game("oso").new_state()
    for call, value in (
        (mirror.action, -1),
        (mirror.policy, other.action_mask()),
        (mirror.observation, other.observation(0)),
    ):
        with pytest.raises(InputError):
            call(value)


def test_otrio_as_text():
    assert str(position("otrio:ban_center=true", "Sa1 Lc3 Ma1")).splitlines() == [
        "    a    b    c",
        "   SML  SML  SML",
        "1  00.  ...  ...",
        "2  ...  .x.  ...",
        "3  ...  ...  ..1",
        "colour 0 (player_0): SS- MM- LLL",
        "colour 1 (player_1): SSS MMM LL- <",
        "player_1 to move",
    ]


def test_oso_as_text():
    assert str(position("oso:rows=2,cols=3,first_word_wins=true", "Oa1 Sb1 Oc1")).splitlines() == [
        "   a b c",
        "1  O S O",
        "2  . . .",
        "player_0: 1  player_1: 0",
        "player_0 won",
    ]
