"""Symmetries of a game: relabellings of the board under which the rules stay the same."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np

from osotrio.util import Array, InputError, Range, checked, quote


@dataclasses.dataclass(frozen=True, eq=False)
class Symmetry:
    """Maps actions, policies and observations to those of the mirrored or turned game."""

    _actions: Array
    _cells: Array
    """`(rows, columns)`."""
    _planes: Array
    _derived: Array

    def action(self, action: int) -> int:
        """The action that corresponds to this one."""
        actions = Annotated[int, Range(0, len(self._actions) - 1)]
        return int(self._actions[checked("action", action, actions)])

    def policy(self, values: Array) -> Array:
        """Map a mask, or any other `(..., actions)` array."""
        if np.shape(values)[-1:] != self._actions.shape:
            raise InputError(f"a policy has {len(self._actions)} values, not {np.shape(values)}")
        return np.asarray(values)[..., np.argsort(self._actions)]

    def observation(self, planes: Array) -> Array:
        """Map a `(..., rows, columns, planes)` array, with or without the derived planes."""
        shape, both = np.shape(planes)[-3:], np.r_[self._planes, len(self._planes) + self._derived]
        for order in (self._planes, both):
            if shape == (*self._cells.shape, len(order)):
                return self._move(np.asarray(planes), order)
        raise InputError(f"give this game's array of planes, not {quote(planes)}")

    def encoding(self, planes: Array) -> Array:
        """Map the derived planes alone."""
        return self._move(planes, self._derived)

    def _move(self, planes: Array, order: Array) -> Array:
        sources = np.argsort(self._cells.ravel())[:, None] * len(order) + np.argsort(order)
        flat = planes.reshape(*planes.shape[:-3], sources.size)
        return flat.take(sources.ravel(), axis=-1).reshape(planes.shape)


@dataclasses.dataclass(frozen=True)
class GridMotion:
    """Flips of a grid, then a transposition."""

    rows: int
    cols: int
    transpose: bool
    flip_rows: bool
    flip_cols: bool

    def cells(self) -> Array:
        """Where each cell goes."""
        row, col = np.divmod(np.arange(self.rows * self.cols), self.cols)
        row = self.rows - 1 - row if self.flip_rows else row
        col = self.cols - 1 - col if self.flip_cols else col
        return np.asarray(col * self.cols + row if self.transpose else row * self.cols + col)

    def symmetry(
        self, layers: Sequence[int], planes: Sequence[int], derived: Sequence[int], extra: int = 0
    ) -> Symmetry:
        """For actions numbered `layer * cells + cell`, followed by `extra` that never move.

        The lists say where each layer of actions, observation plane and derived plane goes.
        """
        cells = self.cells()
        moved = np.concatenate([layer * len(cells) + cells for layer in layers])
        actions = np.concatenate([moved, len(moved) + np.arange(extra)])
        return Symmetry(
            actions, cells.reshape(self.rows, self.cols), np.array(planes), np.array(derived)
        )


def grid_motions(rows: int, cols: int) -> Iterator[GridMotion]:
    """The distinct motions that map the grid onto itself, the identity first."""
    possible = (rows == cols, rows > 1, cols > 1)
    for motion in itertools.product(*([False, True] if can else [False] for can in possible)):
        yield GridMotion(rows, cols, *motion)
