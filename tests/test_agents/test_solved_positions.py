import numba
import numpy as np
import pytest

from osotrio.agents import grade, solve, solved_positions
from osotrio.agents.search.exact import positions
from osotrio.envs import InputError, make_game


def images(state):
    planes = state.observation(state.current_player)
    return {symmetry.observation(planes).tobytes() for symmetry in state.game.symmetries()}


@pytest.mark.parametrize("spec", ["otrio", "oso:rows=3,cols=4,reward=points"])
def test_each_row_is_a_position_with_the_solvers_values(spec):
    data = solved_positions(spec, 40, derived_planes=True)
    assert len(data) == len({state.key() for state in data.states}) == 40
    for state, planes, mask, values in zip(
        data.states, data.observations, data.action_masks, data.action_values, strict=True
    ):
        assert np.array_equal(planes, state.observation(state.current_player, True))
        assert np.array_equal(mask, state.action_mask())
        assert np.array_equal(np.isneginf(values), mask == 0)
        assert {action: values[action] for action in state.legal_actions()} == dict(
            solve(state).action_values
        )


def test_none_is_a_position_that_grades_or_its_image():
    game = make_game("otrio")
    graded = {image for state, _ in positions.grading_positions(game) for image in images(state)}
    assert not graded & {planes.tobytes() for planes in solved_positions(game, 3000).observations}


def test_the_seed_decides():
    first, again, other = (solved_positions("otrio", 30, seed).observations for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("spec", "count", "cause"),
    [
        ("otrio:num_players=3", 1, "cannot be solved"),
        ("otrio", 0, "count must be"),
        ("oso:rows=1,cols=3", 100, "gave only"),
    ],
)
def test_what_cannot_be_made_is_refused(spec, count, cause):
    with pytest.raises(InputError, match=cause):
        solved_positions(spec, count)


def test_grade_keeps_the_positions_that_it_builds(tmp_path, monkeypatch):
    spec = "oso:rows=2,cols=5"
    expected = grade("greedy", spec)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    positions._cached_text.cache_clear()
    assert grade("greedy", spec) == expected
    positions._cached_text.cache_clear()
    monkeypatch.delattr(positions, "make_positions")
    assert grade("greedy", spec) == expected
