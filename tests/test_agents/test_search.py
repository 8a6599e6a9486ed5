import numpy as np
import pytest

from osotrio.agents import Search, solve
from osotrio.agents.search.exact.positions import grading_positions, make_positions
from osotrio.agents.search.exact.traps import trap_rates
from osotrio.agents.search.greedy import move_ranks
from osotrio.agents.search.guided.search import SolverHelp
from osotrio.envs import State, make_game
from osotrio.envs.core import kernels
from osotrio.envs.core.game import after
from osotrio.envs.core.header import PLACED
from support import SOME_VARIANTS, random_game
from support.endings import best_returns, late_position

ALGORITHMS = pytest.mark.parametrize("algorithm", ["gumbel", "puct"])


def search_with(values_of, state, simulations, logits=0, **settings):
    """Below the root, the evaluator has no opinion of the moves."""
    game = state.game
    search = Search(game, simulations, **settings)

    def evaluate(observations, masks):
        leaves = search.forest.states[search.forest.leaves[: len(masks)]]
        positions = [State(game, array) for array in leaves]
        values = [np.roll(values_of(each), -each.current_player) for each in positions]
        return np.zeros(masks.shape) + logits * (search.evaluations == 0), values

    return search.run([state], evaluate)


def clueless(state):
    return [0.0] * state.game.num_players


def breaks_rotation(state, child):
    following = (state.current_player + 1) % state.game.num_players
    return not child.is_over and child.current_player != following


@pytest.mark.parametrize(
    ("spec", "places_left", "wanted"),
    [
        pytest.param("oso:rows=3,cols=4,diagonals=true", 5, breaks_rotation, id="chains"),
        pytest.param("otrio:colors_per_player=2", 3, breaks_rotation, id="skips"),
        pytest.param("otrio:num_players=4", 3, breaks_rotation, id="skips among four"),
        pytest.param("otrio:num_players=3", 6, lambda state, child: True, id="three seats"),
    ],
)
def test_an_exact_evaluator_gives_the_best_move(spec, places_left, wanted):
    checked = 0
    for seed in range(600):
        state = late_position(spec, seed, places_left)
        children = {move: after(state, move) for move in state.legal_actions()}
        values = {move: best_returns(children[move])[state.current_player] for move in children}
        if len(set(values.values())) > 1 and any(wanted(state, each) for each in children.values()):
            for simulations, settings in [
                (len(values), {}),
                (len(values), {"leaves_per_tree": 4}),
                (len(values), {"shortcuts": False}),
                (200, {"algorithm": "puct"}),
                (200, {"algorithm": "puct", "shortcuts": False}),
            ]:
                found = search_with(best_returns, state, simulations, **settings)
                assert values[found.actions[0]] == values[found.policies[0].argmax()]
                assert values[found.actions[0]] == pytest.approx(max(values.values()))
            checked += 1
        if checked == 10:
            break
    assert checked >= 3


@ALGORITHMS
def test_proofs_need_no_evaluator(algorithm):
    game = make_game("oso:rows=4,cols=4")
    late = [each for each in make_positions(game, 60, seed=1) if each.state.array[PLACED] >= 12]
    assert len(late) > 3
    for state, values in late:
        found = search_with(clueless, state, 20_000, algorithm=algorithm)
        assert found.is_proven[0]
        assert not found.used_solver[0]
        assert found.visits.sum() == 20_000
        assert (
            values[found.actions[0]]
            == found.values[0, state.current_player]
            == max(values.values())
        )


def test_the_solver_gives_a_policy_of_all_the_best_moves_and_no_other():
    settings = {"_solver": SolverHelp(0, 10**7, solves_every_move=True), "draw_value": -0.25}
    for state, values in make_positions(make_game("oso:rows=3,cols=4"), 20, seed=1):
        found, best = search_with(clueless, state, 2, **settings), max(values.values())
        assert set(np.flatnonzero(found.policies[0])) == {
            move for move in values if values[move] == best
        }
        assert found.policies[0].sum() == pytest.approx(1)
        assert found.values[0, state.current_player] == (best or -0.25)


@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_a_games_own_forced_move_is_that_of_its_only_group(spec):
    game, found = make_game(spec), set()
    groups = np.zeros(game.num_actions, np.int32)
    for seed in range(4):
        for state, _ in random_game(game, seed):
            move = kernels.forced_move(game.rules, state.array, groups)
            assert move == kernels.only_group(game.rules, state.array, groups)
            found.add(move == kernels.SEVERAL)
    assert True in found


def test_a_trap_rate_is_the_share_of_greedys_answers_that_go_wrong():
    game, traps = make_game("oso"), 0
    for state, values in [each for each in grading_positions(game) if len(each.values) <= 28][:20]:
        drawn = [move for move in values if values[move] == max(values.values()) == 0]
        rates = trap_rates(
            game,
            state.array,
            np.array(drawn, np.int64),
            0,
            Search(game, 2, _solver=SolverHelp(0, 1)).solver_table(0),
            10**7,
        )
        for move, rate in zip(drawn, rates, strict=True):
            child = after(state, move)
            if not child.is_over and child.current_player != state.current_player:
                answers = solve(child).action_values
                ranks = move_ranks(game, child.array[None])[0]
                top = [answer for answer in answers if ranks[answer] == ranks[list(answers)].max()]
                assert rate == np.mean([answers[answer] < 0 for answer in top])
                traps += rate > 0
    assert traps > 3


@pytest.mark.parametrize("spec", ["otrio", "otrio:num_players=3", "otrio:num_players=4"])
@ALGORITHMS
def test_a_proven_loss_is_avoided_with_any_number_of_sides(spec, algorithm):
    """Even where the policy favours it, and all else looks as bad."""
    game, avoided = make_game(spec), 0
    for seed in range(40):
        for state, _ in random_game(game, seed):
            losing = [move for move in state.legal_actions() if loses_at_once(after(state, move))]
            safe = len(state.legal_actions()) - len(losing)
            if losing and safe and not can_win(state):
                logits = 100.0 * np.isin(range(game.num_actions), losing)
                wide = {"considered": game.num_actions} if algorithm == "gumbel" else {}
                found = search_with(
                    clueless, state, 200, logits, algorithm=algorithm, skip_forced=True, **wide
                )
                if not found.is_proven[0]:
                    assert found.actions[0] not in losing
                    avoided += 1
    assert avoided > 5


def can_win(state):
    return any(after(state, move).winners() for move in state.legal_actions())


def loses_at_once(child):
    return not child.is_over and can_win(child)


@ALGORITHMS
@pytest.mark.parametrize("simulations", [0, 1, 2, 5])
def test_a_search_too_small_for_all_its_moves_tries_the_likeliest(simulations, algorithm):
    start, logits = make_game("otrio").new_state(), 100.0 * (np.arange(27) == 13)
    found = search_with(clueless, start, simulations, logits, algorithm=algorithm)
    assert found.actions[0] == found.policies[0].argmax() == 13


@ALGORITHMS
def test_without_shortcuts_it_knows_only_the_rules(algorithm):
    """Seat 1 must block at Sc1, and after any other move seat 0 can win there."""
    threat = make_game("otrio").parse_position("Sa1 La3 Sb1")
    block = threat.game.parse_move("Sc1")
    knowing, plain = (
        search_with(clueless, threat, 24, algorithm=algorithm, shortcuts=each)
        for each in (True, False)
    )
    assert knowing.visits[0, block] == plain.visits.sum() == 24
    assert np.count_nonzero(plain.visits) >= 16
    won = after(threat, threat.game.parse_move("Lb3"))
    assert search_with(clueless, won, 1, algorithm=algorithm).values.tolist() == [[1, -1]]
    found = search_with(clueless, won, 2000, algorithm=algorithm, shortcuts=False)
    assert (found.actions[0], found.is_proven[0]) == (block, False)
    assert found.values[0, 0] > 0.8
