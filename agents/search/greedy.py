"""The baselines that look no further than the next move."""

import numpy as np

from osotrio.agents.search.algorithm import Algorithm
from osotrio.envs import Game, State
from osotrio.envs.compiler import entry_point, kernel
from osotrio.envs.core import Rules, kernels
from osotrio.envs.core.masks import count_legal, nth_legal
from osotrio.util import Array

_LOWEST_RANK = np.int32(-(2**31))


class Random(Algorithm):
    """Any legal move, each as likely as the next."""

    def move(self, state: State, rng: np.random.Generator) -> int:
        return random_move(state, rng)

    def moves(self, states: Array, samples: Array) -> Array:
        return random_moves(self.game, states, samples)


class Greedy(Algorithm):
    """Any of the moves that the game ranks highest."""

    def move(self, state: State, rng: np.random.Generator) -> int:
        return greedy_move(state, rng)

    def moves(self, states: Array, samples: Array) -> Array:
        return greedy_moves(self.game, states, samples)


def random_move(state: State, rng: np.random.Generator) -> int:
    actions = state.action_mask().nonzero()[0]
    return int(actions[rng.integers(len(actions))])


def greedy_move(state: State, rng: np.random.Generator) -> int:
    return int(greedy_moves(state.game, state.array[None], rng.random(1))[0])


def random_moves(game: Game, states: Array, samples: Array) -> Array:
    return _choose_rows(game, states, samples, greedily=False)


def greedy_moves(game: Game, states: Array, samples: Array) -> Array:
    return _choose_rows(game, states, samples, greedily=True)


def _choose_rows(game: Game, states: Array, samples: Array, greedily: bool) -> Array:
    mask, ranks = np.empty(game.num_actions, np.int8), np.empty(game.num_actions, np.int32)
    actions = np.empty(len(states), np.int64)
    _fill_actions(game.rules, states, samples, greedily, mask, ranks, actions)
    return actions


def ranked_moves(state: State, rng: np.random.Generator | None = None) -> list[int]:
    """The legal actions, greedy's favourites first. `rng` shuffles those of one rank."""
    ranks = move_ranks(state.game, state.array[None])[0]
    actions = state.action_mask().nonzero()[0]
    if rng is not None:
        rng.shuffle(actions)
    return sorted(actions.tolist(), key=ranks.tolist().__getitem__, reverse=True)


def move_ranks(game: Game, states: Array) -> Array:
    """`(positions, actions)`: how good each legal action looks to greedy."""
    ranks = np.empty((len(states), game.num_actions), np.int32)
    _rank_rows(game.rules, states, ranks)
    return ranks


@entry_point
def _rank_rows(rules: Rules, states: Array, ranks: Array) -> None:
    for row in range(len(states)):
        kernels.rank(rules, states[row], ranks[row])


@entry_point
def _fill_actions(
    rules: Rules,
    states: Array,
    samples: Array,
    greedily: bool,
    mask: Array,
    ranks: Array,
    out: Array,
) -> None:
    for row in range(len(states)):
        if greedily:
            kernels.rank(rules, states[row], ranks)
            out[row] = greedy_action(rules, states[row], samples[row], mask, ranks)
        else:
            out[row] = kernels.random_action(rules, states[row], samples[row], mask)


@kernel
def greedy_action(rules: Rules, state: Array, sample: float, mask: Array, ranks: Array) -> int:
    """A `sample` from [0, 1) picks among the legal actions that are highest in `ranks`."""
    kernels.fill_mask(rules, state, mask)
    best = _LOWEST_RANK
    for action in range(len(mask)):  # These two loops have no branch, so they are vectorized.
        best = max(best, np.int32(ranks[action] if mask[action] else _LOWEST_RANK))
    for action in range(len(mask)):
        mask[action] &= ranks[action] == best
    return nth_legal(mask, int(sample * count_legal(mask)))
