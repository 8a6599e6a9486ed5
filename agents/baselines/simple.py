"""The baselines that look no further than the next move."""

import dataclasses

import numpy as np

from osotrio.agents.agent import Agent
from osotrio.envs import Game, State
from osotrio.envs.core import kernels
from osotrio.envs.core.compiled import entry_point
from osotrio.envs.core.header import Array
from osotrio.envs.core.kernels import Rules


@dataclasses.dataclass(frozen=True)
class NoOptions:
    pass


class RandomAgent(Agent):
    """Any legal move, each as likely as the next."""

    def __init__(self, game: Game, options: NoOptions, rng: np.random.Generator) -> None:
        super().__init__(game, "random")
        self._rng = rng

    def choose(self, state: State) -> int:
        return pick(state.action_mask().nonzero()[0], self._rng)


class GreedyAgent(Agent):
    """Any of the moves that the game ranks highest."""

    def __init__(self, game: Game, options: NoOptions, rng: np.random.Generator) -> None:
        super().__init__(game, "greedy")
        self._rng = rng

    def choose(self, state: State) -> int:
        return pick(best_ranked(state), self._rng)


def pick(actions: Array, rng: np.random.Generator) -> int:
    return int(actions[rng.integers(len(actions))])


def best_ranked(state: State) -> Array:
    ranks = np.empty(state.game.num_actions, np.int32)
    _rank(state.game.rules, state.array, ranks)
    legal = state.action_mask().nonzero()[0]
    return np.asarray(legal[ranks[legal] == ranks[legal].max()])


@entry_point
def _rank(rules: Rules, state: Array, ranks: Array) -> None:
    kernels.rank(rules, state, ranks)
