"""Who sits in the seats that the learner does not hold."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from osotrio.agents.players.agent import Agent
from osotrio.agents.players.factory import Player, make_agent
from osotrio.envs import Game, InputError
from osotrio.envs.util import Array

Snapshot = TypeVar("Snapshot")


class Takeover(NamedTuple):
    """In place of a list of opponents: one that also takes over the games under way."""

    agent: Agent


class Opponents(Protocol):
    def assign(self, rows: Array, samples: Array) -> None:
        """Games begin on these rows. `samples` has a random number for each row and seat."""

    def groups(self, rows: Array, movers: Array) -> Iterator[tuple[Agent, Array]]:
        """Each agent that is to move, with its rows."""


class SampledOpponents:
    """Each seat's agent is sampled from a list as a game begins, and stays to its end."""

    def __init__(self, game: Game, count: int, opponent: Player, derived_planes: bool) -> None:
        self._game = game
        self._derived_planes = derived_planes
        self._agents: list[Agent] = []
        self._seated = np.zeros((count, game.num_players), np.int64)
        self._first_offered = np.zeros(count, np.int64)
        self._offered = np.zeros(count, np.int64)
        """A row samples from so many agents, which stand together in the list."""
        self.replace(opponent)

    def replace(
        self, opponent: Player | Sequence[Player], rows: Array | slice = slice(None)
    ) -> None:
        """Set the opponents of the games that begin on these rows from now on."""
        players = opponent if isinstance(opponent, list | tuple) else [opponent]
        if not players:
            raise InputError("the list of opponents is empty")
        newcomers = [
            make_agent(player, self._game, derived_planes=self._derived_planes)
            for player in players
        ]
        self._first_offered[rows], self._offered[rows] = len(self._agents), len(newcomers)
        if isinstance(opponent, Takeover):
            self._seated[rows] = len(self._agents)
        self._agents += newcomers
        self._drop_unused()

    def _drop_unused(self) -> None:
        is_used = np.zeros(len(self._agents), np.bool_)
        is_used[self._seated] = True
        firsts, rows = np.unique(self._first_offered, return_index=True)
        for first, count in zip(firsts, self._offered[rows], strict=True):
            is_used[first : first + count] = True
        places = np.cumsum(is_used) - 1
        self._seated, self._first_offered = places[self._seated], places[self._first_offered]
        self._agents = list(itertools.compress(self._agents, is_used))

    def assign(self, rows: Array, samples: Array) -> None:
        self._seated[rows] = self._first_offered[rows, None] + samples * self._offered[rows, None]

    def groups(self, rows: Array, movers: Array) -> Iterator[tuple[Agent, Array]]:
        if len(self._agents) == 1:
            yield self._agents[0], rows
            return
        due = self._seated[rows, movers]
        for index in np.unique(due):
            yield self._agents[index], rows[due == index]


class SnapshotPool(Generic[Snapshot]):
    """Past versions of a learner, kept as opponents so that it does not forget how to beat them."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self._size = size
        self._rng = rng
        self.snapshots: list[Snapshot] = []

    def add(self, snapshot: Snapshot) -> None:
        """A full pool drops a random one, but never the first."""
        if len(self.snapshots) == self._size:
            del self.snapshots[self._rng.integers(1, self._size)]
        self.snapshots.append(snapshot)

    def sample(self) -> Snapshot:
        return self.snapshots[self._rng.integers(len(self.snapshots))]
