"""A search with the `lines` network inside its compiled loop, so that self-play holds no GIL."""

import threading
from typing import Any, NamedTuple

import numpy as np

from osotrio.agents.networks.finite import not_finite
from osotrio.agents.networks.lines.forward import CompiledLines, Work, evaluate_rows
from osotrio.agents.networks.lines.graph import Graph
from osotrio.agents.networks.lines.weights import Weights
from osotrio.agents.search.guided.expansion import Tables, back_up_and_descend, make_roots
from osotrio.agents.search.guided.results import SearchResult, read_result
from osotrio.agents.search.guided.search import Evaluator, Search
from osotrio.agents.search.guided.tree import Forest
from osotrio.envs.compiler import long_entry_point
from osotrio.envs.core import Rules, kernels
from osotrio.envs.core.header import MOVER
from osotrio.envs.core.lines import Lines
from osotrio.envs.core.observer import planes_box
from osotrio.envs.core.transposition import NODE_LIMIT, TranspositionTable, clear_table
from osotrio.util import Array
from osotrio.util.threads import shares, spread

_SOLVER_BUCKETS = 2**14  # For one position.


class _Leaf(NamedTuple):
    planes: Array
    logits: Array
    values: Array
    scratch: Array


class LinesSearch(Search):
    """For a `CompiledLines` with a value a seat, and one leaf a tree. It keeps no trees.

    The workers take the positions one by one. They share nothing, not even the solver's table, so
    the results are the same however they are shared out.
    """

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._own = threading.local()

    def _grow(
        self, states: Array, noise: Array, evaluate: Evaluator, seconds: float
    ) -> SearchResult:
        assert isinstance(evaluate, CompiledLines)
        rules, found = self.game.rules, SearchResult.zeros(self.game, len(states))
        roots = self.planes == "derived", states, noise, found

        def grow(part: slice) -> int:
            arrays = *self._thread_arrays(), *evaluate.parts()
            return _search_rows(rules, *arrays, *roots, part.start, part.stop)

        counts = spread(grow, shares(len(states), least=1))
        if min(counts) < 0:
            raise not_finite("outputs")
        self.evaluations += sum(counts)
        return found

    def _thread_arrays(self) -> tuple[Forest, Tables, _Leaf]:
        if not hasattr(self._own, "arrays"):
            game, tables = self.game, None
            if self._tables:
                tables = TranspositionTable.allocate(_SOLVER_BUCKETS, self._tables.stack.copy())
            leaf = _Leaf(
                np.empty((1, planes_box(game, self.planes).low.size), np.int8),
                np.empty((1, game.num_actions), np.float32),
                np.empty((1, game.num_players), np.float32),
                np.empty(game.scratch_size, np.int64),
            )
            self._own.arrays = self._allocate(1), tables, leaf
        arrays: tuple[Forest, Tables, _Leaf] = self._own.arrays
        return arrays


@long_entry_point
def _search_rows(
    rules: Rules,
    forest: Forest,
    tables: Tables,
    leaf: _Leaf,
    lines: Lines,
    weights: Weights,
    graph: Graph,
    work: Work,
    squashes: bool,
    is_derived: bool,
    states: Array,
    noise: Array,
    found: SearchResult,
    first: int,
    last: int,
) -> int:
    """Returns the number of evaluations, or -1 if an output was not finite."""
    (planes, logits, values, scratch), evaluations = leaf, 0
    for row in range(first, last):
        count = make_roots(forest, states[row : row + 1], noise[row : row + 1])
        while count:
            state = forest.states[forest.leaves[0]]
            if is_derived:
                kernels.encode(rules, state, state[MOVER], planes[0], scratch)
            else:
                kernels.observe(rules, state, state[MOVER], planes[0])
            if not evaluate_rows(lines, weights, graph, work, squashes, planes, logits, values):
                return -1
            count = back_up_and_descend(rules, forest, tables, logits, values)
            evaluations += 1
        read_result(rules, forest, 0, found, row)
        if tables is not None and tables.counters[NODE_LIMIT]:
            clear_table(tables)
    return evaluations
