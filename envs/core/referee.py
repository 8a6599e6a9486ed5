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
        self._rule = _checked_first_player(game, first_player)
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
        seat = int(self.upcoming[0])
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
        self._forfeits_illegal = checked("illegal", illegal, Illegal) == "forfeit"
        self._clock = clock
        self._turn_began = 0.0

    def start_clock(self) -> None:
        if self.move_seconds is not None:
            self._turn_began = self._clock()

    def apply(self, state: State, move: Any) -> None:
        """A value that is no action at all is a caller's mistake, and always raises."""
        action = state.game.to_action(move)
        if self.move_seconds is not None and self._clock() - self._turn_began > self.move_seconds:
            state.forfeit()
            return
        try:
            state.apply(action)
        except IllegalMoveError:
            if not self._forfeits_illegal:
                raise
            state.forfeit()


def _checked_first_player(game: Game, first_player: Any) -> int | str:
    if isinstance(first_player, str) and first_player in ("random", "alternate"):
        return first_player
    try:
        return game.check_seat("first_player", first_player)
    except InputError:
        raise InputError(
            f"first_player must be a seat from 0 to {game.num_players - 1}, random or alternate, "
            f"not {quote(first_player)}"
        ) from None
