"""The `lines` network's weights: their shapes, and how compiled code wants them laid out."""

import functools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.lines.graph import num_features, num_kinds
from osotrio.envs import Game, InputError
from osotrio.envs.compiler.simd import LANES, aligned_zeros
from osotrio.envs.core.lines import Lines
from osotrio.envs.core.observer import Planes
from osotrio.util import Array

Shapes = dict[str, tuple[int, ...]]

_BLOCKS = {"summarize": 2, "update": 1}  # Of a node's width, at the start of these matrices' rows.
_ROWS = ("stem_bias", "summary_bias", "node_bias", "value_hidden_bias")


class Weights(NamedTuple):
    """The rounds' are stacked, as `(round, inputs, outputs)`. A head has a row an output."""

    stem: Array
    stem_bias: Array
    summarize: Array
    summary_bias: Array
    send: Array
    line_bias: Array
    broadcast: Array
    node_bias: Array
    update: Array
    policy: Array
    value_hidden: Array
    value_hidden_bias: Array
    value: Array
    value_bias: Array


def lines_of(game: Game, planes: Planes) -> Lines:
    if planes == "both":
        raise InputError("the lines network reads the plain or the derived planes, not both")
    if (lines := game.lines(planes == "derived")) is None:
        raise InputError(f"the lines network cannot play {game.spec}: use conv, pool or mlp")
    return lines


def shapes_of(lines: Lines, width: int, layers: int, num_values: int) -> Shapes:
    message = LANES * math.ceil(width / (2 * LANES))
    messages, peaks = lines.num_roles * message, min(LANES, width)
    return {
        "stem": (num_features(lines), width),
        "stem_bias": (width,),
        "summarize": (layers + 1, 2 * width + peaks, width),
        "summary_bias": (layers + 1, width),
        "send": (layers, width, messages),
        "line_bias": (layers, num_kinds(lines), message),
        "broadcast": (layers, width, width),
        "node_bias": (layers, width),
        "update": (layers, width + messages, width),
        "policy": (lines.actions.shape[1], width),
        "value_hidden": (width, width),
        "value_hidden_bias": (width,),
        "value": (num_values, width),
        "value_bias": (num_values,),
    }


class Layout:
    """Where the weights lie in one flat array, with their width padded to whole SIMD vectors.

    A channel whose weights are all 0 stays 0, so it changes no output.
    """

    def __init__(self, game: Game, architecture: Architecture) -> None:
        width, layers = architecture.width, architecture.layers
        if width is None or layers is None:
            raise InputError("the lines network needs a width and layers")
        self.lines = lines = lines_of(game, architecture.planes)
        padding, num_values = -width % LANES, architecture.num_values(game)
        self.shapes = shapes_of(lines, width, layers, num_values)
        self.padded_shapes = shapes_of(lines, width + padding, layers, num_values)
        self._ends = np.cumsum(list(map(math.prod, self.padded_shapes.values()))).tolist()
        self.size: int = self._ends[-1]
        self._places: dict[str, Any] = {
            name: tuple(map(slice, shape)) for name, shape in self.shapes.items()
        }
        for name, blocks in _BLOCKS.items() if padding else ():
            rows = np.arange(self.shapes[name][1])
            rows += padding * np.minimum(rows // width, blocks)
            self._places[name] = slice(None), rows, slice(width)

    def views(self, flat: Array) -> Weights:
        """For kernels, to which each bias of a product is a matrix of one row."""
        views = self._split(flat)
        return Weights(**views | {name: views[name][..., None, :] for name in _ROWS})

    def padded(self, weights: Mapping[str, Array]) -> Weights:
        """A copy, so that compiled code reads only memory whose size and type it knows."""
        flat = aligned_zeros(self.size)
        for name, view in self._split(flat).items():
            if (shape := weights[name].shape) != self.shapes[name]:
                raise InputError(f"the network's {name} has shape {shape}, not {self.shapes[name]}")
            view[self._places[name]] = weights[name]
        return self.views(flat)

    def unpadded(self, flat: Array) -> list[Array]:
        return [view[self._places[name]] for name, view in self._split(flat).items()]

    def _split(self, flat: Array) -> dict[str, Array]:
        parts = zip(self.padded_shapes.items(), [0, *self._ends], self._ends, strict=False)
        return {name: flat[start:end].reshape(shape) for (name, shape), start, end in parts}


layout_of = functools.lru_cache(32)(Layout)
