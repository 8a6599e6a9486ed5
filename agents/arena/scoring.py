"""Which games count, and what each is worth. A score is a share of games, never points."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

from osotrio.agents.arena.records import GameRecord


class Played(NamedTuple):
    seating: tuple[int, ...]
    """An agent's number for each seat."""
    record: GameRecord
    opening: int = 0

    @property
    def key(self) -> object:
        """Equal for repeats of one game."""
        return self.seating, self.record.first_player, self.record.board, self.record.moves

    @property
    def returns(self) -> tuple[float, ...]:
        assert self.record.returns is not None
        return self.record.returns

    @property
    def forfeiter(self) -> int | None:
        """The agent that forfeited."""
        return self.seating[self.record.forfeit.seat] if self.record.forfeit else None

    def score(self, seat: int) -> float:
        """An evaluation's measure: 1 for a win, 1/2 for a draw and 0 for a loss."""
        return float(self.returns[seat] > 0) if any(self.returns) else 0.5

    def win_share(self, agent: int) -> float:
        """A tournament's measure, for one of two agents. Between two sides it is the score.

        The seats share a draw equally, and a forfeit gives the other agent the whole game.
        """
        if self.record.forfeit:
            return float(self.forfeiter != agent)
        if any(self.returns):
            return float(self.seating[self.returns.index(max(self.returns))] == agent)
        return self.seating.count(agent) / len(self.seating)


def without_repeats(games: Sequence[Played], deterministic: Sequence[bool]) -> list[Played]:
    """Drop the repeated games of agents that are all deterministic, or whose games never varied.

    Other repeats came by chance, and each is evidence.
    """
    first = {game.key: game for game in reversed(games)}
    distinct = collections.Counter(game.seating for game in first.values())
    by_chance = {
        frozenset(seating)
        for seating, count in distinct.items()
        if count > 1 and not all(deterministic[agent] for agent in seating)
    }
    return [
        game for game in games if first[game.key] is game or frozenset(game.seating) in by_chance
    ]
