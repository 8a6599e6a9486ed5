"""Runs a game's exact search within limits of time and memory, and stops it on Ctrl-C."""

import concurrent.futures
import math
import time
from collections.abc import Callable

from osotrio.envs import Game, InputError, State
from osotrio.envs.core import Rules, kernels
from osotrio.envs.core.transposition import (
    BUCKET_BYTES,
    NODE_LIMIT,
    NODES,
    TOO_LARGE,
    UNKNOWN,
    YES,
    TranspositionTable,
)
from osotrio.envs.util import Array, Lock, SolveLimitError, long_entry_point
from osotrio.envs.util.machine import GIB

OnProgress = Callable[[int], None]

_SMALLEST_TABLE = 2**20
_GROWTH = 8
_VISITS_PER_BUCKET = 8  # By then a table is about full.
_QUICK_VISITS = 100_000  # Not worth a thread, and too brief to keep Ctrl-C waiting.
_POLL_SECONDS = 0.05
_NO_LIMIT = 2**62


class Prover:
    """Runs null-window searches. Its transposition table grows up to `table_bytes`."""

    def __init__(
        self,
        game: Game,
        table_bytes: float = 2**28,
        seconds: float = math.inf,
        on_progress: OnProgress | None = None,
    ) -> None:
        self.game = game
        self._require_solvable()
        self.most_visits = _NO_LIMIT
        """For one question. Past it the search raises `SolveLimitError`."""
        self.visited = 0
        self.seconds_spent = 0.0
        self._seconds = seconds
        self._lock = Lock()
        self._on_progress = on_progress
        self._sizes = [int(table_bytes) // BUCKET_BYTES]
        while self._sizes[-1] * BUCKET_BYTES >= _GROWTH * _SMALLEST_TABLE:
            self._sizes.append(self._sizes[-1] // _GROWTH)
        self._table = TranspositionTable.allocate(self._sizes[-1], self.game.new_solver_stack())
        self._warm_up()

    def reaches(self, state: State, margin: int) -> bool:
        """Whether the mover can end with at least this margin."""
        state = state.clone()  # Other threads run meanwhile, and may be using the original.
        with self._lock:
            limit = self.visited + self.most_visits
            answer = self._run(state, margin, min(_QUICK_VISITS, self.most_visits))
            while answer == UNKNOWN:
                if self.visited >= limit:
                    raise SolveLimitError(f"not solved within {self.most_visits:,} positions")
                answer = self._run(state, margin, limit - self.visited)
        return answer == YES

    def _require_solvable(self) -> None:
        if self.game.why_unsolvable:
            raise InputError(f"{self.game.spec} cannot be solved: {self.game.why_unsolvable}")

    def _warm_up(self) -> None:
        """Compile off the clock, by a search of a finished game that may visit nothing."""
        state = self.game.new_state()
        while not state.is_over:
            state.apply(state.legal_actions()[0])
        self._prove(state, 0)

    def _run(self, state: State, margin: int, visits: int) -> int:
        self._require_time()
        if self._room() <= 0:
            self._grow()
        counters, began = self._table.counters, time.monotonic()
        before = int(counters[NODES])
        counters[NODE_LIMIT] = before + min(visits, self._room())
        try:
            if visits <= _QUICK_VISITS:
                return self._prove(state, margin)
            return self._run_in_thread(state, margin, began, before)
        finally:
            self.visited += int(counters[NODES]) - before
            self.seconds_spent += time.monotonic() - began

    def _run_in_thread(self, state: State, margin: int, began: float, before: int) -> int:
        """Search in a second thread, since compiled code hears no signals."""
        counters = self._table.counters
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            try:
                search = pool.submit(self._prove, state, margin)
                while concurrent.futures.wait([search], _POLL_SECONDS).not_done:
                    self._require_time(time.monotonic() - began)
                    if self._on_progress:
                        self._on_progress(self.visited + int(counters[NODES]) - before)
                return search.result()
            finally:
                counters[NODE_LIMIT] = 0

    def _prove(self, state: State, margin: int) -> int:
        answer = _prove(self.game.rules, state.array, margin, self._table)
        if answer == TOO_LARGE:
            raise SolveLimitError(f"this position is too large to solve: {self.game.solver_limit}")
        return answer

    def _room(self) -> int:
        """Visits until the table should grow."""
        if len(self._sizes) == 1:
            return _NO_LIMIT
        return _VISITS_PER_BUCKET * self._sizes[-1] - int(self._table.counters[NODES])

    def _grow(self) -> None:
        """Replace the table by a larger, empty one, which costs a fraction of what it will hold."""
        self._sizes.pop()
        del self._table
        self._table = TranspositionTable.allocate(self._sizes[-1], self.game.new_solver_stack())

    def _require_time(self, running: float = 0.0) -> None:
        if self.seconds_spent + running <= self._seconds:
            return
        visited, buckets = int(self._table.counters[NODES]), self._sizes[0]
        message = f"not solved within the limit of {self._seconds:g} seconds"
        if len(self._sizes) == 1 and visited > _VISITS_PER_BUCKET * buckets:
            message += (
                f", and the {buckets * BUCKET_BYTES / GIB:.2g} GiB of memory allowed are full"
            )
        raise SolveLimitError(message)


class CoalitionProver(Prover):
    """In place of a margin, `reaches` takes seats as bits: whether they can force a win."""

    def _require_solvable(self) -> None:
        if not self.game.solves_coalitions:
            raise InputError(f"{self.game.spec} has no solver for seats that play together")

    def _prove(self, state: State, margin: int) -> int:
        return _prove_coalition(self.game.rules, state.array, margin, self._table)


@long_entry_point
def _prove_coalition(rules: Rules, state: Array, seats: int, table: TranspositionTable) -> int:
    return int(kernels.prove_coalition(rules, state, seats, table))


@long_entry_point
def _prove(rules: Rules, state: Array, margin: int, table: TranspositionTable) -> int:
    return int(kernels.prove(rules, state, margin, table))
