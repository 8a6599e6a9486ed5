"""Observations of many positions at once, and the planes that networks read."""

from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from osotrio.envs.compiler import entry_point, inlined, long_entry_point
from osotrio.envs.core import Rules, kernels
from osotrio.envs.core.header import MOVER, OVER
from osotrio.envs.core.variant import Variant
from osotrio.util import Array

Planes = Literal["plain", "derived", "both"]
"""What a network reads: the observation, the derived planes alone, or the two in that order."""


def observe(game: Variant, states: Array, seats: Array, derived_planes: bool = False) -> Array:
    """int8 `(positions, rows, columns, planes)`. The derived planes follow the plain ones."""
    planes, seats = new_planes(game, len(states), derived_planes), np.ascontiguousarray(seats, "i8")
    _observe_rows(game.rules, states, seats, _by_row(planes))
    return fill_derived(game, states, seats, planes) if derived_planes else planes


def encode(game: Variant, states: Array) -> Array:
    """The derived planes alone, for each position's mover."""
    planes = np.empty((len(states), *game.derived_shape), np.int8)
    return fill_derived(game, states, states[:, MOVER].astype(np.int64), planes)


def new_planes(game: Variant, count: int, derived_planes: bool) -> Array:
    """Room for so many observations."""
    rows, cols, depth = game.both_shape if derived_planes else game.observation_shape
    return np.empty((count, rows, cols, depth), np.int8)


def fill_derived(game: Variant, states: Array, seats: Array, planes: Array) -> Array:
    """Write the derived planes over the last of `planes`, and return those."""
    _encode_rows(game.rules, states, seats, _by_row(planes), np.empty(game.scratch_size, np.int64))
    return planes


def mover_planes(game: Variant, states: Array, planes: Planes) -> Array:
    """One kind of planes, for each position's mover."""
    if planes == "derived":
        return encode(game, states)
    return observe(game, states, states[:, MOVER], derived_planes=planes == "both")


def planes_box(game: Variant, planes: Planes) -> spaces.Box:
    return game.encoding_box() if planes == "derived" else game.observation_box(planes == "both")


def action_masks(game: Variant, states: Array) -> Array:
    """int8 `(positions, actions)`. All ones for a finished game: policies fail on an empty mask."""
    masks = np.empty((len(states), game.num_actions), np.int8)
    _mask_rows(game.rules, states, masks)
    return masks


def observation_space(game: Variant, derived_planes: bool) -> spaces.Space[Any]:
    mask = spaces.Box(0, 1, (game.num_actions,), np.int8)
    return spaces.Dict({"observation": game.observation_box(derived_planes), "action_mask": mask})


def _by_row(planes: Array) -> Array:
    count, rows, cols, depth = planes.shape
    return planes.reshape(count, rows * cols * depth)


@entry_point
def _observe_rows(rules: Rules, states: Array, seats: Array, planes: Array) -> None:
    for row in range(len(states)):
        kernels.observe(rules, states[row], seats[row], planes[row])


@long_entry_point
def _encode_rows(rules: Rules, states: Array, seats: Array, planes: Array, scratch: Array) -> None:
    for row in range(len(states)):
        kernels.encode(rules, states[row], seats[row], planes[row], scratch)


@entry_point
def _mask_rows(rules: Rules, states: Array, masks: Array) -> None:
    for row in range(len(states)):
        write_mask(rules, states[row], masks[row])


@inlined
def write_mask(rules: Rules, state: Array, mask: Array) -> None:
    if state[OVER]:
        for action in range(len(mask)):
            mask[action] = 1
    else:
        kernels.fill_mask(rules, state, mask)
