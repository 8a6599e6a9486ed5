"""The agents that need no training: each is an algorithm, with a seed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from osotrio.agents.players.agent import BuiltInAgent, Positions
from osotrio.agents.search.algorithm import Algorithm
from osotrio.agents.search.exact.perfect import Expert, Perfect
from osotrio.agents.search.greedy import Greedy, Random, greedy_moves, move_ranks
from osotrio.agents.search.minimax import Minimax
from osotrio.agents.search.parity import Mirror, Spoiler
from osotrio.agents.search.uct import Uct
from osotrio.envs import Game
from osotrio.util import Array, Lock
from osotrio.util.options import build_options, format_spec

ALGORITHMS: dict[str, type[Algorithm]] = {
    "random": Random,
    "greedy": Greedy,
    "minimax": Minimax,
    "mcts": Uct,
    "expert": Expert,
    "perfect": Perfect,
    "mirror": Mirror,
    "spoiler": Spoiler,
}
BASELINES = ("random", "greedy", "minimax")
"""The opponents in a default evaluation."""


class AlgorithmAgent(BuiltInAgent):
    def __init__(self, game: Game, name: str, values: Mapping[str, Any], seed: int | None) -> None:
        options: Any = build_options(ALGORITHMS[name].options_class, values, name)
        super().__init__(game, format_spec(name, options))
        self.algorithm = ALGORITHMS[name](game, options)
        self.rng = np.random.default_rng(seed)
        self._lock = Lock()

    def contents(self) -> object:
        return self.name

    def choose_many(self, positions: Positions, samples: Array) -> Array:
        with self._lock:
            return self.algorithm.moves(positions.arrays, samples)

    def warm_up(self) -> None:
        start = self.game.new_state().array[None]
        greedy_moves(self.game, start, np.zeros(1))
        move_ranks(self.game, start)
        with self._lock:
            self.algorithm.warm_up()
