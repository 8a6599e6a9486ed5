import numpy as np
import pytest

from osotrio.agents.search.greedy import ranked_moves
from osotrio.agents.search.guided.search import Search
from osotrio.envs import State, make_game
from osotrio.envs.core.header import PLACED
from osotrio.train.alphazero.openings import mirror_images, play_openings
from support.runs import settings_for


def opened(spec, **settings):
    """200 openings, with a network that likes the first actions best, and its evaluations."""
    game = make_game(spec)

    def evaluate(planes, masks):
        return np.tile(-100.0 * np.arange(game.num_actions), (len(planes), 1)), None

    search, states = Search(game, 0, seed=0), np.tile(game.new_state().array, (200, 1))
    play_openings(states, settings_for("alphazero", **settings), search, evaluate)
    return [State(game, each) for each in states], search.evaluations


@pytest.mark.parametrize("spec", ["oso:rows=4,cols=4", "otrio:num_players=3"])
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_a_network_opens_with_its_favourite_among_greedys_moves(spec, share):
    states, evaluations = opened(spec, greedy_opening=30, network_opening=share)
    state, line = make_game(spec).new_state(), set()
    while not state.is_over:
        line.add(state.array.tobytes())
        state.apply(ranked_moves(state)[0])
    found = {each.array.tobytes() for each in states}
    assert found == line if share == 1 else len(found - line) > 50
    assert (evaluations > 0) == (share > 0)
    assert not any(each.is_over for each in states)


@pytest.mark.parametrize(("share", "least", "most"), [(0, 0, 0.05), (0.5, 0.3, 0.6), (1, 0.7, 1)])
def test_symmetric_openings_give_symmetric_grids(share, least, most):
    game = make_game("oso")
    states, _ = opened("oso", greedy_opening=6, opening_samples=100, symmetric_opening=share)
    written = (game.placements(each.array) for each in states)
    images = mirror_images(game)
    assert len(images) == 5
    found = [np.isin(images[:, each], each).all(axis=1).any() for each in written]
    assert least <= np.mean(found) <= most


@pytest.mark.parametrize("plans", [{}, {"network_opening": 1}])
def test_a_share_of_the_games_begin_where_the_solver_takes_over(plans):
    states, _ = opened("oso", greedy_opening=5, solver_empties=20, endgame_share=0.75, **plans)
    placed = [each.array[PLACED] for each in states]
    assert set(placed) == {0, 1, 2, 3, 4, 5, 44}
    assert 130 < placed.count(44) < 170
