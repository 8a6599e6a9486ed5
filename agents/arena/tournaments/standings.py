"""From a tournament's games to its standings."""

import collections
from collections.abc import Sequence

from osotrio.agents.arena.scoring import Played, forfeit_reasons, without_repeats
from osotrio.agents.arena.tournaments.ratings import Outcome, rate
from osotrio.agents.arena.tournaments.results import Standing, Tournament
from osotrio.agents.arena.tournaments.schedule import Settings


def tally(settings: Settings, played: Sequence[Played], anchor: int) -> Tournament:
    names, counted = settings.agents, without_repeats(played)
    outcomes = list(map(_outcome, counted))
    shares: dict[tuple[int, int], list[float]] = collections.defaultdict(list)
    for first, second, share, *_ in outcomes:
        shares[first, second].append(share)
        shares[second, first].append(1 - share)
    records = tuple(game.record for game in played)
    reasons = forfeit_reasons(records)
    standings = []
    for agent, rating in enumerate(rate(outcomes, len(names), anchor)):
        row = {names[other]: shares[agent, other] for other in range(len(names)) if other != agent}
        games = sum(map(len, row.values()))
        forfeits = reasons.get(names[agent], [])
        standings.append(
            Standing(
                agent=names[agent],
                rating=rating,
                games=games,
                score=sum(map(sum, row.values())) / games,
                against={name: sum(each) / len(each) for name, each in row.items()},
                forfeits=len(forfeits),
                first_forfeit=next(iter(forfeits), None),
            )
        )
    standings.sort(key=lambda standing: -standing.rating.value)
    return Tournament(
        settings, names[anchor], tuple(standings), len(played) - len(counted), records
    )


def _outcome(game: Played) -> Outcome:
    first, second = min(game.seating), max(game.seating)
    odds = game.seating.count(first) / game.seating.count(second)
    return Outcome(first, second, game.score(first), odds, game.round)
