"""The results of an evaluation."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from osotrio.agents.arena.records import GameRecord
from osotrio.agents.arena.scoring import Played
from osotrio.agents.arena.statistics import Estimate, mean, proportion
from osotrio.agents.arena.tables import Tabular, as_plain, percent, plain_table
from osotrio.envs.util import printable

_COLUMNS = {"seat": 4, "games": 9, "win %": 14, "draw %": 14, "loss %": 14, "return": 19}
_UNSEEN_MARGIN = 2  # Times the largest seen. The largest possible would swamp every interval.
LEGEND = Text("games: counted/distinct. Brackets give 95% intervals.", "dim")


@dataclasses.dataclass(frozen=True)
class Tally:
    """The evaluated agent's results from one seat, or from all. A game won by another is a loss."""

    games: int
    distinct_games: int
    wins: int
    draws: int
    losses: int
    forfeits: int
    win_rate: Estimate
    draw_rate: Estimate
    loss_rate: Estimate
    score: Estimate
    """A draw counts half."""
    mean_return: Estimate

    @classmethod
    def of(cls, results: Sequence[Played], agent: int, most_return: float) -> "Tally":
        games, seats = len(results), [result.seating.index(agent) for result in results]
        scores = list(map(Played.score, results, seats))
        payoffs = [result.returns[seat] for result, seat in zip(results, seats, strict=True)]
        wins, draws, losses = (scores.count(score) for score in (1.0, 0.5, 0.0))
        stake = min(_UNSEEN_MARGIN * max(1.0, *map(abs, payoffs)), most_return)
        return cls(
            games=games,
            distinct_games=len({result.key for result in results}),
            wins=wins,
            draws=draws,
            losses=losses,
            forfeits=sum(result.forfeiter == agent for result in results),
            win_rate=proportion(wins, games),
            draw_rate=proportion(draws, games),
            loss_rate=proportion(losses, games),
            score=mean(scores, 0.0, 1.0),
            mean_return=mean(payoffs, -stake, stake),
        )

    def to_dict(self) -> dict[str, Any]:
        return dict(as_plain(self))


@dataclasses.dataclass(frozen=True)
class Evaluation(Tabular):
    """One agent against one kind of opponent, who holds every other side."""

    game: str
    agent: str
    opponent: str
    seed: int
    opening_moves: int
    repeats_dropped: int
    """Games left out because deterministic play only repeated them."""
    seats: tuple[Tally, ...]
    """By seat. In teams the agent plays both partners, so there are two."""
    total: Tally
    openings: int = 0
    """The given positions that its games began from."""
    records: tuple[GameRecord, ...] = dataclasses.field(default=(), repr=False)
    """The games that count, if they were asked for."""

    def to_dict(self) -> dict[str, Any]:
        seats = [{"seat": seat, **tally.to_dict()} for seat, tally in enumerate(self.seats)]
        left_out = {"records"} if self.openings else {"records", "openings"}
        fields = {name: value for name, value in vars(self).items() if name not in left_out}
        return fields | {"seats": seats, "total": self.total.to_dict()}

    def as_table(self) -> Group:
        return Group(*self.section(), LEGEND)

    def section(self) -> list[Text | Table]:
        """Its title, table and notes. The table fits 80 columns."""
        table = plain_table()
        for column, width in _COLUMNS.items():
            table.add_column(column, justify="right", no_wrap=True, min_width=width)
        for seat, tally in (*enumerate(self.seats), ("all", self.total)):
            value, low, high = tally.mean_return
            table.add_row(
                str(seat),
                f"{tally.games}/{tally.distinct_games}",
                *map(percent, (tally.win_rate, tally.draw_rate, tally.loss_rate)),
                Text.assemble(f"{value:+.2f} ", (f"[{low:+.2f},{high:+.2f}]", "dim")),
            )
        counts = {
            "Given positions that the games began from": self.openings,
            "Random moves at the start of each game": self.opening_moves,
            "Repeated games left out (opening moves give variety)": self.repeats_dropped,
            "Games lost by forfeit": self.total.forfeits,
        }
        title = printable(f"{self.agent} against {self.opponent} in {self.game}")
        notes = (Text(f"{label}: {count}") for label, count in counts.items() if count)
        return [Text(title, "bold"), table, *notes, Text()]
