"""Varied starting positions, without which games repeat and self-play settles into habits."""

import numpy as np

from osotrio.agents.search.greedy import greedy_action, random_move
from osotrio.envs import Game, InputError, State
from osotrio.envs.compiler import entry_point
from osotrio.envs.core import Rules, kernels
from osotrio.envs.core.header import OVER, copy_state
from osotrio.util import Array

_OPENING_ATTEMPTS = 200


def random_opening(start: State, moves: int, rng: np.random.Generator) -> State:
    """A copy of a position after some random moves, and not yet over."""
    for _ in range(_OPENING_ATTEMPTS):
        state = start.clone()
        for _ in range(moves):
            state.apply(random_move(state, rng))
            if state.is_over:
                break
        else:
            return state
    raise InputError(
        f"{start.game.spec} is over within {moves} random moves: use fewer opening moves"
    )


def play_greedy_openings(
    game: Game, states: Array, lengths: Array, rng: np.random.Generator
) -> Array:
    """Advance each state by its number of greedy moves, but never to the end of its game.

    Greedy moves are random ones, less the blunders that would decide the game. Returns each row's
    moves, padded with -1.
    """
    moves = np.full((len(states), lengths.max(initial=0)), -1)
    _play_rows(
        game.rules,
        states,
        lengths,
        rng.random((len(states), moves.shape[1])),
        np.empty(game.state_size, np.int32),
        np.empty(game.num_actions, np.int8),
        np.empty(game.num_actions, np.int32),
        moves,
    )
    return moves


@entry_point
def _play_rows(
    rules: Rules,
    states: Array,
    lengths: Array,
    samples: Array,
    trial: Array,
    mask: Array,
    ranks: Array,
    moves: Array,
) -> None:
    for row in range(len(states)):
        copy_state(states[row], trial)
        kernels.rank(rules, trial, ranks)
        for move in range(lengths[row]):
            action = greedy_action(rules, trial, samples[row, move], mask, ranks)
            kernels.play(rules, trial, action)
            if trial[OVER]:
                break
            kernels.rerank(rules, trial, action, ranks)
            copy_state(trial, states[row])
            moves[row, move] = action
