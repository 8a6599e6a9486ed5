import pickle

import numpy as np
import pytest

from osotrio.envs import BatchEnv, IllegalMoveError, InputError, make_game
from osotrio.util import machine
from support import SOME_VARIANTS


@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_each_row_behaves_as_a_state_does(spec, copy):
    game, rng, rows = make_game(spec), np.random.default_rng(0), 6
    batch = BatchEnv(game, rows, first_player="alternate", copy=copy)
    step = batch.reset(seed=0)
    states, finished = [game.new_state() for _ in range(rows)], [0] * rows
    for _ in range(100):
        active = rng.random(rows) < 0.8
        actions = np.where(active, [rng.choice(state.legal_actions()) for state in states], -7)
        step = batch.step(actions, active)
        for row, state in enumerate(states):
            before = np.array(state.returns())
            if active[row]:
                state.apply(actions[row])
            assert step.rewards[row] == pytest.approx(state.returns() - before)
            assert step.done[row] == state.is_over
            if state.is_over:
                assert np.array_equal(batch.final_state(row).array, state.array)
                finished[row] += 1
                states[row] = state = game.new_state(finished[row] % game.num_players)
            assert step.current_player[row] == state.current_player
            assert np.array_equal(step.action_mask[row], state.action_mask())
            assert np.array_equal(step.observation[row], state.observation(state.current_player))
    assert min(finished) > 0
    assert step.rewards.dtype == np.float32


def test_arrays_are_the_callers_unless_asked_otherwise():
    for copy in (True, False):
        batch = BatchEnv("otrio", 2, copy=copy)
        first = batch.reset()
        batch.step([0, 1])
        assert first.action_mask.all() == copy


def test_random_starters_follow_the_seed():
    batch = BatchEnv("otrio:num_players=4", 64, first_player="random")
    first, again, other = (batch.reset(seed).current_player.tolist() for seed in (1, 1, 2))
    assert first == again != other
    assert set(first) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("actions", "active", "message"),
    [
        ([1, 1, 0], None, r"row 2: Sa1 \(action 0\) is illegal"),
        ([1, 27, 1], None, "row 1: 27 is not an action"),
        ([-1, 1, 1], None, "row 0: -1 is not an action"),
        ([1, 1], None, "must be 3 integers"),
        ([1, [1, 2], 1], None, "must be 3 integers"),
        ([1.0, 1.0, 1.0], None, "must be 3 integers"),
        ([True, True, True], None, "must be 3 integers"),
        ([1, 1, 1], [0, 1, 2], "must be 3 bools"),
    ],
)
def test_one_bad_action_changes_no_game(actions, active, message):
    batch = BatchEnv("otrio", 3)
    batch.reset()
    batch.step([0, 0, 0])
    with pytest.raises(IllegalMoveError, match=message):
        batch.step(actions, active)
    assert [len(batch.state(row).legal_actions()) for row in range(3)] == [26] * 3


def test_an_illegal_action_can_forfeit_its_own_game():
    batch = BatchEnv("otrio", 2, illegal="forfeit")
    batch.reset()
    batch.step([0, 0])
    step = batch.step([0, 1])
    assert (step.done.tolist(), step.rewards.tolist()) == ([True, False], [[1, -1], [0, 0]])
    assert batch.final_state(0).forfeiter == 1
    with pytest.raises(InputError, match="no game has finished on row 1"):
        batch.final_state(1)


@pytest.mark.parametrize("num_games", [0, 10**10, 2.5])
def test_impossible_sizes_are_refused(num_games):
    with pytest.raises(InputError, match="num_games must be a whole number from 1 to"):
        BatchEnv("oso", num_games)


def test_stepping_needs_a_reset():
    with pytest.raises(RuntimeError, match="reset"):
        BatchEnv("oso", 1).step([0])


def test_a_batch_too_large_for_this_machine_is_refused(monkeypatch):
    monkeypatch.setattr(machine, "machine_bytes", lambda: machine.GIB)
    with pytest.raises(InputError, match=r"would take 3\.\d GiB, and this machine has 1\.0 GiB"):
        BatchEnv("oso", 2_000_000)


def test_a_copy_goes_on_with_the_same_games():
    batch = BatchEnv("oso:rows=1,cols=5,reward=points", 2)
    batch.reset()
    for actions in ([0, 0], [6, 1], [2, 2]):
        batch.step(actions)
    twin = pickle.loads(pickle.dumps(batch))
    np.testing.assert_equal(twin.step([8, 8]), batch.step([8, 8]))
