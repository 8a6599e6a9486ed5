"""Errors, option checks, files and progress. Nothing here knows a game or the compiler."""

import numpy as np

from osotrio.util.errors import (
    IllegalMoveError,
    InputError,
    SolveLimitError,
    describe,
    printable,
    quote,
)
from osotrio.util.locks import Lock
from osotrio.util.options import Range, Seconds, Seed, checked, limited

__all__ = [
    "Array",
    "IllegalMoveError",
    "InputError",
    "Lock",
    "Range",
    "Seconds",
    "Seed",
    "SolveLimitError",
    "checked",
    "describe",
    "limited",
    "printable",
    "quote",
]

Array = np.ndarray
