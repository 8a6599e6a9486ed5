"""The solved positions inside the package. `make solved-data` writes them."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from osotrio.envs import Game, State
from osotrio.envs.core.observer import encode
from osotrio.envs.core.symmetry import Symmetry
from osotrio.util.options import file_stem

_SIGNS = "-0+"  # A loss, a draw and a win for the mover.


def data_path(kind: str, game: Game) -> Path:
    return Path(__file__).parent / "data" / f"{kind}-{file_stem(game.rules_spec)}.txt"


def format_line(state: State, values: Iterable[int]) -> str:
    signs = "".join(_SIGNS[value + 1] for value in values)
    return " ".join([signs, *map(state.game.format_move, state.moves or [])]) + "\n"


def read_lines(text: str, game: Game) -> list[tuple[State, list[int]]]:
    """Positions with their values. A line is a sign for each value, and then the moves."""
    entries = []
    for line in text.splitlines():
        signs, *moves = line.split()
        state = game.new_state()
        for move in moves:
            state.apply(move)
        entries.append((state, [_SIGNS.index(sign) - 1 for sign in signs]))
    return entries


def position_keys(states: Sequence[State]) -> list[bytes]:
    """Keys that are equal for positions that are the same to their movers, up to symmetry."""
    game, arrays = states[0].game, np.stack([state.array for state in states])
    planes = encode(game, arrays)
    images = np.stack([symmetry.encoding(planes) for symmetry in _symmetries(game)], axis=1)
    return [min(image.tobytes() for image in position) for position in images]


@functools.cache
def _symmetries(game: Game) -> list[Symmetry]:
    return game.symmetries()
