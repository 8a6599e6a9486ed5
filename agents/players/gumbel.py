"""An agent that searches with its network, and may call on the exact solver and the book."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from osotrio.agents.networks.model import Model
from osotrio.agents.players.agent import BuiltInAgent, Positions, checked_states
from osotrio.agents.players.analysis import Analysis, expected_returns, mean_playout
from osotrio.agents.search.exact.book import book_values
from osotrio.agents.search.exact.traps import trap_rates
from osotrio.agents.search.gumbel.search import Search, SearchResult, SearchSettings
from osotrio.agents.search.gumbel.selection import is_loss
from osotrio.agents.search.gumbel.tree import node_bytes
from osotrio.envs import State
from osotrio.envs.core.game import after
from osotrio.envs.core.header import MOVER
from osotrio.util import Array, Lock

_TIMED_TREE_BYTES = 2**30
_TIMED_SIMULATIONS_PER_SECOND = 200_000  # More than any network manages.
_SOLVER_VISITS = 350_000
_SOLVER_VISITS_PER_SECOND = 1_200_000  # Of `seconds`, which gives it about a third of them.
_SOLVER_HEAD_START = 7  # Before positions are all quick to solve, many are.
_TINY = 1e-45  # In place of a probability that has underflowed.
_TRUST_IN_POLICY = 0.02  # The value of a logit.
# Enough that calling the network costs less than its work.
_LEAVES = {"mlp": 32, "conv": 8, "pool": 32, "lines": 4}
_LEAVES_FOR_OTHERS = 16


class GumbelAgent(BuiltInAgent):
    """Plays by Gumbel search, one position at a time.

    In a batch they would share proofs and the network's rounding, so a move could change.
    """

    has_policy = True
    model: Model

    def __init__(
        self, model: Model, name: str, simulations: int | None, seconds: float | None, solver: bool
    ) -> None:
        super().__init__(model.game, name)
        game = model.game
        self.model = model
        self._options = (simulations, seconds, solver)
        self.deterministic = seconds is None
        self._seconds = seconds or math.inf
        self._uses_book = solver
        if simulations is None:
            most = self._seconds * _TIMED_SIMULATIONS_PER_SECOND
            simulations = int(min(most, _TIMED_TREE_BYTES // node_bytes(game)))
        visits = int(seconds * _SOLVER_VISITS_PER_SECOND) if seconds else _SOLVER_VISITS
        leaves = _LEAVES.get(model.architecture.network, _LEAVES_FOR_OTHERS)
        settings = SearchSettings(
            simulations,
            leaves_per_tree=max(min(leaves, simulations // 16), 1),
            draw_value=model.architecture.draw_value or 0.0,
        )
        if solver and game.solver:
            solve_from = game.solver.quick_from - _SOLVER_HEAD_START
            settings = dataclasses.replace(settings, solve_from=solve_from, solver_visits=visits)
        self._search = Search(game, settings, most_trees=1)
        self._lock = Lock()

    def warm_up(self) -> None:
        start, search = self.game.new_state().array, self._search
        self._from_book(start)
        with self._lock:
            search.run(start[None], self.model.evaluator(), seconds=0)
            if search.settings.solver_visits:
                trap_rates(self.game, start, np.empty(0, np.int64), 0, search.table, 0)

    def choose_many(self, positions: Positions, samples: Array) -> Array:
        return self._best_moves(positions.arrays)

    def _best_moves(self, states: Array) -> Array:
        actions = np.array([self._from_book(state) for state in states])
        for row in np.flatnonzero(actions < 0):
            actions[row] = self._run(states[row]).actions[0]
        return actions

    def policies(self, arrays: Array) -> Array:
        """The improved policies. Proven best moves share all of one, as the network rates them."""
        policies = np.zeros((len(arrays), self.game.num_actions))
        for state, policy in zip(arrays, policies, strict=True):
            if booked := self._book_policy(state):
                policy[list(booked)] = list(booked.values())
            else:
                policy[:] = self._search_once(self._thorough_search, state).policies[0]
        return policies

    def analyze(self, state: State) -> Analysis:
        checked_states(self, [state])
        result, booked = self._run(state.array.copy()), self._from_book(state.array)
        action = int(result.actions[0]) if booked < 0 else booked
        if state.game.pays_margin:  # The search knows only the result.
            values = mean_playout(state, lambda states, _: self._best_moves(states), count=1)
        else:
            values = expected_returns(self.model, state, result.values[0], result.is_proven[0])
        return Analysis(action, result.policies[0], values)

    def contents(self) -> object:
        return self.model, self._options

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.name, *self._options)  # A copy needs no trees.

    @functools.cached_property
    def _thorough_search(self) -> Search:
        settings = dataclasses.replace(self._search.settings, solves_every_move=True)
        return Search(self.game, settings, most_trees=1)

    def _search_once(self, search: Search, state: Array) -> SearchResult:
        with self._lock:
            search.clear_solver_table()
            return search.run(state[None], self.model.evaluator(), seconds=self._seconds)

    def _run(self, state: Array) -> SearchResult:
        with self._lock:
            found = self._search_once(self._search, state)
            value = found.values[0, state[MOVER]]
            if found.is_proven[0] and value < 1:
                result = -1 if is_loss(value, self.game.loss_value) else 0
                found.actions[0] = self._best_trap(state, found.policies[0], result)
        return found

    def _best_trap(self, array: Array, policy: Array, value: int) -> int:
        """Of moves proven equal: the best trap, and then the one that looks best to the network."""
        state, actions = State(self.game, array), np.flatnonzero(policy)
        children = [after(state, action) for action in actions.tolist()]
        unfinished = np.stack([array if child.is_over else child.array for child in children])
        values = self.model.policy_and_values(unfinished)[1]
        outlooks = np.where(
            [child.is_over for child in children], -1, values[:, state.current_player]
        )
        actions = actions[np.argsort(-outlooks - _TRUST_IN_POLICY * np.log(policy[actions]))]
        visits, table = self._search.solver_visits_left(0), self._search.table
        if visits <= 0:
            return int(actions[0])
        return int(actions[trap_rates(self.game, array, actions, value, table, visits).argmax()])

    def _from_book(self, state: Array) -> int:
        """The network's favourite among the best moves, or -1."""
        policy = self._book_policy(state)
        return max(policy, key=policy.__getitem__, default=-1)

    def _book_policy(self, state: Array) -> dict[int, float]:
        """The network's probabilities for the best moves, if the book knows them."""
        values = book_values(State(self.game, state)) if self._uses_book else None
        if values is None:
            return {}
        policy, best = self.model.policy_and_values(state[None])[0][0], max(values.values())
        return {move: float(policy[move]) + _TINY for move in values if values[move] == best}
