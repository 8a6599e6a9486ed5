"""Who sits in the seats that the learner does not hold."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from osotrio.agents.agent import Agent
from osotrio.agents.factory import Player, make_agent
from osotrio.envs import Game, InputError
from osotrio.envs.core.header import Array


class Lineup(Protocol):
    def draw(self, rows: Array, draws: Array) -> None:
        """Games begin on these rows. `draws` has a random number for each row and seat."""

    def groups(self, rows: Array, movers: Array) -> Iterator[tuple[Agent, Array]]:
        """Each agent that is to move, with its rows."""


class DrawnLineup:
    """Each seat's agent is drawn from a list as a game begins, and stays to its end."""

    def __init__(self, game: Game, tables: int, opponent: Player, derived_planes: bool) -> None:
        self._game = game
        self._derived_planes = derived_planes
        self._agents: list[Agent] = []
        self._seated = np.zeros((tables, game.num_players), np.int64)
        self.replace(opponent)

    def replace(self, opponent: Player | Sequence[Player]) -> None:
        """For the games that begin from now on."""
        players = opponent if isinstance(opponent, list | tuple) else [opponent]
        if not players:
            raise InputError("the list of opponents is empty")
        newcomers = [
            make_agent(player, self._game, derived_planes=self._derived_planes)
            for player in players
        ]
        playing, renumbered = np.unique(self._seated, return_inverse=True)
        self._seated = renumbered.reshape(self._seated.shape)
        self._agents = [self._agents[index] for index in playing] if self._agents else []
        self._first_offered = len(self._agents)
        self._agents += newcomers

    def draw(self, rows: Array, draws: Array) -> None:
        offered = len(self._agents) - self._first_offered
        self._seated[rows] = self._first_offered + draws * offered

    def groups(self, rows: Array, movers: Array) -> Iterator[tuple[Agent, Array]]:
        if len(self._agents) == 1:
            yield self._agents[0], rows
            return
        due = self._seated[rows, movers]
        for index in np.unique(due):
            yield self._agents[index], rows[due == index]
