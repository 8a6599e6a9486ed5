"""The minimax agent: alpha-beta to a depth, or deeper and deeper until its time is up."""

import dataclasses
import math
from time import monotonic
from typing import Annotated

import numpy as np

from osotrio.agents.agent import SeededAgent
from osotrio.agents.baselines.alphabeta import DECISIVE, Search, advance
from osotrio.agents.baselines.simple import greedy_move, ranked_moves
from osotrio.envs import Game, State
from osotrio.envs.core.header import Array
from osotrio.envs.core.options import Range, Seconds, format_spec

# Work is positions times the size of a state, which is roughly time on any grid.
_WORK_PER_SLICE = 100_000
_CHAIN_WORK = 200_000_000
_NO_LIMIT = 2**62


@dataclasses.dataclass(frozen=True)
class MinimaxOptions:
    depth: Annotated[int, Range(1, 10_000)] | None = None
    seconds: Seconds | None = None


class MinimaxAgent(SeededAgent):
    """Given both `depth` and `seconds`, it stops at whichever comes first."""

    def __init__(self, game: Game, options: MinimaxOptions, rng: np.random.Generator) -> None:
        super().__init__(game, format_spec("minimax", options), rng)
        self._seconds = options.seconds
        self._depth = options.depth or (game.max_moves if options.seconds else game.search_depth)
        self._search = Search.allocate(game)
        self._slice = max(_WORK_PER_SLICE // game.state_size, 1)
        self._chain_nodes = _CHAIN_WORK // game.state_size if game.has_chains else _NO_LIMIT
        # Compile now, so that it does not count against the first move's clock.
        advance(game.rules, self._search, 0)
        greedy_move(game.new_state(), rng)
        ranked_moves(game.new_state(), None)

    def choose(self, state: State) -> int:
        actions = self.rng.permutation(state.legal_actions())
        if len(actions) == 1:
            return int(actions[0])
        self._search.forget()
        if self._seconds is not None:
            deadline = monotonic() + self._seconds
            # Depth 1 sees no reply, so where it must decide, greedy's order breaks its ties.
            return self._deepen(state, np.array(ranked_moves(state, self.rng)), deadline)
        self._run(state, actions, self._depth, math.inf)
        assert self._search.best_action is not None
        return self._search.best_action

    def _deepen(self, state: State, actions: Array, deadline: float) -> int:
        """The best move so far goes first, so that even an unfinished depth can be trusted."""
        best = None
        for depth in range(1, self._depth + 1):
            finished = self._run(state, actions, depth, deadline)
            if self._search.best_action is not None and (finished or best is not None):
                best = self._search.best_action
                actions = np.concatenate([[best], actions[actions != best]])
            if monotonic() > deadline or abs(self._search.value) >= DECISIVE:
                break
        return greedy_move(state, self.rng) if best is None else best

    def _run(self, state: State, actions: Array, depth: int, deadline: float) -> bool:
        self._search.begin(state, actions, depth, self._chain_nodes)
        while not advance(self.game.rules, self._search, self._slice):
            if monotonic() > deadline:
                return False
        return True
