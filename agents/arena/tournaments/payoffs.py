"""The results of cross-play: the payoff tensor, as arrays, a table, JSON, CSV and a picture."""

import collections
import csv
import dataclasses
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Group
from rich.table import Table
from rich.text import Text

from osotrio import migrations
from osotrio.agents.arena.records import GameRecord
from osotrio.agents.arena.scoring import Played, forfeit_reasons, without_repeats
from osotrio.agents.arena.tables import Tabular, csv_text, plain_table
from osotrio.agents.arena.tournaments.schedule import Settings
from osotrio.util import Array, printable

_MOST_ROWS = 81


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class CrossPlay(Tabular):
    """Each seat's mean return in every seating. Its table lists up to 81 of them."""

    settings: Settings
    returns: Array
    """`returns[i, j, k, seat]` is the seat's mean return with agent i in seat 0, j in 1, k in 2."""
    errors: Array
    """Their standard errors: 0 where every game ended alike, and NaN after just one game."""
    games: Array
    """For each seating, the games that count. Repeats of deterministic play do not."""
    forfeits: Array
    """Like `returns`: the games that the seat forfeited. They count in the returns."""
    records: tuple[GameRecord, ...]
    """Every game."""
    folder: Path | None = None
    """Where it is saved, if `out` was given."""

    @classmethod
    def of(cls, settings: Settings, played: Sequence[Played]) -> "CrossPlay":
        by_seating = collections.defaultdict(list)
        for game in without_repeats(played):
            by_seating[game.seating].append(game.returns)
        seats = len(played[0].seating)
        games = np.zeros((len(settings.agents),) * seats, np.int64)
        returns = np.zeros((*games.shape, seats))
        errors = np.full_like(returns, 0 if settings.games > 1 else np.nan)
        for seating, samples in by_seating.items():
            games[seating], returns[seating] = len(samples), np.mean(samples, axis=0)
            if len(samples) > 1:
                errors[seating] = np.std(samples, axis=0, ddof=1) / np.sqrt(len(samples))
        forfeits = np.zeros(returns.shape, np.int64)
        for game in played:
            if game.record.forfeit:
                forfeits[*game.seating, game.record.forfeit.seat] += 1
        return cls(
            settings, returns, errors, games, forfeits, tuple(game.record for game in played)
        )

    @property
    def agents(self) -> tuple[str, ...]:
        """Their names, in the order of the tensor's axes."""
        return self.settings.agents

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": migrations.TOURNAMENT,
            **vars(self.settings),
            "returns": self.returns.tolist(),
            "errors": None if np.isnan(self.errors).any() else self.errors.tolist(),
            "games_counted": self.games.tolist(),
            "forfeits": self.forfeits.tolist(),
        }

    def as_csv(self) -> str:
        writer, seats = csv.writer(page := io.StringIO()), range(self.games.ndim)
        writer.writerow(
            [
                *(f"{word}_{seat}" for word in ("agent", "return", "error") for seat in seats),
                "games",
                "forfeits",
            ]
        )
        for seating, games in np.ndenumerate(self.games):
            figures = (f"{each:.4f}" for each in (*self.returns[seating], *self.errors[seating]))
            names = (csv_text(self.agents[each]) for each in seating)
            writer.writerow([*names, *figures, games, self.forfeits[seating].sum()])
        return page.getvalue()

    def as_png(self) -> bytes:
        """A heat map of each seat's returns."""
        from osotrio.agents.arena.tournaments.heat_maps import plot_payoffs  # Slow to import.

        return plot_payoffs(self.returns, self.agents, self._title)

    def as_table(self) -> Group:
        notes = [
            f"{name} forfeited {len(reasons)}, the first time: {reasons[0]}"
            for name, reasons in forfeit_reasons(self.records).items()
        ]
        if repeats := len(self.records) - self.games.sum():
            notes.append(f"Repeated games left out (opening moves give variety): {repeats}")
        seatings: Table | Text = (
            self._by_seating()
            if self.games.size <= _MOST_ROWS
            else Text(f"The CSV, the JSON and the picture have all {self.games.size:,} seatings.")
        )
        return Group(
            Text(self._title, "bold"),
            Text("Each agent's mean return, over all the seatings of the others:"),
            self._by_agent(),
            Text(),
            seatings,
            *(Text(printable(note)) for note in notes),
        )

    @property
    def _title(self) -> str:
        return f"Cross-play in {self.settings.game}: {len(self.records):,} games"

    def _by_agent(self) -> Table:
        table, seats = plain_table(), range(self.games.ndim)
        table.add_column("", justify="right")
        table.add_column("agent", no_wrap=True)
        for column in (*(f"seat {seat}" for seat in seats), "all"):
            table.add_column(column, justify="right", no_wrap=True, min_width=6)
        for number, name in enumerate(self.agents):
            means = [self.returns.take(number, seat)[..., seat].mean() for seat in seats]
            figures = (f"{each:+z.2f}" for each in (*means, np.mean(means)))
            table.add_row(str(number), Text(printable(name)), *figures)
        return table

    def _by_seating(self) -> Table:
        table = plain_table()
        table.add_column("agents by seat")
        for seat in range(self.games.ndim):
            table.add_column(f"seat {seat} ± s.e.", justify="right", no_wrap=True, min_width=14)
        for seating in np.ndindex(self.games.shape):
            cells = (
                Text.assemble(
                    f"{value:+z.2f} ", ("" if np.isnan(error) else f"± {error:.2f}", "dim")
                )
                for value, error in zip(self.returns[seating], self.errors[seating], strict=True)
            )
            table.add_row(" ".join(map(str, seating)), *cells)
        return table
