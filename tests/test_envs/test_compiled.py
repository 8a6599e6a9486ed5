"""Compiled shortcuts against the plain way, and what a user is told while waiting."""

import copy
import gc
import pickle
import sys

import numpy as np
import pytest

from osotrio.agents.search.greedy import random_moves
from osotrio.envs import make_game
from osotrio.envs.compiler import entry_point, kernel
from osotrio.envs.core.masks import count_legal, nth_legal
from support import SOME_VARIANTS, random_game


@entry_point
def list_legal(mask, listed):
    for index in range(count_legal(mask)):
        listed[index] = nth_legal(mask, index)
    return count_legal(mask)


@pytest.mark.parametrize("size", [1, 7, 8, 9, 27, 128, 1353])
def test_masks_are_counted_and_picked_from_eight_at_a_time(size):
    rng, listed = np.random.default_rng(size), np.empty(size, np.int64)
    for share in (0, 0.1, 0.5, 1):
        mask = (rng.random(size) < share).astype(np.int8)
        assert listed[: list_legal(mask, listed)].tolist() == np.flatnonzero(mask).tolist()


@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_equal_shares_of_the_samples_pick_the_legal_actions_in_order(spec):
    game = make_game(spec)
    for state, _ in random_game(game, seed=0):
        legal = state.legal_actions()
        assert legal == np.flatnonzero(state.action_mask()).tolist()
        samples = (np.arange(len(legal)) + 0.5) / len(legal)
        assert random_moves(game, np.tile(state.array, (len(legal), 1)), samples).tolist() == legal


def test_a_list_from_compiled_code_owns_its_numbers():
    state = make_game("oso:rows=26,cols=26").new_state()
    listed, other = state.legal_actions(), list(range(2 * 26 * 26))
    assert (listed, sys.getrefcount(listed)) == (other, sys.getrefcount(other))
    assert sys.getrefcount(listed[-1]) == sys.getrefcount(other[-1])


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda state: pickle.loads(pickle.dumps(state))]
)
def test_a_copied_state_goes_its_own_way(duplicate):
    state = make_game("oso").parse_position("Oa1 Sb1")
    twin = duplicate(state)
    twin.apply("Oc1")
    assert (state.scores(), twin.scores()) == ([0, 0], [1, 0])
    assert twin.moves[:-1] == state.moves


def test_a_kernel_gets_no_machine_code_of_its_own():
    """This fails if Numba stops calling the private methods that `linking.py` overrides."""
    from osotrio.envs.compiler import linking

    double = kernel(lambda number: 2 * number)
    assert entry_point(lambda small: double(small[0]) + double(20))(np.ones(1, np.int8)) == 42
    (compiled,) = (code for (function, _), code in linking._COMPILED.items() if function is double)
    assert compiled.library._finalized
    assert not compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    assert gc.isenabled()
