"""A tournament as a table for people, as JSON and as CSV."""

import csv
import io
import json

from rich.console import Group
from rich.text import Text

from osotrio.agents.matches.tables import csv_text, plain_table, to_text
from osotrio.agents.tournaments.standings import Tournament
from osotrio.envs.core.errors import printable


def as_json(results: Tournament) -> str:
    return json.dumps(results.to_dict(), indent=2)


def as_csv(results: Tournament) -> str:
    names = [standing.agent for standing in results.standings]
    page = io.StringIO()
    writer = csv.writer(page)
    columns = ["agent", "elo", "elo_low", "elo_high", "games", "score", "forfeits"]
    writer.writerow(columns + [csv_text(f"against {name}") for name in names])
    for each in results.standings:
        ratings = (f"{elo:.1f}" for elo in each.rating)
        row = [csv_text(each.agent), *ratings, each.games, f"{each.score:.4f}"]
        against = (f"{each.against[name]:.4f}" if name in each.against else "" for name in names)
        writer.writerow([*row, each.forfeits, *against])
    return page.getvalue()


def as_table(results: Tournament) -> Group:
    standings, table = results.standings, plain_table()
    table.add_column("", justify="right")
    table.add_column("agent", no_wrap=True)
    for column in ("Elo", "95% interval", "score", *map(str, range(1, len(standings) + 1))):
        table.add_column(column, justify="right", no_wrap=True, min_width=4)
    for place, each in enumerate(standings, start=1):
        value, low, high = (round(elo) for elo in each.rating)
        interval = "anchor" if each.agent == results.anchor else f"{low} to {high}"
        against = [each.against.get(other.agent) for other in standings]
        table.add_row(
            str(place),
            Text(printable(each.agent)),
            str(value),
            Text(interval, style="dim"),
            f"{each.score:.2f}",
            *("-" if score is None else f"{score:.2f}" for score in against),
        )
    title = Text(f"{len(results.records):,} games of {results.settings.game}", style="bold")
    legend = Text(
        "The numbered columns give each row's share of the wins against that agent.", "dim"
    )
    return Group(title, table, *map(Text, _notes(results)), legend)


def width_of(results: Tournament) -> int:
    return (
        100
        + max(len(printable(name)) for name in results.settings.agents)
        + 5 * len(results.standings)
    )


def as_text(results: Tournament) -> str:
    return to_text(as_table(results), width_of(results))


def _notes(results: Tournament) -> list[str]:
    notes = [
        printable(f"{each.agent} forfeited {each.forfeits}, the first time: {each.first_forfeit}")
        for each in results.standings
        if each.forfeits
    ]
    if results.repeats_dropped:
        notes.append(
            f"Repeated games left out (opening moves give variety): {results.repeats_dropped}"
        )
    return notes
