"""Varied starting positions, without which self-play settles into a few habits of its own."""

import numpy as np

from osotrio.agents.baselines.simple import greedy_action
from osotrio.envs import Game
from osotrio.envs.core import kernels
from osotrio.envs.core.compiled import entry_point
from osotrio.envs.core.header import OVER, Array, copy_state
from osotrio.envs.core.kernels import Rules


def play_openings(
    game: Game, states: Array, most_moves: int, rng: np.random.Generator, draws: int = 1
) -> None:
    """Advance each state by up to `most_moves` greedy moves, but never to the end of its game.

    Greedy moves are random ones, less the blunders that would decide the game. The number of
    moves is the highest of `draws` draws.
    """
    _play_rows(
        game.rules,
        states,
        rng.integers(most_moves + 1, size=(draws, len(states))).max(axis=0),
        rng.random((len(states), most_moves)),
        np.empty(game.state_size, np.int32),
        np.empty(game.num_actions, np.int8),
        np.empty(game.num_actions, np.int32),
    )


@entry_point
def _play_rows(
    rules: Rules,
    states: Array,
    lengths: Array,
    draws: Array,
    trial: Array,
    mask: Array,
    ranks: Array,
) -> None:
    for row in range(len(states)):
        copy_state(states[row], trial)
        kernels.rank(rules, trial, ranks)
        for move in range(lengths[row]):
            action = greedy_action(rules, trial, draws[row, move], mask, ranks)
            kernels.play(rules, trial, action)
            if trial[OVER]:
                break
            kernels.rerank(rules, trial, action, ranks)
            copy_state(trial, states[row])
