"""Which games count, and what each is worth. A score is a share of the wins, never points."""

import collections
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from osotrio.agents.arena.records import GameRecord
from osotrio.envs import Game, State

SCORE_IN_WORDS = "A score is the share of the wins, with a draw shared equally."


class Played(NamedTuple):
    seating: tuple[int, ...]
    """An agent's number for each seat."""
    record: GameRecord
    round: int
    """The games of one round share their opening, and so are not independent."""
    opening: State

    @property
    def setup(self) -> Hashable:
        """All that was fixed before the agents moved."""
        opening = self.opening
        return self.seating, opening.key(), opening.first_player, opening.history

    @property
    def key(self) -> Hashable:
        """Equal for repeats of one game."""
        return self.setup, self.record.moves

    @property
    def returns(self) -> tuple[float, ...]:
        assert self.record.returns is not None
        return self.record.returns

    @property
    def forfeiter(self) -> int | None:
        """The agent that forfeited."""
        return self.seating[self.record.forfeit.seat] if self.record.forfeit else None

    def score(self, agent: int) -> float:
        """An agent's share of the win.

        The seats share a draw equally, and the agents that did not forfeit share such a game.
        """
        if self.record.forfeit:
            return (self.forfeiter != agent) / (len(set(self.seating)) - 1)
        if any(self.returns):
            return float(self.seating[self.returns.index(max(self.returns))] == agent)
        return self.seating.count(agent) / len(self.seating)


def par_of(game: Game) -> float:
    """The score of one side in an even match."""
    return 1 / game.num_sides


def forfeit_reasons(records: Sequence[GameRecord]) -> dict[str, list[str]]:
    """For each agent that forfeited, by its name, the reasons in the order of the games."""
    reasons: dict[str, list[str]] = {}
    for record in records:
        if record.forfeit:
            reasons.setdefault(record.agents[record.forfeit.seat], []).append(record.forfeit.reason)
    return reasons


def without_repeats(games: Sequence[Played]) -> list[Played]:
    """Drop the repeated games of agents whose play never varied from any one opening.

    Between agents that did vary, a repeat came by chance, and is evidence like any other game.
    """
    first = {game.key: game for game in reversed(games)}
    ways = collections.Counter(game.setup for game in first.values())
    by_chance = {frozenset(game.seating) for game in first.values() if ways[game.setup] > 1}
    return [
        game for game in games if first[game.key] is game or frozenset(game.seating) in by_chance
    ]
