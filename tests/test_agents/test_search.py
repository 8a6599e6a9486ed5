import numpy as np
import pytest

from osotrio.agents import solve
from osotrio.agents.search.exact.positions import grading_positions, make_positions
from osotrio.agents.search.exact.traps import trap_rates
from osotrio.agents.search.greedy import move_ranks
from osotrio.agents.search.gumbel.search import Search, SearchSettings
from osotrio.envs import State, make_game
from osotrio.envs.core.game import after
from osotrio.envs.core.header import PLACED
from support import random_game
from support.endings import best_returns, late_position


def search_with(values_of, state, settings, noise=0):
    """The evaluator has no opinion of the moves."""
    game = state.game
    search = Search(game, settings, 1)

    def evaluate(leaves):
        positions = [State(game, array.copy()) for array in leaves]
        values = [np.roll(values_of(each), -each.current_player) for each in positions]
        return np.zeros((len(leaves), game.num_actions), np.float32), np.float32(values)

    return search.run(state.array[None], evaluate, noise)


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
            for leaves in (1, 4):
                settings = SearchSettings(len(values), leaves_per_tree=leaves)
                found = search_with(best_returns, state, settings)
                assert values[found.actions[0]] == values[found.policies[0].argmax()]
                assert values[found.actions[0]] == pytest.approx(max(values.values()))
            checked += 1
        if checked == 10:
            break
    assert checked >= 3


def test_proofs_need_no_evaluator():
    game = make_game("oso:rows=4,cols=4")
    late = [each for each in make_positions(game, 60, seed=1) if each.state.array[PLACED] >= 12]
    assert len(late) > 3
    for state, values in late:
        found = search_with(clueless, state, SearchSettings(2000, draw_value=0.0))
        assert found.is_proven[0]
        assert (
            values[found.actions[0]]
            == found.values[0, state.current_player]
            == max(values.values())
        )


def test_the_solver_gives_a_policy_of_all_the_best_moves_and_no_other():
    settings = SearchSettings(
        2, solve_from=0, solver_visits=10**7, solves_every_move=True, draw_value=-0.25
    )
    for state, values in make_positions(make_game("oso:rows=3,cols=4"), 20, seed=1):
        found, best = search_with(clueless, state, settings), max(values.values())
        assert set(np.flatnonzero(found.policies[0])) == {
            move for move in values if values[move] == best
        }
        assert found.policies[0].sum() == pytest.approx(1)
        assert found.values[0, state.current_player] == (best or -0.25)


def test_sequential_halving_spends_most_on_the_last_two():
    game = make_game("oso")
    search = Search(game, SearchSettings(48, considered=8), 1)
    answer = np.zeros((1, game.num_actions), np.float32), np.zeros((1, 2), np.float32)
    found = search.run(game.new_state().array[None], lambda planes: answer, -np.arange(128.0))
    children = search.forest.edges[0]["child"]
    assert search.forest.nodes["visits"][children[:8]].tolist() == [14, 14, 6, 6, 2, 2, 2, 2]
    assert (children[8:] == -1).all()
    assert found.actions[0] == 0


def test_a_trap_rate_is_the_share_of_greedys_answers_that_go_wrong():
    game, traps = make_game("oso"), 0
    for state, values in [each for each in grading_positions(game) if len(each.values) <= 28][:20]:
        drawn = [move for move in values if values[move] == max(values.values()) == 0]
        rates = trap_rates(
            game,
            state.array,
            np.array(drawn, np.int64),
            0,
            Search(game, SearchSettings(2), 1).table,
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
def test_a_proven_loss_is_avoided_with_any_number_of_sides(spec):
    """Even where the policy favours it, and all else looks as bad."""
    game, avoided = make_game(spec), 0
    for seed in range(40):
        for state, _ in random_game(game, seed):
            losing = [move for move in state.legal_actions() if loses_at_once(after(state, move))]
            safe = len(state.legal_actions()) - len(losing)
            if losing and safe and not can_win(state):
                noise = 100.0 * np.isin(np.resize(state.legal_actions(), game.num_actions), losing)
                settings = SearchSettings(200, considered=game.num_actions)
                found = search_with(clueless, state, settings, noise)
                if not found.is_proven[0]:
                    assert found.actions[0] not in losing
                    avoided += 1
    assert avoided > 5


def can_win(state):
    return any(after(state, move).winners() for move in state.legal_actions())


def loses_at_once(child):
    return not child.is_over and can_win(child)


@pytest.mark.parametrize("simulations", [1, 2, 5])
def test_a_search_too_small_for_all_its_moves_tries_the_likeliest(simulations):
    noise = 100.0 * (np.arange(27) == 13)
    settings = SearchSettings(simulations, considered=16)
    assert search_with(clueless, make_game("otrio").new_state(), settings, noise).actions[0] == 13
