"""The planes that networks read, against what playing each move shows."""

import hashlib

import numpy as np
import pytest

from osotrio.envs import BatchEnv, make_game
from osotrio.envs.aec import AecEnv
from osotrio.envs.core.observer import encode
from osotrio.envs.oso import encoding as oso
from support import SOME_VARIANTS, position, random_game


def encoded(state):
    arrays = state.array[None].copy()
    planes = encode(state.game, arrays)[0]
    assert np.array_equal(arrays[0], state.array)
    assert planes in state.game.encoding_box()
    return planes


def by_action(planes, first, layers):
    return planes[..., first : first + layers].transpose(2, 0, 1).ravel()


def after(state, action):
    child = state.clone()
    child.apply(action)
    return child


def points(state, action):
    return sum(after(state, action).scores()) - sum(state.scores())


def safe_actions(state):
    """Letters that score nothing, and make no other letter score more."""
    worth = {action: points(state, action) for action in state.legal_actions()}

    def is_safe(action):
        child = after(state, action)
        return all(points(child, reply) == worth[reply] for reply in child.legal_actions())

    return [action for action in worth if not worth[action] and is_safe(action)]


@pytest.mark.parametrize("spec", ["otrio", "otrio:colors_per_player=2", "otrio:num_players=3"])
def test_otrio_marks_the_movers_winning_slots(spec):
    found = 0
    for seed in range(20):
        for state, _ in random_game(make_game(spec), seed):
            wins = [action for action in state.legal_actions() if after(state, action).winners()]
            assert by_action(encoded(state), 3, 3).nonzero()[0].tolist() == wins
            found += len(wins)
    assert found > 20


def test_otrio_marks_threats_and_forks():
    state = position("otrio", "Sa1 Lc2 Lb1 Mc3")
    threats, forks = (by_action(encoded(state), first, 3) for first in (6, 9))
    looks = {
        move: (threats[state.game.parse_move(move)], forks[state.game.parse_move(move)])
        for move in ("Sb1", "Sa2", "Mc2")
    }
    assert looks == {"Sb1": (1, 1), "Sa2": (1, 0), "Mc2": (0, 0)}


@pytest.mark.parametrize("spec", ["oso:rows=3,cols=5", "oso:rows=4,cols=4,diagonals=true"])
def test_oso_marks_points_safe_letters_and_their_parity(spec):
    game = make_game(spec)
    cells = game.num_actions // 2
    for seed in range(3):
        for state, _ in random_game(game, seed):
            planes, safe = encoded(state), safe_actions(state)
            assert by_action(planes, oso._SAFE, 2).nonzero()[0].tolist() == safe
            for action in state.legal_actions():
                assert by_action(planes, oso._POINTS, 2)[action] == points(state, action)
            for action in safe[::3]:
                left = {reply % cells for reply in safe_actions(after(state, action))}
                assert by_action(planes, oso._SAFE_PARITY_AFTER, 2)[action] == (-1) ** len(left)


def test_oso_measures_the_chain_that_a_letter_opens():
    state = position("oso:rows=1,cols=7", "Sb1 Sd1 Sf1")
    assert by_action(encoded(state), oso._CHAIN, 2)[state.game.parse_move("Oa1")] == 3


def test_encoding_version_1_never_changes():
    """Saved models read these planes. Changing them takes a new version beside this one."""
    digest = hashlib.sha256()
    for spec in SOME_VARIANTS:
        game = make_game(spec)
        assert game.encoding_version == 1
        for seed in range(5):
            for state, _ in random_game(game, seed):
                digest.update(encoded(state).tobytes())
    assert digest.hexdigest()[:16] == "263c6b230dc99874"


def test_encoding_version_1_never_changes_on_long_and_large_grids():
    digest = hashlib.sha256()
    for options in (
        "rows=1,cols=26",
        "rows=26,cols=2",
        "rows=9,cols=8,diagonals=true,claims=manual",
        "rows=17,cols=26,diagonals=true",
    ):
        for state, _ in random_game(make_game(f"oso:{options}"), seed=0):
            digest.update(state.observation(0, derived_planes=True).tobytes())
    assert digest.hexdigest()[:16] == "6565debc7669c109"


@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_derived_planes_follow_the_plain_ones_in_every_interface(spec):
    game = make_game(spec)
    env, batch = (
        AecEnv(spec, derived_planes=True),
        BatchEnv(game, 1, derived_planes=True, copy=False),
    )
    env.reset()
    step = batch.reset()
    for state, action in random_game(game, seed=0):
        expected = np.concatenate(
            [state.observation(state.current_player), encoded(state)], axis=-1
        )
        assert np.array_equal(step.observation[0], expected)
        assert np.array_equal(env.last()[0]["observation"], expected)
        env.step(action)
        step = batch.step([action])
        assert all(env.observe(agent) in env.observation_space(agent) for agent in env.agents)
