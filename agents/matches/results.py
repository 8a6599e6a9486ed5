"""The results of an evaluation."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from osotrio.agents.matches.statistics import Estimate, as_plain_dict, mean, proportion
from osotrio.envs import State


class GameResult(NamedTuple):
    """One game, as the evaluated agent sees it. Equal results are the same game."""

    seat: int
    history: tuple[int, ...]
    score: float
    payoff: float
    forfeited: bool

    @classmethod
    def of(cls, state: State, seat: int) -> "GameResult":
        sides = state.game.sides
        winners = state.winners()
        return cls(
            seat=seat,
            history=(state.first_player, *(state.moves or ())),
            score=float(seat in winners) if winners else 0.5,
            payoff=state.returns()[seat],
            forfeited=state.forfeiter is not None and sides[state.forfeiter] == sides[seat],
        )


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
    def of(cls, results: Sequence[GameResult]) -> "Tally":
        games = len(results)
        scores = [result.score for result in results]
        payoffs = [result.payoff for result in results]
        wins, draws, losses = (scores.count(score) for score in (1.0, 0.5, 0.0))
        stake = max(1.0, *map(abs, payoffs))
        return cls(
            games=games,
            distinct_games=len(set(results)),
            wins=wins,
            draws=draws,
            losses=losses,
            forfeits=sum(result.forfeited for result in results),
            win_rate=proportion(wins, games),
            draw_rate=proportion(draws, games),
            loss_rate=proportion(losses, games),
            score=mean(scores, 0.0, 1.0),
            mean_return=mean(payoffs, -stake, stake),
        )

    def to_dict(self) -> dict[str, Any]:
        return as_plain_dict(self)


@dataclasses.dataclass(frozen=True)
class Evaluation:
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

    def to_dict(self) -> dict[str, Any]:
        seats = [{"seat": seat, **tally.to_dict()} for seat, tally in enumerate(self.seats)]
        return {**vars(self), "seats": seats, "total": self.total.to_dict()}

    def __str__(self) -> str:
        from osotrio.agents.matches.report import as_text

        return as_text([self])

    def _repr_html_(self) -> str:
        from osotrio.agents.matches.report import as_html

        return as_html([self])
