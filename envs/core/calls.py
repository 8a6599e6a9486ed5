"""The compiled functions that Python calls on one position at a time."""

from typing import Any

import numpy as np

from osotrio.envs.compiler import entry_point, specialize
from osotrio.envs.compiler.boxing import as_flat_int8, as_int16, as_int32, as_list
from osotrio.envs.core import Rules, kernels
from osotrio.envs.core.header import MOVER, OVER, POINTS
from osotrio.util import Array

# What `try_play` returns, if not the seat to move after a move that changed nothing else.
REFUSED = -1
SCORED_OR_ENDED = -2


class Calls:
    """One game's entry points. They check no types, which would cost more than the work.

    What they take is here too, since Python reads slots quicker than a game's attributes.
    """

    __slots__ = (
        *("fill_mask", "legal_actions", "observe", "payoff", "start", "try_play"),
        *("game", "rules", "num_actions", "no_actions", "characters"),
    )

    def __init__(self, game: Any) -> None:
        rules, num_actions = game.rules, game.num_actions
        self.game, self.rules, self.num_actions = game, rules, num_actions
        self.no_actions = bytearray(2 * num_actions)
        self.characters = list(map(chr, range(num_actions)))
        data, mask, planes = bytearray(), np.empty(1, np.int8), np.empty((1, 1, 1), np.int8)
        self.start = specialize(_start, rules, data, 0)
        self.fill_mask = specialize(_fill_mask, rules, data, mask)
        self.legal_actions = specialize(_legal_actions, rules, data, data)
        self.observe = specialize(_observe, rules, data, 0, planes)
        self.payoff = specialize(_payoff, rules, data, 0)
        self.try_play = specialize(_try_play, rules, data, 0)


@entry_point
def _start(rules: Rules, data: bytearray, first_player: int) -> None:
    kernels.start(rules, as_int32(data), first_player)


@entry_point
def _fill_mask(rules: Rules, data: bytearray, mask: Array) -> None:
    state = as_int32(data)
    if not state[OVER]:
        kernels.fill_mask(rules, state, mask)


@entry_point
def _legal_actions(rules: Rules, data: bytearray, room: bytearray) -> list[int]:
    """`room` is the caller's own copy of `no_actions`, since other threads may run meanwhile."""
    state, spare, count = as_int32(data), as_int16(room), 0
    mask = as_flat_int8(spare)[-len(spare) :]  # The list never overtakes the mask at its end.
    if not state[OVER]:
        kernels.fill_mask(rules, state, mask)
        for action in range(len(mask)):
            is_legal = mask[action]
            spare[np.uint64(count)] = action
            count += is_legal
    return as_list(spare[:count])


@entry_point
def _observe(rules: Rules, data: bytearray, seat: int, planes: Array) -> None:
    kernels.observe(rules, as_int32(data), seat, as_flat_int8(planes))


@entry_point
def _payoff(rules: Rules, data: bytearray, seat: int) -> float:
    return float(kernels.payoff(rules, as_int32(data), seat))


@entry_point
def _try_play(rules: Rules, data: bytearray, action: int) -> int:
    state = as_int32(data)
    if state[OVER] or not kernels.is_legal(rules, state, action):
        return REFUSED
    mover = state[MOVER]
    points = state[POINTS + mover]
    kernels.play(rules, state, action)
    return SCORED_OR_ENDED if state[OVER] or state[POINTS + mover] != points else int(state[MOVER])
