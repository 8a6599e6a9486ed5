"""Keeps the positions that grade agents out of training, though self-play may pass through them."""

import functools

import numpy as np

from osotrio.agents.search.exact.positions import held_out_positions
from osotrio.envs import Game
from osotrio.envs.core.observer import Planes, mover_planes
from osotrio.util import Array


def trainable_rows(game: Game, planes: Planes, observations: Array) -> Array:
    """The rows of int8 observations that show no graded position, under any symmetry."""
    graded = _graded(game, planes)
    return np.flatnonzero([each.tobytes() not in graded for each in observations])


@functools.lru_cache(8)
def _graded(game: Game, planes: Planes) -> set[bytes]:
    if not (positions := held_out_positions(game)):
        return set()
    seen = mover_planes(game, np.stack([state.array for state, _ in positions]), planes)
    moves = (
        each.encoding if planes == "derived" else each.observation for each in game.symmetries()
    )
    return {image.tobytes() for move in moves for image in move(seen)}
