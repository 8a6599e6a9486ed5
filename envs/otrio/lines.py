"""Otrio's lines: a node is a slot, a role is a colour, and each colour has the 49 ways to win."""

from typing import NamedTuple

import numpy as np

from osotrio.envs.core.lines import Lines
from osotrio.envs.otrio.rules import CELLS, LINES, SLOTS
from osotrio.util import Array


class SlotPlanes(NamedTuple):
    """Where a cell's planes say what. All but `by_cell` give the first of three, one a size."""

    depth: int
    rings: Array
    """By colour, as is the next."""
    supplies: Array
    free: int
    by_slot: Array
    """The features of a slot, with the next."""
    by_cell: Array


def declare_lines(planes: SlotPlanes) -> Lines:
    slots, colors = np.arange(SLOTS), np.arange(len(planes.rings))
    sizes, cells = np.divmod(slots, CELLS)
    of_cell = cells * planes.depth
    of_slot = of_cell + sizes
    members = np.tile([np.flatnonzero(line >> slots & 1) for line in LINES], (len(colors), 1))
    roles = np.zeros_like(members) + colors.repeat(len(LINES))[:, None]
    return Lines(
        features=np.hstack([of_slot[:, None] + planes.by_slot, of_cell[:, None] + planes.by_cell]),
        is_free=of_slot + planes.free,
        actions=slots.reshape(SLOTS, 1),
        members=members,
        roles=roles,
        is_held=of_slot[members] + planes.rings[roles],
        supply=of_slot[members] + planes.supplies[roles],
        shares_supply=(np.ptp(sizes[members], axis=1) == 0).astype(np.int64),
        num_roles=len(colors),
        idle_is_pass=0,
    )
