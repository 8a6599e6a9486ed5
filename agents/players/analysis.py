"""What a trained agent thinks of a position, with its values as expected returns.

A network's own values are what training made of them, with contempt for draws and any bonus.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from osotrio.agents.networks.model import Model
from osotrio.agents.players.noise import sample_actions
from osotrio.envs import State
from osotrio.util import Array

_MOST_PLAYOUTS = 256
_PLAYOUT_WORK = 2**18  # In moves times the size of the game: 64 playouts on an 8x8 grid.


class Analysis(NamedTuple):
    """What a trained agent thinks of a position."""

    action: int
    """The move that it would play."""
    policy: Array
    """`(actions,)` probabilities, 0 for an illegal action."""
    values: Array
    """`(seats,)` expected final returns, by absolute seat."""


def expected_returns(model: Model, state: State, values: Array, is_proven: bool = False) -> Array:
    """From the values of a network or its search, by absolute seat."""
    draw_value = model.architecture.draw_value
    # PPO's one value mixes the return with a discount and its bonuses, and cannot be taken apart.
    is_shaped = draw_value is None and not model.is_borrowed
    if state.game.pays_margin or (is_shaped and not is_proven):
        count = min(max(_PLAYOUT_WORK // state.game.max_moves**2, 1), _MOST_PLAYOUTS)
        return mean_playout(
            state,
            lambda states, samples: sample_actions(model.policy_and_values(states)[0], samples),
            count,
        )
    # Returns add up to 0, so all that the seats have in common is the contempt.
    return np.clip(values - values.mean(), -1, 1) if draw_value else values


def mean_playout(state: State, choose: Callable[[Array, Array], Array], count: int) -> Array:
    """Each seat's mean return over so many games from a position, the same at every call."""
    games, rng = [state.clone() for _ in range(count)], np.random.default_rng(0)
    while live := [game for game in games if not game.is_over]:
        actions = choose(np.stack([game.array for game in live]), rng.random(len(live)))
        for game, action in zip(live, actions.tolist(), strict=True):
            game.apply(action)
    return np.asarray(np.mean([game.returns() for game in games], axis=0), np.float32)
