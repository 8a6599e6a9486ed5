"""The baselines that look no further than the next move."""

import dataclasses

import numpy as np

from osotrio.agents.agent import Agent
from osotrio.envs import Game, State
from osotrio.envs.core import kernels
from osotrio.envs.core.compiled import entry_point, kernel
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
        game.new_state().action_mask()  # Compile now, not on the first move's clock.

    def choose(self, state: State) -> int:
        return random_move(state, self._rng)


class GreedyAgent(Agent):
    """Any of the moves that the game ranks highest."""

    def __init__(self, game: Game, options: NoOptions, rng: np.random.Generator) -> None:
        super().__init__(game, "greedy")
        self._rng = rng
        self.choose(game.new_state())  # Compile now, not on the first move's clock.

    def choose(self, state: State) -> int:
        return greedy_move(state, self._rng)


def random_move(state: State, rng: np.random.Generator) -> int:
    actions = state.action_mask().nonzero()[0]
    return int(actions[rng.integers(len(actions))])


def greedy_move(state: State, rng: np.random.Generator) -> int:
    size = state.game.num_actions
    mask, ranks = np.empty(size, np.int8), np.empty(size, np.int32)
    return _greedy_action(state.game.rules, state.array, rng.random(), mask, ranks)


@kernel
def greedy_action(rules: Rules, state: Array, draw: float, mask: Array, ranks: Array) -> int:
    """A `draw` from [0, 1) picks among the legal actions of the highest rank."""
    kernels.fill_mask(rules, state, mask)
    kernels.rank(rules, state, ranks)
    best = ties = 0
    for action in range(len(mask)):
        if mask[action]:
            if ties == 0 or ranks[action] > best:
                best, ties = ranks[action], 0
            if ranks[action] == best:
                ranks[ties] = action  # The ranks before this action have been read.
                ties += 1
    return int(ranks[int(draw * ties)])


_greedy_action = entry_point(greedy_action)
