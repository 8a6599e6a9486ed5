"""The results of a tournament: as a table for people, as JSON and as CSV."""

import csv
import dataclasses
import io
from pathlib import Path
from typing import Any

from rich.console import Group
from rich.text import Text

from osotrio import migrations
from osotrio.agents.arena.records import GameRecord
from osotrio.agents.arena.scoring import SCORE_IN_WORDS
from osotrio.agents.arena.statistics import Estimate
from osotrio.agents.arena.tables import Tabular, as_plain, csv_text, plain_table
from osotrio.agents.arena.tournaments.schedule import Settings
from osotrio.util import printable

PAR = 0.5
"""With any number of players, since each agent of a pair holds half of the seats in all."""


@dataclasses.dataclass(frozen=True)
class Standing:
    """One agent's results in a tournament."""

    agent: str
    """The agent's name."""
    rating: Estimate
    """On the Elo scale, relative to the anchor's."""
    games: int
    """Those of its games that count."""
    score: float
    """Its share of the wins, with a draw shared equally between the seats."""
    against: dict[str, float]
    """The same, by opponent: its row of the cross-table."""
    forfeits: int
    """The games that it forfeited."""
    first_forfeit: str | None
    """The reason for it."""


@dataclasses.dataclass(frozen=True, repr=False)
class Tournament(Tabular):
    """The ratings and the games of a round robin."""

    settings: Settings
    anchor: str
    """The agent that is rated 0."""
    standings: tuple[Standing, ...]
    """The highest rated first."""
    repeats_dropped: int
    """Games left out because deterministic agents only repeated them."""
    records: tuple[GameRecord, ...]
    """Every game."""
    folder: Path | None = None
    """Where it is saved, if `out` was given."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": migrations.TOURNAMENT,
            **vars(self.settings),
            "anchor": self.anchor,
            "par": PAR,
            "repeats_dropped": self.repeats_dropped,
            "standings": as_plain(self.standings),
        }

    def as_csv(self) -> str:
        names = [standing.agent for standing in self.standings]
        page = io.StringIO()
        writer = csv.writer(page)
        columns = ["agent", "elo", "elo_low", "elo_high", "games", "score", "forfeits"]
        writer.writerow(columns + [csv_text(f"against {name}") for name in names])
        for each in self.standings:
            ratings = (f"{elo:.1f}" for elo in each.rating)
            row = [csv_text(each.agent), *ratings, each.games, f"{each.score:.4f}"]
            against = (
                f"{each.against[name]:.4f}" if name in each.against else "" for name in names
            )
            writer.writerow([*row, each.forfeits, *against])
        return page.getvalue()

    def as_table(self) -> Group:
        standings, table = self.standings, plain_table()
        table.add_column("", justify="right")
        table.add_column("agent", no_wrap=True)
        for column in ("Elo", "95% interval", "score", *map(str, range(1, len(standings) + 1))):
            table.add_column(column, justify="right", no_wrap=True, min_width=4)
        for place, each in enumerate(standings, start=1):
            value, low, high = (round(elo) for elo in each.rating)
            interval = "anchor" if each.agent == self.anchor else f"{low} to {high}"
            against = [each.against.get(other.agent) for other in standings]
            table.add_row(
                str(place),
                Text(printable(each.agent)),
                str(value),
                Text(interval, style="dim"),
                f"{each.score:.2f}",
                *("-" if score is None else f"{score:.2f}" for score in against),
            )
        title = Text(f"{len(self.records):,} games of {self.settings.game}", style="bold")
        legend = (
            f"{SCORE_IN_WORDS} Par is {PAR:.2f},",
            "since each agent of a pair holds half of the seats over their games.",
            "The numbered columns give each row's score against that agent.",
        )
        notes = [
            f"{each.agent} forfeited {each.forfeits}, the first time: {each.first_forfeit}"
            for each in standings
            if each.forfeits
        ]
        if self.repeats_dropped:
            notes.append(
                f"Repeated games left out (opening moves give variety): {self.repeats_dropped}"
            )
        remarks = (Text(printable(note)) for note in notes)
        return Group(title, table, *remarks, *(Text(line, "dim") for line in legend))
