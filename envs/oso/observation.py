"""What a seat observes of OSO."""

from collections.abc import Sequence

import numpy as np

from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.compiler.bits import ONE_HOT_BYTES, ONE_HOTS, store_bytes, store_one_hots
from osotrio.envs.core.header import MOVER, OVER, lead
from osotrio.envs.oso.board import (
    CIRCLING,
    CLOSED,
    FRESH,
    SQUARES,
    OsoRules,
    first_mark,
    num_cells,
    num_places,
)
from osotrio.util import Array

# The first three planes are numbered as the letters are: O, S, empty.
_ON_TURN = 3
_LEAD_UNITS = 4  # The lead is `units + 100 * hundreds`, both with its sign.
_LEAD_HUNDREDS = 5
_BASIC_PLANES = 6
_HUNDRED = 100
_BYTE = 0xFF


def bounds(rules: OsoRules) -> list[tuple[int, int]]:
    units = min(num_places(rules), _HUNDRED - 1)
    hundreds = max(num_places(rules) // _HUNDRED, 1)
    claims = [(0, 1)] * num_claim_planes(rules)
    return [(0, 1)] * _LEAD_UNITS + [(-units, units), (-hundreds, hundreds)] + claims


def planes_with_directions_moved(
    rules: OsoRules, depth: int, directions: Sequence[int]
) -> list[int]:
    """Where each of `depth` planes goes, given where each direction goes."""
    if not rules.manual:
        return list(range(depth))
    first_open = depth - 2 * rules.directions
    firsts = (first_open, first_open + rules.directions)
    return [*range(first_open), *(first + moved for first in firsts for moved in directions)]


@kernel
def num_claim_planes(rules: OsoRules) -> int:
    return rules.manual * (1 + 2 * rules.directions)


@kernel
def write_claims(rules: OsoRules, state: Array, planes: Array, first: int) -> None:
    """From the plane `first` on: the circle phase, then open and fresh words by direction."""
    cells = num_cells(rules)
    depth = len(planes) // cells
    for cell in range(cells):
        here = cell * depth + first
        planes[here] = state[CIRCLING]
        for direction in range(rules.directions):
            mark = state[first_mark(rules) + direction * cells + cell]
            planes[here + 1 + direction] = mark != CLOSED
            planes[here + 1 + rules.directions + direction] = mark == FRESH


@inlined
def observe(rules: OsoRules, state: Array, seat: int, planes: Array) -> None:
    depth = int(np.uint32(len(planes)) // np.uint32(num_cells(rules)))  # Far quicker in 32 bits.
    on_turn = state[MOVER] == seat and not state[OVER]
    margin = lead(state, seat)
    hundreds = abs(margin) // _HUNDRED * (1 if margin > 0 else -1)
    # A square's planes are the bytes of one word.
    shared = (
        int(on_turn) << 8 * _ON_TURN
        | (margin - hundreds * _HUNDRED & _BYTE) << 8 * _LEAD_UNITS
        | (hundreds & _BYTE) << 8 * _LEAD_HUNDREDS
    )
    cells, squares, done = num_cells(rules), state[SQUARES:], 0
    while depth == ONE_HOT_BYTES and done + ONE_HOTS <= cells:
        store_one_hots(planes, done * depth, squares, done, shared)
        done += ONE_HOTS
    for cell in range(done, cells):
        store_bytes(planes, cell * depth, shared | 1 << 8 * squares[cell], _BASIC_PLANES)
    if rules.manual:
        write_claims(rules, state, planes, _BASIC_PLANES)
