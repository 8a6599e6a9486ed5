import itertools
import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from osotrio.envs import IllegalMoveError, make_game
from support import DATA, VARIANTS, position
from support.reference import is_otrio_win, otrio_slot, reference_for


@pytest.mark.parametrize(("name", "count"), [("games", 132), ("games-options", 120)])
def test_recorded_games(name, count):
    records = [json.loads(line) for line in (DATA / f"{name}.jsonl").read_text().splitlines()]
    assert len(records) == count
    for record in records:
        options = dict(record["options"])
        first_player = options.pop("first_player", record.get("first_player", 0))
        state = make_game(record["game"], **options).new_state(first_player)
        for action, seat, legal_count in zip(
            record["actions"], record["seats"], record["legal_counts"], strict=True
        ):
            assert (state.current_player, len(state.legal_actions())) == (seat, legal_count)
            state.apply(action)
        assert state.is_over
        assert state.returns() == pytest.approx(record["returns"], abs=1e-4)
        assert state.scores() == record.get("scores", [0] * state.game.num_players)


@pytest.mark.parametrize("spec", VARIANTS)
@given(seed=st.integers(0, 2**32))
def test_agrees_with_the_reference_rules(spec, seed):
    game, rng = make_game(spec), random.Random(seed)
    first_player = rng.randrange(game.num_players)
    state, reference = game.new_state(first_player), reference_for(game, first_player)
    box = game.observation_box()
    for moves in itertools.count():
        assert (state.is_over, state.scores()) == (reference.over, reference.scores)
        assert state.returns() == pytest.approx(reference.returns)
        for seat in range(game.num_players):
            assert np.array_equal(state.observation(seat), reference.observation(seat))
            assert state.observation(seat) in box
        if state.is_over:
            assert moves <= game.max_moves
            assert state.legal_actions() == []
            return
        legal = reference.legal()
        assert (state.current_player, state.legal_actions()) == (reference.mover, legal)
        for refused in {rng.randrange(game.num_actions), game.num_actions - 1} - set(legal):
            with pytest.raises(IllegalMoveError):
                state.apply(refused)
        action = _wordy_choice(game, legal, rng)
        state.apply(action)
        reference.apply(action)


def _wordy_choice(game, legal, rng):
    """Random letters make few words, so favour the pattern that makes most."""
    if game.name != "oso":
        return rng.choice(legal)
    cells, cols = game.options.rows * game.options.cols, game.options.cols
    weights = [1 if a < 2 * cells and a // cells != a % cols % 2 else 4 for a in legal]
    return rng.choices(legal, weights)[0]


def test_49_triples_win_in_otrio_and_no_other():
    game, wins = make_game("otrio"), set()
    for triple in itertools.combinations(range(27), 3):
        state = game.new_state()
        replies = [action for action in range(27) if action not in triple]
        for action in (triple[0], replies[0], triple[1], replies[1], triple[2]):
            state.apply(action)
        assert state.is_over == is_otrio_win([otrio_slot(action) for action in triple])
        if state.is_over:
            assert state.returns() == [1, -1]
            wins.add(triple)
    assert len(wins) == 49


def test_a_players_two_colours_never_combine():
    state = position("otrio:colors_per_player=2", "Sa1 La3 Sb1 Lb3 Sc1")
    assert not state.is_over


def test_one_letter_can_score_several_words_and_earns_one_move():
    state = position("oso:rows=3,cols=4", "Ob1 Oa2 Ob3 Oc2 Sb2")
    assert (state.scores(), state.current_player) == ([2, 0], 0)
    state.apply("Sd1")
    assert state.current_player == 1


def test_a_forgotten_word_goes_to_whoever_circles_it():
    state = position("oso:rows=1,cols=5,claims=manual", "Oa1, Sb1, Oc1, pass, circle b1 across")
    assert (state.scores(), state.current_player) == ([0, 1], 1)


@pytest.mark.parametrize(
    ("spec", "moves", "returns"),
    [
        ("otrio", "", [-1, 1]),
        ("otrio:num_players=3", "Sa1", [0.5, -1, 0.5]),
        ("otrio:num_players=4", "", [-1, 1 / 3, 1 / 3, 1 / 3]),
        ("otrio:num_players=4,teams=true", "Sa1", [1, -1, 1, -1]),
        ("oso", "Oa1 Sb1 Oc1", [-1, 1]),
        ("oso:reward=points", "Oa1 Sb1 Oc1", [-96, 96]),
        ("oso:reward=points,diagonals=true", "Oa1", [168, -168]),
        ("oso:reward=points,rows=1,cols=5,diagonals=true", "", [-3, 3]),
    ],
)
def test_forfeit(spec, moves, returns):
    state = position(spec, moves)
    mover = state.current_player
    state.forfeit()
    assert (state.is_over, state.forfeiter, state.legal_actions()) == (True, mover, [])
    assert state.returns() == pytest.approx(returns)
    with pytest.raises(IllegalMoveError, match="over"):
        state.forfeit()


def test_a_huge_lead_is_observed_without_loss():
    game = make_game("oso:rows=26,cols=26,diagonals=true")
    state, cells = game.new_state(), 26 * 26
    letters = {cell: int(cell % 26 % 2 == 1 and cell % 26 < 25) for cell in range(cells)}
    for cell in sorted(letters, key=letters.get):  # Columns of O, then one chain between them.
        state.apply(letters[cell] * cells + cell)
    lead = state.scores()[0] - state.scores()[1]
    assert abs(lead) > 800
    for seat, expected in enumerate((lead, -lead)):
        units, hundreds = state.observation(seat)[0, 0, 4:].tolist()
        assert units + 100 * hundreds == expected
        assert state.observation(seat) in game.observation_box()
