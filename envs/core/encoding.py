"""The planes that networks read, for many positions at once."""

import numpy as np

from osotrio.envs.core import kernels
from osotrio.envs.core.compiled import entry_point
from osotrio.envs.core.game import Game
from osotrio.envs.core.header import MOVER, Array
from osotrio.envs.core.kernels import Rules


def encode_for_movers(game: Game, states: Array) -> Array:
    """int8 `(positions, rows, columns, planes)` for `(positions, state_size)` state arrays."""
    planes = np.empty((len(states), *game.encoding_shape), np.int8)
    _encode_rows(game.rules, states, planes.reshape(len(states), -1), np.empty_like(states[0]))
    return planes


@entry_point
def _encode_rows(rules: Rules, states: Array, planes: Array, scratch: Array) -> None:
    for row in range(len(states)):
        kernels.encode(rules, states[row], states[row, MOVER], planes[row], scratch)
