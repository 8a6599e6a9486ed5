"""What the rules leave to whoever runs a game: who starts, the clock, and illegal moves."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from osotrio.envs.core.errors import IllegalMoveError, InputError, quote
from osotrio.envs.core.game import Game
from osotrio.envs.core.header import Array
from osotrio.envs.core.options import Seconds, Seed, checked
from osotrio.envs.core.state import State

FirstPlayer = int | Literal["random", "alternate"]
Illegal = Literal["raise", "forfeit"]
Clock = Callable[[], float]


class Starters:
    """Who starts the next game at each of several tables."""

    def __init__(self, game: Game, first_player: FirstPlayer, tables: int = 1) -> None:
        self._num_players = game.num_players
        self._rule = checked_seat_rule(game, "first_player", first_player)
        self._rng = np.random.default_rng()
        self.upcoming = np.empty(tables, np.int64)
        self._begin()

    def reseed(self, seed: int | None) -> None:
        """Begin the sequence again from a seed. None lets it run on."""
        if seed is not None:
            self._rng = np.random.default_rng(checked("seed", seed, Seed))
            self._begin()

    def advance(self, tables: Array | slice = slice(None)) -> None:
        """Games have begun at these tables: choose who starts the ones after."""
        if self._rule == "alternate":
            self.upcoming[tables] = (self.upcoming[tables] + 1) % self._num_players
        elif self._rule == "random":
            count = len(self.upcoming[tables])
            self.upcoming[tables] = self._rng.integers(self._num_players, size=count)

    def take(self) -> int:
        """The starter of a new game at a single table."""
        seat: int = self.upcoming.item(0)
        self.advance()
        return seat

    def _begin(self) -> None:
        self.upcoming[:] = 0 if isinstance(self._rule, str) else self._rule
        if self._rule == "random":
            self.advance()


class Referee:
    """Plays a mover's action, or makes the mover forfeit for a late or illegal one."""

    def __init__(self, move_seconds: float | None, illegal: Illegal, clock: Clock) -> None:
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

    def apply(self, state: State, move: Any) -> None:
        """A value that is no action at all is a caller's mistake, and always raises."""
        action = state.game.to_action(move)
        if self.is_late():
            state.forfeit()
            return
        try:
            state.apply(action)
        except IllegalMoveError:
            if not self.forfeits_illegal:
                raise
            state.forfeit()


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
