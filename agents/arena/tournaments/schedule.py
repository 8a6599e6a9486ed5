"""Every game of a round robin or of cross-play, fixed by its settings before any is played."""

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
_MOST_SEATINGS = 4096  # 64 agents with two players, 16 with three and 8 with four.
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
    crossplay: bool = False
    """Whether `games` are for each seating, and not for each pair."""


class Fixture(NamedTuple):
    seating: tuple[int, ...]
    """An entrant for each seat."""
    opening: int
    seed: int
    """It fixes the agents' choices, and tells this game's record from the others."""

    @property
    def entrants(self) -> tuple[int, ...]:
        return tuple(sorted(set(self.seating)))


class Schedule(NamedTuple):
    openings: list[State]
    fixtures: list[Fixture]


def make_schedule(game: Game, settings: Settings) -> Schedule:
    agents = range(len(settings.agents))
    if settings.crossplay:
        _require_few_seatings(game, len(agents))
        seatings = list(itertools.product(agents, repeat=game.num_players))
        count = settings.games
    else:
        pairs = itertools.combinations(agents, 2)
        seatings = [seating for pair in pairs for seating in _seatings(game, *pair)]
        count = math.ceil(settings.games / len(list(_seatings(game, 0, 1))))
    if (total := count * len(seatings)) > _MOST_GAMES:
        fitting = _MOST_GAMES // len(seatings) * settings.games // count
        raise InputError(
            f"this tournament has {total:,} games, and the limit is {_MOST_GAMES:,}: enter fewer "
            f"agents, or set games to at most {fitting:,}"
        )
    base = (
        int(np.random.SeedSequence([settings.seed]).generate_state(1, np.uint64)[0])
        >> 65 - _SEED_BITS
    )
    games = ((seating, opening) for opening in range(count) for seating in seatings)
    fixtures = [Fixture(*each, seed=base + number) for number, each in enumerate(games)]
    return Schedule(_openings(game, settings, count), fixtures)


def _require_few_seatings(game: Game, agents: int) -> None:
    if (seatings := agents**game.num_players) > _MOST_SEATINGS:
        raise InputError(
            f"{agents} agents have {seatings:,} seatings in {game.spec}, and cross-play takes up "
            f"to {_MOST_SEATINGS:,}: enter fewer"
        )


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
