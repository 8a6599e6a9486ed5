"""The results of a tournament."""

import collections
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from osotrio.agents.matches.records import GameRecord
from osotrio.agents.matches.statistics import Estimate, as_plain_dict
from osotrio.agents.tournaments.ratings import Outcome, rate
from osotrio.agents.tournaments.schedule import Fixture, Settings
from osotrio.envs import Game

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Standing:
    agent: str
    rating: Estimate
    games: int
    score: float
    """Its share of the wins. The sides share a draw equally."""
    against: dict[str, float]
    """The same, by opponent: its row of the cross-table."""
    forfeits: int
    first_forfeit: str | None
    """The reason for it."""


@dataclasses.dataclass(frozen=True, repr=False)
class Tournament:
    settings: Settings
    anchor: str
    standings: tuple[Standing, ...]
    """The highest rated first."""
    repeats_dropped: int
    """Games left out because deterministic agents only repeated them."""
    records: tuple[GameRecord, ...]
    folder: Path | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            **vars(self.settings),
            "anchor": self.anchor,
            "repeats_dropped": self.repeats_dropped,
            "standings": [as_plain_dict(standing) for standing in self.standings],
        }

    def __repr__(self) -> str:
        from osotrio.agents.tournaments.report import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from osotrio.agents.matches.tables import to_html
        from osotrio.agents.tournaments.report import as_table

        return to_html(as_table(self))


def tally(
    game: Game,
    settings: Settings,
    played: Sequence[tuple[Fixture, GameRecord]],
    anchor: int,
    deterministic: Sequence[bool],
) -> Tournament:
    names, counted = settings.agents, _without_repeats(played, deterministic)
    outcomes = [_outcome(game, fixture, record) for fixture, record in counted]
    shares: dict[tuple[int, int], list[float]] = collections.defaultdict(list)
    for first, second, share, *_ in outcomes:
        shares[first, second].append(share)
        shares[second, first].append(1 - share)
    reasons: dict[int, list[str]] = collections.defaultdict(list)
    for fixture, record in played:
        if record.forfeit:
            reasons[fixture.seating[record.forfeit.seat]].append(record.forfeit.reason)
    standings = []
    for agent, rating in enumerate(rate(outcomes, len(names), anchor)):
        row = {names[other]: shares[agent, other] for other in range(len(names)) if other != agent}
        games = sum(map(len, row.values()))
        standings.append(
            Standing(
                agent=names[agent],
                rating=rating,
                games=games,
                score=sum(map(sum, row.values())) / games,
                against={name: sum(scores) / len(scores) for name, scores in row.items()},
                forfeits=len(reasons[agent]),
                first_forfeit=next(iter(reasons[agent]), None),
            )
        )
    standings.sort(key=lambda standing: -standing.rating.value)
    records = tuple(record for _, record in played)
    return Tournament(
        settings, names[anchor], tuple(standings), len(played) - len(counted), records
    )


def _without_repeats(
    played: Sequence[tuple[Fixture, GameRecord]], deterministic: Sequence[bool]
) -> list[tuple[Fixture, GameRecord]]:
    """Chance may repeat a game, and each repeat is evidence. Without chance, none is."""
    distinct: dict[object, tuple[Fixture, GameRecord]] = {}
    for fixture, record in played:
        is_fixed = all(deterministic[agent] for agent in fixture.pair)
        key = (fixture.seating, record.first_player, record.moves) if is_fixed else fixture.seed
        distinct.setdefault(key, (fixture, record))
    return list(distinct.values())


def _outcome(game: Game, fixture: Fixture, record: GameRecord) -> Outcome:
    first, second = fixture.pair
    holders = list(dict(zip(game.sides, fixture.seating, strict=True)).values())
    assert record.returns is not None
    if record.forfeit:  # Its other seats at the table gain nothing by it.
        share = float(fixture.seating[record.forfeit.seat] != first)
    elif any(record.returns):
        share = float(fixture.seating[record.returns.index(max(record.returns))] == first)
    else:
        share = holders.count(first) / len(holders)
    odds = holders.count(first) / holders.count(second)
    return Outcome(first, second, share, odds, fixture.opening)
