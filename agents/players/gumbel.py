"""An agent that searches with its network, and may call on the exact solver and the book."""

import functools
import math
from typing import Any

import numpy as np

from osotrio.agents.networks.model import Model
from osotrio.agents.networks.shipped import FROZEN, SECOND
from osotrio.agents.players.agent import BuiltInAgent, Positions, checked_states
from osotrio.agents.players.analysis import Analysis, expected_returns, mean_playout
from osotrio.agents.search.exact.book import book_values
from osotrio.agents.search.exact.traps import hands_over, trap_rates
from osotrio.agents.search.guided.errors import USUAL_ERROR_RATES
from osotrio.agents.search.guided.results import SearchResult, is_loss
from osotrio.agents.search.guided.search import Search, SolverHelp
from osotrio.agents.search.guided.tree import node_bytes
from osotrio.envs import State
from osotrio.envs.core.game import after
from osotrio.envs.core.header import MOVER
from osotrio.util import Array, Lock

_CONSIDERED = 16  # Or a quarter of the simulations: one look at each move trusts values too far.
_BATCH_BYTES = 2**27
_MOST_POSITIONS = 256
_MOST_SOLVER_TABLES = 32  # Each position has its own, of 4 MiB.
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
    """Plays by Gumbel search. Positions share the calls to the network, and nothing else."""

    has_policy = True
    model: Model

    def __init__(
        self,
        model: Model,
        name: str,
        simulations: int | None,
        seconds: float | None,
        solver: bool,
        error_rate: float | None,
    ) -> None:
        super().__init__(model.game, name)
        game = model.game
        self.model = model
        self._first_name, self._options = name, (simulations, seconds, solver, error_rate)
        self.deterministic = seconds is None
        self._seconds = seconds or math.inf
        self._uses_book = solver
        if simulations is None:
            most = self._seconds * _TIMED_SIMULATIONS_PER_SECOND
            simulations = int(min(most, _TIMED_TREE_BYTES // node_bytes(game)))
        is_frozen = name.partition(":")[0] in (FROZEN, SECOND)
        if error_rate is None and not is_frozen:
            error_rate = USUAL_ERROR_RATES.get(game.num_sides)
        leaves = _LEAVES.get(model.architecture.network, _LEAVES_FOR_OTHERS)
        self._new_search = functools.partial(
            Search,
            game,
            simulations,
            planes=model.architecture.planes,
            considered=_CONSIDERED if is_frozen else min(max(simulations // 4, 2), _CONSIDERED),
            draw_value=model.architecture.draw_value or 0.0,
            error_rate=error_rate,
            skip_forced=True,
            leaves_per_tree=max(min(leaves, simulations // 16), 1),
        )
        fitting = min(_BATCH_BYTES // self._new_search().tree_bytes, _MOST_POSITIONS)
        # A clock is for one move. And torch rounds by the size of a batch, which may change a move.
        self._batch_size = 1 if seconds or is_frozen else max(fitting, 1)
        self._solver = None
        if solver and (facts := game.solver if is_frozen else game.any_solver):
            self._batch_size = min(self._batch_size, _MOST_SOLVER_TABLES)
            self._solver = SolverHelp(
                facts.quick_from - _SOLVER_HEAD_START,
                int(seconds * _SOLVER_VISITS_PER_SECOND) if seconds else _SOLVER_VISITS,
                num_tables=self._batch_size,
            )
        self._search = self._new_search(_solver=self._solver)
        self._lock = Lock()

    def warm_up(self) -> None:
        start = self.game.new_state()
        self._from_book(start.array)
        with self._lock:
            self._search.run([], self.model.evaluator())  # All but what another core may compile.
            if (table := self._search.solver_table(0)) and self.game.solver:
                trap_rates(self.game, start.array, np.empty(0, np.int64), 0, table, 0)
            elif table:
                hands_over(start, start.legal_actions()[0], table, 0)
            self._search.run([start], self.model.evaluator(), _seconds=0)

    def choose_many(self, positions: Positions, samples: Array) -> Array:
        return self._best_moves(positions.arrays)

    def _best_moves(self, states: Array) -> Array:
        actions = np.array([self._from_book(state) for state in states])
        for rows in self._batches(actions < 0):
            actions[rows] = self._run(states[rows]).actions
        return actions

    def policies(self, arrays: Array) -> Array:
        """The improved policies. Proven best moves share all of one, as the network rates them."""
        policies = np.zeros((len(arrays), self.game.num_actions))
        for policy, booked in zip(policies, map(self._book_policy, arrays), strict=True):
            policy[list(booked)] = list(booked.values())
        for rows in self._batches(policies.sum(axis=1) == 0):
            policies[rows] = self._search_once(self._thorough_search, arrays[rows]).policies
        return policies

    def analyze(self, state: State) -> Analysis:
        checked_states(self, [state])
        result, booked = self._run(state.array[None]), self._from_book(state.array)
        action = int(result.actions[0]) if booked < 0 else booked
        if state.game.pays_margin:  # The search knows only the result.
            values = mean_playout(state, lambda states, _: self._best_moves(states), count=1)
        else:
            values = expected_returns(self.model, state, result.values[0], result.is_proven[0])
        return Analysis(action, result.policies[0], values)

    def contents(self) -> object:
        *options, error_rate = self._options  # Stored fingerprints have none.
        return self.model, tuple(options) if error_rate is None else self._options

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy needs no trees."""
        return type(self), (self.model, self._first_name, *self._options), {"name": self.name}

    @functools.cached_property
    def _thorough_search(self) -> Search:
        if self._solver is None:
            return self._search
        return self._new_search(_solver=self._solver._replace(solves_every_move=True))

    def _batches(self, is_wanted: Array) -> list[Array]:
        rows, size = np.flatnonzero(is_wanted), self._batch_size
        return [rows[first : first + size] for first in range(0, len(rows), size)]

    def _search_once(self, search: Search, arrays: Array) -> SearchResult:
        states = [State(self.game, array) for array in arrays]
        with self._lock:
            search.clear_solver_tables(len(states))
            return search.run(states, self.model.evaluator(), _seconds=self._seconds)

    def _run(self, states: Array) -> SearchResult:
        with self._lock:
            found = self._search_once(self._search, states)
            for row in np.flatnonzero(found.is_proven).tolist():
                if (value := found.values[row, states[row, MOVER]]) < 1:
                    result = -1 if is_loss(value, self.game.loss_value) else 0
                    found.actions[row] = self._best_trap(
                        row, states[row], found.policies[row], result
                    )
            if self._solver and not self.game.solver:
                for row, state in enumerate(states):
                    if found.values[row, state[MOVER]] < 0:
                        found.actions[row] = self._least_lost(row, State(self.game, state), found)
        return found

    def _least_lost(self, row: int, state: State, found: SearchResult) -> int:
        """The best move that hands no other seat a forced win. To the search, losses are alike."""
        table, legal = self._search.solver_table(row), np.array(state.legal_actions())
        assert table
        chosen, visits = (
            int(found.actions[row]),
            int(self._search.forest.settings["solver_visits"][0]) // len(legal),
        )
        ranked = [chosen, *legal[np.argsort(-found.policies[row, legal], kind="stable")].tolist()]
        return next((each for each in ranked if not hands_over(state, each, table, visits)), chosen)

    def _best_trap(self, row: int, array: Array, policy: Array, value: int) -> int:
        """Of moves proven equal: the best trap, and then the one that looks best to the network."""
        state, actions = State(self.game, array), np.flatnonzero(policy)
        children = [after(state, action) for action in actions.tolist()]
        unfinished = np.stack([array if child.is_over else child.array for child in children])
        values = self.model.policy_and_values(unfinished)[1]
        outlooks = np.where(
            [child.is_over for child in children], -1, values[:, state.current_player]
        )
        actions = actions[np.argsort(-outlooks - _TRUST_IN_POLICY * np.log(policy[actions]))]
        visits = int(self._search.forest.trees["solver_visits"][row])
        if visits <= 0 or not self.game.solver or not (table := self._search.solver_table(row)):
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
