"""What the rules leave to whoever runs a game: who starts, the clock, and illegal moves."""

import time
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from osotrio.envs.compiler.owning import OwnsArrays
from osotrio.envs.core.game import Game
from osotrio.util import Array, InputError, Seconds, Seed, checked, quote

FirstPlayer = int | Literal["random", "alternate"]
Illegal = Literal["raise", "forfeit"]
Clock = Callable[[], float]


class FirstPlayers(OwnsArrays):
    """Who starts the next game on each row of a batch."""

    def __init__(self, game: Game, first_player: FirstPlayer, count: int = 1) -> None:
        self._num_players = game.num_players
        self._rule = checked_seat_rule(game, "first_player", first_player)
        self._rng = np.random.default_rng()
        self.upcoming = np.empty(count, np.int64)
        self._begin()

    def reseed(self, seed: int | None) -> None:
        """Begin the sequence again from a seed. None lets it run on."""
        if seed is not None:
            self._rng = np.random.default_rng(checked("seed", seed, Seed))
            self._begin()

    def advance(self, rows: Array | slice = slice(None)) -> None:
        """Games have begun on these rows: choose who starts the ones after."""
        if self._rule == "alternate":
            self.upcoming[rows] = (self.upcoming[rows] + 1) % self._num_players
        elif self._rule == "random":
            count = len(self.upcoming[rows])
            self.upcoming[rows] = self._rng.integers(self._num_players, size=count)

    def take(self) -> int:
        """The starter of a new game on a single row."""
        seat: int = self.upcoming.item(0)
        self.advance()
        return seat

    def _begin(self) -> None:
        self.upcoming[:] = 0 if isinstance(self._rule, str) else self._rule
        if self._rule == "random":
            self.advance()


class Referee:
    """The clock on a move, and whether an illegal move raises or forfeits."""

    def __init__(
        self,
        move_seconds: float | None = None,
        illegal: Illegal = "raise",
        clock: Clock = time.monotonic,
    ) -> None:
        if not callable(clock):
            raise InputError(f"clock must be a function that returns seconds, not {quote(clock)}")
        self.move_seconds = checked("move_seconds", move_seconds, Seconds | None)
        self.forfeits_illegal: bool = checked("illegal", illegal, Illegal) == "forfeit"
        self._clock = clock
        self._turn_began = 0.0

    def start_clock(self) -> None:
        if self.move_seconds is not None:
            self._turn_began = self._clock()

    def is_late(self) -> bool:
        limit = self.move_seconds
        return limit is not None and bool(self._clock() - self._turn_began > limit)


def checked_seat_rule(game: Game, name: str, rule: Any) -> int | str:
    if isinstance(rule, str) and rule in ("random", "alternate"):
        return rule
    try:
        return game.check_seat(name, rule)
    except InputError:
        raise InputError(
            f"{name} must be a seat from 0 to {game.num_players - 1}, random or alternate, "
            f"not {quote(rule)}"
        ) from None
