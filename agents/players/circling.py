"""Manual claims, played by an agent that knows only automatic ones."""

import numpy as np

from osotrio.agents.players.agent import BuiltInAgent, Positions
from osotrio.envs import Game
from osotrio.envs.core.observer import action_masks
from osotrio.util import Array


class Circling(BuiltInAgent):
    """Circles every word, and leaves the letters to an agent of `game.with_auto_claims`."""

    has_policy = True

    def __init__(self, game: Game, agent: BuiltInAgent) -> None:
        super().__init__(game, agent.name)
        self._agent, self.deterministic = agent, agent.deterministic

    def choose_many(self, positions: Positions, samples: Array) -> Array:
        circles, rows, arrays = self._split(positions.arrays)
        actions = circles.argmax(axis=1)
        if len(rows):
            bare = Positions.bare(self._agent.game, arrays)
            actions[rows] = self._agent.choose_many(bare, samples[rows])
        return np.asarray(actions)

    def policies(self, arrays: Array) -> Array:
        circles, rows, arrays = self._split(arrays)
        policies = circles.astype(np.float64)
        if len(rows):
            policies[rows, : self._agent.game.num_actions] = self._agent.policies(arrays)
        return policies

    def _split(self, arrays: Array) -> tuple[Array, Array, Array]:
        """The masks of the circles, the rows without any, and those rows for the other agent."""
        auto, circles = self._agent.game, action_masks(self.game, arrays)
        circles[:, : auto.num_actions] = circles[:, -1] = 0
        rows = np.flatnonzero(~circles.any(axis=1))
        return circles, rows, arrays[rows, : auto.state_size]

    def warm_up(self) -> None:
        self._split(self.game.new_state().array[None])
        self._agent.warm_up()

    def contents(self) -> object:
        return self._agent
