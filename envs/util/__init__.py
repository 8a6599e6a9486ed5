"""Errors, option checks, files, compilation and random streams. Nothing here knows a game."""

from osotrio.envs.util.compiled import Array, entry_point, inlined, kernel, long_entry_point
from osotrio.envs.util.errors import (
    IllegalMoveError,
    InputError,
    SolveLimitError,
    describe,
    printable,
    quote,
)
from osotrio.envs.util.locks import Lock
from osotrio.envs.util.options import Range, Seconds, Seed, checked, limited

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
    "entry_point",
    "inlined",
    "kernel",
    "limited",
    "long_entry_point",
    "printable",
    "quote",
]
