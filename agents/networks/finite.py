"""The error for a network that has diverged."""

from collections.abc import Iterable

import numpy as np

from osotrio.envs import InputError
from osotrio.util import Array


class NotFiniteError(InputError):
    """A network has NaN or infinity in its weights or its outputs."""


def not_finite(what: str) -> NotFiniteError:
    return NotFiniteError(f"the network's {what} are NaN or infinite")


def require_finite(what: str, arrays: Iterable[Array]) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise not_finite(what)
