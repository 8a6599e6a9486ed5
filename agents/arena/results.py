"""The results of an evaluation."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from rich.console import Group
from rich.table import Table
from rich.text import Text

from osotrio.agents.arena.records import GameRecord
from osotrio.agents.arena.scoring import SCORE_IN_WORDS, Played
from osotrio.agents.arena.statistics import Estimate, mean, proportion
from osotrio.agents.arena.tables import Tabular, as_plain, percent, plain_table
from osotrio.util import Array, printable

_COLUMNS = {"seat": 4, "games": 9, "win %": 14, "draw %": 14, "loss %": 14, "return": 19}
_UNSEEN_MARGIN = 2  # Times the largest seen. The largest possible would swamp every interval.
LEGEND = [
    Text(line, "dim")
    for line in ("games: counted/distinct. Ranges are 95% intervals.", SCORE_IN_WORDS)
]


@dataclasses.dataclass(frozen=True)
class Tally:
    """The evaluated agent's results from one seat, or from all. A game won by another is a loss."""

    games: int
    """The games that count."""
    distinct_games: int
    """How many of them differ."""
    wins: int
    """The games that it won."""
    draws: int
    """Those that nobody won."""
    losses: int
    """Those that another side won."""
    forfeits: int
    """Its own, which are among the losses."""
    opponents_forfeits: int
    """The games that an opponent forfeited."""
    win_rate: Estimate
    """The wins as a share of the games."""
    draw_rate: Estimate
    """The draws as a share of the games."""
    loss_rate: Estimate
    """The losses as a share of the games."""
    score: Estimate
    """Its share of the wins, with a draw shared equally between the sides."""
    mean_return: Estimate
    """The mean of its final returns."""

    @classmethod
    def of(
        cls, seats: Sequence[Sequence[Played]], strata: Sequence[int], most_return: float
    ) -> "Tally":
        """Agent 0's results in the same rounds from one or more seats. Each round is one sample."""
        results = [game for games in seats for game in games]
        scores = np.reshape([game.score(0) for game in results], (len(seats), -1))
        payoffs = np.reshape(
            [game.returns[game.seating.index(0)] for game in results], scores.shape
        )
        stake = min(_UNSEEN_MARGIN * max(1.0, np.abs(payoffs).max().item()), most_return)
        outcomes = scores == 1, (scores > 0) & (scores < 1), scores == 0

        def rate(happened: Array) -> Estimate:
            if len(seats) == len(set(strata)) == 1:
                return proportion(int(happened.sum()), happened.size)
            by_round = mean(happened.mean(axis=0), 0.0, 1.0, strata)
            return by_round._replace(value=int(happened.sum()) / happened.size)

        wins, draws, losses = (int(happened.sum()) for happened in outcomes)
        win_rate, draw_rate, loss_rate = map(rate, outcomes)
        return cls(
            games=len(results),
            distinct_games=len({result.key for result in results}),
            wins=wins,
            draws=draws,
            losses=losses,
            forfeits=sum(result.forfeiter == 0 for result in results),
            opponents_forfeits=sum(bool(result.forfeiter) for result in results),
            win_rate=win_rate,
            draw_rate=draw_rate,
            loss_rate=loss_rate,
            score=mean(scores.mean(axis=0), 0.0, 1.0, strata),
            mean_return=mean(payoffs.mean(axis=0), -stake, stake, strata),
        )

    def to_dict(self) -> dict[str, Any]:
        return dict(as_plain(self))


@dataclasses.dataclass(frozen=True)
class Evaluation(Tabular):
    """One agent's results against the same opponents from every seat."""

    game: str
    """The game's spec."""
    agent: str
    """The agent's name."""
    opponents: tuple[str, ...]
    """One who holds every other side, or one for each, as they follow the agent."""
    seed: int
    """As it was given."""
    opening_moves: int
    """The random moves that each game began with."""
    repeats_dropped: int
    """Games left out because deterministic play only repeated them."""
    seats: tuple[Tally, ...]
    """By seat. In teams the agent plays both partners, so there are two."""
    total: Tally
    """The results from all the seats together."""
    openings: int = 0
    """The given positions that its games began from."""
    records: tuple[GameRecord, ...] = dataclasses.field(default=(), repr=False)
    """The games that count, if they were asked for."""

    @property
    def opponent(self) -> str:
        """The opponents' names as one text."""
        return " and ".join(self.opponents)

    @property
    def par(self) -> float:
        """The score of an even match: 1 over the number of sides."""
        return 1 / len(self.seats)

    def to_dict(self) -> dict[str, Any]:
        seats = [{"seat": seat, **tally.to_dict()} for seat, tally in enumerate(self.seats)]
        fields = {name: value for name, value in vars(self).items() if name != "records"}
        fields |= {"opponent": self.opponent, "opponents": list(self.opponents), "par": self.par}
        return fields | {"seats": seats, "total": self.total.to_dict()}

    def as_table(self) -> Group:
        return Group(*self.section(), *LEGEND)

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
            "Games that an opponent forfeited": self.total.opponents_forfeits,
        }
        title = printable(f"{self.agent} against {self.opponent} in {self.game}")
        notes = (Text(f"{label}: {count}") for label, count in counts.items() if count)
        value, low, high = self.total.score
        score = Text(f"Score: {value:.3f}, from {low:.3f} to {high:.3f}. Par is {self.par:.3f}.")
        return [Text(title, "bold"), table, score, *notes, Text()]
