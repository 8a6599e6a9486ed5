"""Every game of a round robin, fixed by its settings before any is played."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from osotrio.agents.search.openings import random_opening
from osotrio.envs import Game, InputError, State
from osotrio.envs.core.referee import FirstPlayers

_MOST_GAMES = 200_000
_ATTEMPTS = 10  # At an opening that has not come up yet.
_SEED_BITS = 53  # What any reader of JSON keeps exactly.


@dataclasses.dataclass(frozen=True)
class Settings:
    game: str
    agents: tuple[str, ...]
    games: int
    seed: int
    opening_moves: int
    first_player: int | str
    move_seconds: float | None


class Fixture(NamedTuple):
    seating: tuple[int, ...]
    """An entrant for each seat."""
    opening: int
    seed: int
    """It fixes the agents' choices, and tells this game's record from the others."""

    @property
    def pair(self) -> tuple[int, int]:
        return min(self.seating), max(self.seating)


class Schedule(NamedTuple):
    openings: list[State]
    fixtures: list[Fixture]


def make_schedule(game: Game, settings: Settings) -> Schedule:
    pairs = list(itertools.combinations(range(len(settings.agents)), 2))
    rotations = len(list(_seatings(game, 0, 1)))
    count = math.ceil(settings.games / rotations)
    if (total := count * rotations * len(pairs)) > _MOST_GAMES:
        raise InputError(f"this tournament has {total:,} games, and the limit is {_MOST_GAMES:,}")
    base = (
        int(np.random.SeedSequence([settings.seed]).generate_state(1, np.uint64)[0])
        >> 65 - _SEED_BITS
    )
    places = itertools.product(range(count), pairs)
    games = ((seating, opening) for opening, pair in places for seating in _seatings(game, *pair))
    fixtures = [Fixture(*each, seed=base + number) for number, each in enumerate(games)]
    return Schedule(_openings(game, settings, count), fixtures)


def _seatings(game: Game, first: int, second: int) -> Iterator[tuple[int, ...]]:
    """The seatings in which each of the two takes each side, and the other all the rest."""
    yield from dict.fromkeys(
        tuple(alone if side == own else rest for side in game.sides)
        for alone, rest in ((first, second), (second, first))
        for own in game.sides
    )


def _openings(game: Game, settings: Settings, count: int) -> list[State]:
    rng, starters = np.random.default_rng(settings.seed), FirstPlayers(game, settings.first_player)  # type: ignore[arg-type]
    starters.reseed(settings.seed)
    openings: list[State] = []
    seen: set[object] = set()
    attempts = _ATTEMPTS
    for _ in range(count):
        start = game.new_state(starters.take())
        for _ in range(attempts):
            opening = random_opening(start, settings.opening_moves, rng)
            if opening.key() not in seen:
                break
        else:
            attempts = 1  # Few new ones are left.
        seen.add(opening.key())
        openings.append(opening)
    return openings
