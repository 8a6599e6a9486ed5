"""Minimax play: alpha-beta to a fixed depth, or iterative deepening until its time is up.

An OSO position with dozens of words on offer has too many orders of taking them. So a search stops
after a fixed number of positions: on 8×8, 83,000, or 2.7 million with `seconds`. A *selective*
search then starts from greedy's move. It follows each chain along its best-ranked move alone, and
lets the last mover stand pat, as a quiescence search does. With far more words on offer than either
could search, it takes the best at once.
"""

import dataclasses
import math
import threading
from time import monotonic
from typing import Annotated

import numpy as np

from osotrio.agents.search.algorithm import Algorithm
from osotrio.agents.search.alphabeta import DECISIVE, AlphaBeta, advance
from osotrio.agents.search.greedy import greedy_move, move_ranks, ranked_moves
from osotrio.envs import Game, State
from osotrio.util import Array, Range, Seconds
from osotrio.util.threads import shares, spread

# Work is positions times the size of a state, which is roughly time on any grid.
_WORK_PER_SLICE = 100_000
_TIMED_CHAIN_WORK = 200_000_000
_WORK_PER_GAME = 400_000_000
_HOPELESS = 4  # A search is not begun if it needs so many times its limit.
_NO_LIMIT = 2**62


@dataclasses.dataclass(frozen=True)
class MinimaxOptions:
    depth: Annotated[int, Range(1, 10_000)] | None = None
    seconds: Seconds | None = None


def position_limit(game: Game, depth: int) -> int:
    """The positions that one search may visit. Only chains can make a shallow tree huge.

    Each level beyond the default multiplies it by the usual growth of alpha-beta's tree.
    """
    if not game.has_chains:
        return _NO_LIMIT
    usual = _WORK_PER_GAME // (game.max_moves * game.state_size)
    growth = math.isqrt(game.num_actions ** max(depth - game.search_depth, 0))
    return min(usual * growth, _NO_LIMIT)


class _OwnSearch(threading.local):
    def __init__(self, game: Game) -> None:
        self.search = AlphaBeta.allocate(game)


class Minimax(Algorithm):
    """Alpha-beta within `depth` and `seconds`, whichever ends first."""

    options_class = MinimaxOptions

    def __init__(self, game: Game, options: MinimaxOptions) -> None:
        super().__init__(game, options)
        self._depth = options.depth or (game.max_moves if options.seconds else game.search_depth)
        self._positions = position_limit(game, self._depth)
        self._own = _OwnSearch(game)
        self._slice = max(_WORK_PER_SLICE // game.state_size, 1)

    def warm_up(self) -> None:
        advance(self.game.rules, self._own.search, 0)

    def moves(self, states: Array, samples: Array) -> Array:
        in_turn, parts = super().moves, shares(len(states), least=1)
        return np.concatenate(spread(lambda part: in_turn(states[part], samples[part]), parts))

    def move(self, state: State, rng: np.random.Generator) -> int:
        actions = rng.permutation(state.legal_actions())
        if len(actions) == 1:
            return int(actions[0])
        self._own.search.clear_table()
        if self.options.seconds is None:
            return self._search_within_limit(state, actions)
        deadline = monotonic() + self.options.seconds
        # Depth 1 sees no reply, so where it must decide, greedy's order breaks its ties.
        best = self._deepen(state, np.array(ranked_moves(state, rng)), deadline)
        return greedy_move(state, rng) if best is None else best

    def _search_within_limit(self, state: State, actions: Array) -> int:
        """The best action, by full search if the limit allows, or else by selective search."""
        search, ranks = self._own.search, move_ranks(self.game, state.array[None])[0][actions]
        # The mover may take any set of the points on offer, and then make any other move.
        least_nodes = len(actions) << int((ranks > 0).sum()) if self.game.has_chains else 0
        if least_nodes <= _HOPELESS * self._positions:
            search.begin(state, actions, self._depth, selective_after=_NO_LIMIT)
            if self._run(self._positions, math.inf):
                return int(search.best_action or 0)
        actions = actions[np.argsort(-ranks, kind="stable")]
        if least_nodes > _HOPELESS**2 * self._positions:
            return int(actions[0])
        search.begin(state, actions, self._depth, selective_after=0)
        self._run(self._positions // 2, math.inf)
        return int(actions[0]) if search.best_action is None else search.best_action

    def _deepen(self, state: State, actions: Array, deadline: float) -> int | None:
        """Iterative deepening. The best move so far goes first, so an unfinished depth counts."""
        search, best, game = self._own.search, None, self.game
        selective_after = _TIMED_CHAIN_WORK // game.state_size if game.has_chains else _NO_LIMIT
        for depth in range(1, self._depth + 1):
            search.begin(state, actions, depth, selective_after)
            finished = self._run(_NO_LIMIT, deadline)
            if search.best_action is not None and (finished or best is not None):
                best = search.best_action
                actions = np.concatenate([[best], actions[actions != best]])
            if monotonic() > deadline or abs(search.value) >= DECISIVE:
                break
        return best

    def _run(self, positions: int, deadline: float) -> bool:
        """Whether the search finished within both limits."""
        while not advance(self.game.rules, self._own.search, self._slice):
            if self._own.search.nodes >= positions or monotonic() > deadline:
                return False
        return True
