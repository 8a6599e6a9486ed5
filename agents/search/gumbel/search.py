"""Searches many positions at once, with one call to the evaluator for each batch of leaves."""

import dataclasses
import math
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

import numpy as np

from osotrio.agents.search.gumbel.expansion import expand_and_back_up, make_roots
from osotrio.agents.search.gumbel.selection import read_results
from osotrio.agents.search.gumbel.tree import PROVEN, Forest, node_bytes
from osotrio.envs import Game
from osotrio.envs.core.transposition import TranspositionTable
from osotrio.util import Array
from osotrio.util.machine import require_memory

Evaluator = Callable[[Array], tuple[Array, Array]]
"""From state arrays to float32 logits, and values for each seat from the mover on."""

_NEVER = 2**31
_SOLVER_BUCKETS = 2**16


@dataclasses.dataclass(frozen=True)
class SearchSettings:
    simulations: int
    considered: int = 16
    """Moves at the root that sequential halving begins with."""
    leaves_per_tree: int = 1
    """More make larger batches for a single game, and blunt the search a little."""
    value_scale: float = 0.2
    """The paper's c_scale, for values from -1 to 1."""
    draw_value: float = 0.0
    solve_from: int | None = None
    """Positions with this many pieces on the board go to the exact solver first."""
    solver_visits: int = 0
    """The positions that it may visit for one move."""
    solves_every_move: bool = False
    """Whether it goes on after a winning move, to give a policy that knows them all."""


class SearchResult(NamedTuple):
    """The search's move, improved policy and values, one row a position."""

    actions: Array
    policies: Array
    values: Array
    """By absolute seat."""
    is_proven: Array
    was_searched: Array
    """False for a forced move, whose values are the network's alone."""


class Search:
    def __init__(self, game: Game, settings: SearchSettings, most_trees: int) -> None:
        self.game = game
        self.settings = settings
        solved_moves = 0 if settings.solve_from is None else game.num_actions
        self._capacity = capacity = 2 + settings.simulations + solved_moves
        require_memory("the search", most_trees * capacity * node_bytes(game))
        self.forest = Forest.allocate(game, most_trees, capacity, settings.leaves_per_tree)
        stack = game.solver.new_stack() if game.solver else np.zeros(1, np.int64)
        self.table = TranspositionTable.allocate(_SOLVER_BUCKETS, stack)
        solves = settings.solve_from is not None and game.solver
        chosen = vars(settings) | {"solve_from": settings.solve_from if solves else _NEVER}
        facts = {"num_players": game.num_players, "loss_value": game.loss_value}
        for name, value in (chosen | facts).items():
            self.forest.settings[name] = value

    def clear_solver_table(self) -> None:
        """Empty the solver's table, since what it can settle depends on what it has seen."""
        if self.settings.solve_from is not None:
            self.table.entries.view(np.int64)[:] = 0

    def solver_visits_left(self, tree: int) -> int:
        return int(self.forest.trees["solver_visits"][tree])

    def run(
        self,
        states: Array,
        evaluate: Evaluator,
        noise: Array | float = 0,
        seconds: float = math.inf,
    ) -> SearchResult:
        """Search each of the state arrays. `seconds` may cut the simulations short.

        `noise` is Gumbel noise by position and root edge. Edges are the searched actions, in order.
        """
        game, forest, count, began = self.game, self.forest, len(states), monotonic()
        forest.noise[:count], forest.is_candidate[:count] = noise, False
        forest.settings["simulations"] = self.settings.simulations
        leaves, calls = make_roots(game.rules, forest, states), 0
        while leaves:
            answers = evaluate(forest.states[forest.leaves[:leaves]])
            logits, values = map(np.ascontiguousarray, answers)
            calls += 1
            if seconds < math.inf:
                self._fit_to_time(calls, monotonic() - began, seconds)
            leaves = expand_and_back_up(game.rules, forest, self.table, logits, values)
        actions = np.empty(count, np.int64)
        policies = np.zeros((count, game.num_actions), np.float32)
        read_results(game.rules, forest, actions, policies)
        roots = forest.nodes[:: self._capacity][:count]
        values = roots["value"][:, : game.num_players].copy()
        return SearchResult(
            actions, policies, values, roots["status"] == PROVEN, roots["started"] > 1
        )

    def _fit_to_time(self, calls: int, spent: float, seconds: float) -> None:
        """Forecast from the pace how many simulations fit, since sequential halving needs that."""
        started = max(
            int(self.forest.nodes["started"][0]), calls * self.settings.leaves_per_tree // 2
        )
        forecast = int(started * seconds / spent) if spent * (1 + 1 / calls) < seconds else 0
        self.forest.settings["simulations"] = min(forecast, self.settings.simulations)
