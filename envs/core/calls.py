"""The compiled functions that Python calls on one position at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from osotrio.envs.core import Rules, kernels
from osotrio.envs.core.header import MOVER, OVER, POINTS
from osotrio.envs.util import Array, entry_point
from osotrio.envs.util.compiled import specialize

# What `try_play` returns, if not the seat to move after a move that changed nothing else.
REFUSED = -1
SCORED_OR_ENDED = -2


class Calls(NamedTuple):
    """One game's entry points. They check no types, which would cost more than the work."""

    start: Callable[[Rules, Array, int], None]
    fill_mask: Callable[[Rules, Array, Array], None]
    observe: Callable[[Rules, Array, int, Array], None]
    payoff: Callable[[Rules, Array, int], float]
    try_play: Callable[[Rules, Array, int], int]

    @classmethod
    def of(cls, rules: Rules) -> "Calls":
        state, mask, planes = np.empty(1, np.int32), np.empty(1, np.int8), np.empty((1, 1, 1), "i1")
        return cls(
            specialize(_start, rules, state, 0),
            specialize(_fill_mask, rules, state, mask),
            specialize(_observe, rules, state, 0, planes),
            specialize(_payoff, rules, state, 0),
            specialize(_try_play, rules, state, 0),
        )


@entry_point
def _start(rules: Rules, state: Array, first_player: int) -> None:
    kernels.start(rules, state, first_player)


@entry_point
def _fill_mask(rules: Rules, state: Array, mask: Array) -> None:
    if not state[OVER]:
        kernels.fill_mask(rules, state, mask)


@entry_point
def _observe(rules: Rules, state: Array, seat: int, planes: Array) -> None:
    kernels.observe(rules, state, seat, planes.reshape(planes.size))


@entry_point
def _payoff(rules: Rules, state: Array, seat: int) -> float:
    return float(kernels.payoff(rules, state, seat))


@entry_point
def _try_play(rules: Rules, state: Array, action: int) -> int:
    if state[OVER] or not kernels.is_legal(rules, state, action):
        return REFUSED
    mover = state[MOVER]
    points = state[POINTS + mover]
    kernels.play(rules, state, action)
    return SCORED_OR_ENDED if state[OVER] or state[POINTS + mover] != points else int(state[MOVER])
