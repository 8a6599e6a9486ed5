"""An agent that searches with its network, and may call on the exact solver and the book."""

import dataclasses
import math
from typing import Any

import numpy as np

from osotrio.agents.agent import BatchAgent
from osotrio.agents.exact.book import book_values, has_book
from osotrio.agents.exact.solver import after
from osotrio.agents.exact.traps import trap_rates
from osotrio.agents.gumbel.forest import node_bytes
from osotrio.agents.gumbel.search import Findings, Search, SearchSettings
from osotrio.agents.gumbel.selection import is_loss
from osotrio.agents.locks import Lock
from osotrio.agents.neural.model import Analysis, Model
from osotrio.envs import State
from osotrio.envs.core.header import MOVER, PLACED, Array

_TIMED_TREE_BYTES = 2**30
_TIMED_SIMULATIONS_PER_SECOND = 200_000  # More than any network manages.
_SOLVER_VISITS = 350_000
_SOLVER_VISITS_PER_SECOND = 1_200_000  # Of `seconds`, which gives it about a third of them.
_SOLVER_HEAD_START = 7  # Before positions are all quick to solve, many are.
_TRUST_IN_POLICY = 0.02  # The value of a logit.
_LEAVES = {"mlp": 32, "conv": 8, "pool": 32}  # Enough that calling torch costs less than its work.


class SearchAgent(BatchAgent):
    """Each position is searched alone. Among others it would share their proofs, and the network's
    rounding would depend on the batch, so its move could change."""

    def __init__(
        self, model: Model, name: str, simulations: int | None, seconds: float | None, solver: bool
    ) -> None:
        super().__init__(model.game, name)
        game = model.game
        self.model = model
        self._options = (simulations, seconds, solver)
        self.deterministic = seconds is None
        self._seconds = seconds or math.inf
        self._has_book = solver and has_book(game)
        if simulations is None:
            most = self._seconds * _TIMED_SIMULATIONS_PER_SECOND
            simulations = int(min(most, _TIMED_TREE_BYTES // node_bytes(game)))
        visits = int(seconds * _SOLVER_VISITS_PER_SECOND) if seconds else _SOLVER_VISITS
        settings = SearchSettings(
            simulations,
            leaves_per_tree=max(min(_LEAVES[model.architecture.network], simulations // 16), 1),
            draw_value=model.architecture.draw_value or 0.0,
        )
        if solver and not game.why_unsolvable:
            solve_from = game.quick_from - _SOLVER_HEAD_START
            settings = dataclasses.replace(settings, solve_from=solve_from, solver_visits=visits)
        self._search = Search(game, settings, most_trees=1)
        self._lock = Lock()
        # Compile and read the book now, not on the first move's clock.
        self._search.run(game.new_state().array[None], model.evaluate, seconds=0)
        self._from_book(game.new_state().array)
        if settings.solver_visits:
            trap_rates(
                game, game.new_state().array, np.empty(0, np.int64), 0, self._search.memory, 0
            )

    def choose_rows(self, states: Array, draws: Array) -> Array:
        actions = np.array([self._from_book(state) for state in states])
        for row in np.flatnonzero(actions < 0):
            actions[row] = self._run(states[row]).actions[0]
        return actions

    def analyze(self, state: State) -> Analysis:
        self.check_states([state])
        findings, booked = self._run(state.array.copy()), self._from_book(state.array)
        action = int(findings.actions[0]) if booked < 0 else booked
        return Analysis(action, findings.policies[0], findings.values[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.name, *self._options)  # A copy needs no trees.

    def _run(self, state: Array) -> Findings:
        with self._lock:
            self._search.forget_proofs()
            found = self._search.run(state[None], self.model.evaluate, seconds=self._seconds)
            value = found.values[0, state[MOVER]]
            if found.is_proven[0] and value < 1:
                result = -1 if is_loss(value, self.game.loss_value) else 0
                found.actions[0] = self._most_testing(state, found.policies[0], result)
        return found

    def _most_testing(self, array: Array, policy: Array, value: int) -> int:
        """Of moves proven equal: the best trap, and then the one that looks best to the network."""
        state, actions = State(self.game, array), np.flatnonzero(policy)
        children = [after(state, action) for action in actions.tolist()]
        values = self.model.judge(np.stack([child.array for child in children]))[1]
        hopes = np.where([child.is_over for child in children], -1, values[:, state.current_player])
        actions = actions[np.argsort(-hopes - _TRUST_IN_POLICY * np.log(policy[actions]))]
        visits, memory = self._search.solver_visits_left(0), self._search.memory
        if visits <= 0:
            return int(actions[0])
        return int(actions[trap_rates(self.game, array, actions, value, memory, visits).argmax()])

    def _from_book(self, state: Array) -> int:
        """The network's favourite among the best moves, or -1."""
        is_early = self._has_book and state[PLACED] < self.game.quick_from
        values = book_values(State(self.game, state)) if is_early else None
        if values is None:
            return -1
        policy = self.model.judge(state[None])[0][0]
        return max(values, key=lambda action: (values[action], policy[action]))
