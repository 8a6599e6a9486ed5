import itertools

import pytest

from osotrio.agents import SolveLimitError, can_force_win, grade
from osotrio.agents.search.exact.positions import grading_positions
from osotrio.envs import InputError, make_game
from osotrio.envs.core.game import after
from support.endings import late_position

THREE, FOUR = "otrio:num_players=3", "otrio:num_players=4"


def forces(state, seats, known):
    """Every line of play, by the rules alone."""
    if state.is_over:
        return not set(seats).isdisjoint(state.winners())
    if (key := (state.key(), seats)) not in known:
        answers = (forces(after(state, move), seats, known) for move in state.legal_actions())
        known[key] = any(answers) if state.current_player in seats else all(answers)
    return known[key]


def coalitions(players):
    sizes = range(1, players + 1)
    return [seats for size in sizes for seats in itertools.combinations(range(players), size)]


@pytest.mark.parametrize(
    ("spec", "places"),
    [(THREE, 12), (FOUR, 10), (f"{FOUR},ban_center=true", 10), ("otrio:colors_per_player=2", 10)],
)
def test_it_equals_exhaustive_search_on_late_positions(spec, places):
    answers = []
    for seed in range(30):
        state = late_position(spec, seed, places - seed % 3)
        for seats in coalitions(state.game.num_players):
            answers.append(can_force_win(state, seats))
            assert answers[-1] == forces(state, seats, {}), (str(state), seats)
    assert 0.2 < sum(answers) / len(answers) < 0.8


@pytest.mark.parametrize(
    ("spec", "winning_pairs"),
    [(THREE, [(0, 1), (0, 2), (1, 2)]), (FOUR, [(0, 1), (0, 2), (0, 3)])],
)
def test_the_published_table(spec, winning_pairs):
    start = make_game(spec).new_state()
    for seats in coalitions(start.game.num_players):
        assert can_force_win(start, seats) == (len(seats) > 2 or seats in winning_pairs)


def test_two_sides_teams_and_finished_games():
    assert can_force_win(make_game("otrio").new_state(), 0)
    assert not can_force_win(make_game(f"{FOUR},teams=true").new_state(), {1, 3})
    row = make_game("oso:rows=1,cols=7,first_word_wins=true").new_state()
    assert [can_force_win(row, [seat]) for seat in range(2)] == [True, False]
    won = make_game("otrio").parse_position("Sa1 Sa3 Sb1 Sb3 Sc1")
    assert [can_force_win(won, [seat]) for seat in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("spec", "seats", "message"),
    [
        (THREE, [], "at least one seat"),
        (THREE, [3], "a seat must be"),
        (THREE, None, "a seat must be"),
        (f"{FOUR},teams=true", [0], "give seat 2 too"),
        ("oso:rows=3,cols=3", [0, 1], "give one seat"),
        ("oso:claims=manual", [0], "cannot be solved"),
    ],
)
def test_bad_questions_are_refused(spec, seats, message):
    with pytest.raises(InputError, match=message):
        can_force_win(make_game(spec).new_state(), seats)


def test_it_keeps_to_its_time():
    with pytest.raises(SolveLimitError, match="seconds"):
        can_force_win(make_game(FOUR).new_state(), [1, 2], seconds=0.001)


@pytest.mark.parametrize("spec", [THREE, FOUR])
def test_the_graded_positions_say_who_can_force_a_win_alone(spec):
    late = [each for each in grading_positions(make_game(spec)) if len(each.state.moves) > 17]
    assert late
    for state, values in late[:20]:
        for action, value in values.items():
            child, seats = after(state, action), range(state.game.num_players)
            winners = [seat for seat in seats if forces(child, (seat,), {})]
            assert value == (0 if not winners else 1 if winners == [state.current_player] else -1)


def test_a_grade_counts_wins_missed_and_handed_over():
    careless, careful = (grade(name, THREE) for name in ("random", "minimax"))
    assert careless.total.wins_thrown > careful.total.wins_thrown
    assert careless.total.draws_thrown > careful.total.draws_thrown > 0
    assert "handed" in str(careful)
