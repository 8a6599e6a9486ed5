"""Who sits in the seats that the learner does not hold."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from osotrio.agents.gym.engine import ASKED, GREEDY, RANDOM
from osotrio.agents.players.agent import Agent, built_in
from osotrio.agents.players.baselines import AlgorithmAgent
from osotrio.agents.players.factory import Player, make_agent
from osotrio.agents.search.greedy import Greedy, Random
from osotrio.envs import Game, InputError
from osotrio.envs.compiler.owning import OwnsArrays
from osotrio.util import Array, limited

Snapshot = TypeVar("Snapshot")

_COMPILED: dict[type, int] = {Random: RANDOM, Greedy: GREEDY}
_MOST_OPPONENTS = 10_000


class Takeover(NamedTuple):
    """In place of a list of opponents: one that also takes over the games under way."""

    agent: Agent


class Opponents(OwnsArrays):
    """Each seat's agent is sampled from a list as a game begins, and stays to its end."""

    def __init__(
        self, game: Game, count: int, opponent: Player, derived_planes: bool, has_clock: bool
    ) -> None:
        self._game = game
        self._derived_planes = derived_planes
        self._has_clock = has_clock
        self._agents: list[Agent] = []
        self.seated = np.zeros((count, game.num_players), np.int64)
        self.offered = np.zeros((count, 2), np.int64)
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
            for player in limited("the list of opponents", players, _MOST_OPPONENTS)
        ]
        self.offered[rows] = len(self._agents), len(newcomers)
        if isinstance(opponent, Takeover):
            self.seated[rows] = len(self._agents)
        self._keep_used(self._agents + newcomers)

    def lend(self, agents: Sequence[Agent]) -> None:
        """Put these agents at the places that `seated` names, in games under way too."""
        self._agents = list(agents)
        self.policies = np.array(list(map(self._policy_of, self._agents)))

    def groups(self, rows: Array, movers: Array) -> Iterator[tuple[Agent, Array]]:
        """Each agent that is to move, with its rows."""
        if len(self._agents) == 1:
            yield self._agents[0], rows
            return
        due = self.seated[rows, movers]
        for index in np.unique(due):
            yield self._agents[index], rows[due == index]

    def _keep_used(self, agents: Sequence[Agent]) -> None:
        is_used = np.zeros(len(agents), np.bool_)
        is_used[self.seated] = True
        _, rows = np.unique(self.offered[:, 0], return_index=True)
        for first, count in self.offered[rows]:
            is_used[first : first + count] = True
        places = np.cumsum(is_used) - 1
        self.seated[:], self.offered[:, 0] = places[self.seated], places[self.offered[:, 0]]
        self.lend(list(itertools.compress(agents, is_used)))

    def _policy_of(self, agent: Agent) -> int:
        """Compiled code moves for an agent if it knows how, and there is no clock to keep."""
        asked = built_in(agent)
        if self._has_clock or not isinstance(asked, AlgorithmAgent):
            return ASKED
        return _COMPILED.get(type(asked.algorithm), ASKED)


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
