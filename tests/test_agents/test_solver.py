import json
import signal
import threading

import pytest

from osotrio.agents import SolveLimitError, solve
from osotrio.envs import InputError, make_game
from osotrio.envs.core.game import after
from support import DATA, position
from support.endings import best_returns, late_position

HARD = "oso:rows=6,cols=6"


def vectors(name):
    lines = (DATA / f"{name}-solved.jsonl").read_text().splitlines()
    return [pytest.param(json.loads(line), id=str(number)) for number, line in enumerate(lines)]


def solved(vector, **options):
    state = make_game(vector["game"], **vector["options"], **options).new_state()
    for action in vector["actions"]:
        state.apply(action)
    return solve(state).action_values


@pytest.mark.parametrize("vector", vectors("otrio"))
def test_otrio_vectors(vector):
    assert solved(vector) == {int(action): value for action, value in vector["values"].items()}


@pytest.mark.parametrize("vector", vectors("oso"))
def test_oso_vectors(vector):
    leads = {int(action): vector["lead"] + gain for action, gain in vector["values"].items()}
    assert solved(vector, reward="points") == leads
    assert solved(vector) == {action: (lead > 0) - (lead < 0) for action, lead in leads.items()}


@pytest.mark.parametrize(
    ("spec", "places_left"),
    [
        ("otrio", 15),
        ("otrio:num_players=4,teams=true,ban_center=true", 15),
        ("otrio:colors_per_player=2", 8),
        ("otrio:colors_per_player=2,ban_center=true", 9),
        ("oso:rows=4,cols=4,reward=points", 6),
        ("oso:rows=3,cols=5,diagonals=true,reward=points", 6),
        ("oso:rows=7,cols=7,diagonals=true", 6),
        ("oso:rows=1,cols=9,reward=points", 7),
        ("oso:rows=2,cols=6,first_word_wins=true", 6),
    ],
)
def test_agrees_with_exhaustive_search(spec, places_left):
    for seed in range(6):
        state = late_position(spec, seed, places_left)
        solution, seat = solve(state), state.current_player
        expected = {move: best_returns(after(state, move))[seat] for move in state.legal_actions()}
        assert solution.action_values == expected
        assert solution.value == expected[solution.best_action] == max(expected.values())
        for action in solution.best_line:
            state.apply(action)
        assert (state.is_over, state.returns()[seat]) == (True, solution.value)


@pytest.mark.parametrize(("squares", "value"), [(7, 1), (14, 0), (16, -1)])
def test_the_first_word_on_one_row(squares, value):
    game = make_game("oso", rows=1, cols=squares, first_word_wins=True)
    assert solve(game.new_state()).value == value


def test_centre_medium_wins_the_two_colour_game_even_in_a_cramped_table():
    assert solve(position("otrio:colors_per_player=2", "Mb2"), memory_gb=0.002).value == -1


def test_a_solution_is_of_the_position_as_it_was():
    state = position("otrio", "Sa1 La3 Sb1 Lb3")
    solution = solve(state)
    state.apply("Mb2")
    assert state.game.format_move(solution.best_action) == "Sc1"


def test_past_its_limits_it_says_so():
    with pytest.raises(SolveLimitError, match=r"0\.3 seconds, and the 0\.001 GiB .* are full"):
        solve(make_game(HARD).new_state(), seconds=0.3, memory_gb=0.001)
    with pytest.raises(SolveLimitError, match="too large to solve: the limit is 63 words"):
        solve(make_game("oso").new_state())


def test_a_long_search_reports_progress_and_stops_on_ctrl_c():
    reports, threads = [], threading.active_count()

    def report(visited):
        reports.append(visited)
        if len(reports) == 3:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        solve(make_game(HARD).new_state(), on_progress=report)
    assert 0 < reports[0] <= reports[1] <= reports[2]
    assert threading.active_count() == threads


@pytest.mark.parametrize(
    ("spec", "moves", "cause"),
    [
        ("otrio:num_players=3", "", "three or four sides"),
        ("otrio:num_players=4", "", "three or four sides"),
        ("oso:claims=manual", "", "claims=manual"),
        ("otrio", "Sa1 La3 Sb1 Lb3 Sc1", "the game is over"),
    ],
)
def test_what_cannot_be_solved_is_refused(spec, moves, cause):
    with pytest.raises(InputError, match=cause):
        solve(position(spec, moves))
