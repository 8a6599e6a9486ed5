"""Runs a game's exact search within limits of time and memory, and stops it on Ctrl-C."""

import abc
import concurrent.futures
import contextlib
import math
import time
from collections.abc import Callable, Iterable, Iterator

from osotrio.envs import Game, InputError, State
from osotrio.envs.compiler import long_entry_point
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
from osotrio.envs.core.variant import SolverFacts
from osotrio.util import Array, Lock, SolveLimitError
from osotrio.util.interrupts import interrupt_deferred
from osotrio.util.machine import GIB
from osotrio.util.progress import Task, progress

OnProgress = Callable[[int], None]

_SMALLEST_TABLE = 2**20
_GROWTH = 8
_VISITS_PER_BUCKET = 8  # By then a table is about full.
_QUICK_VISITS = 100_000  # Not worth a thread, and too brief to keep Ctrl-C waiting.
_POLL_SECONDS = 0.05
_wait = interrupt_deferred()(concurrent.futures.wait)
_NO_LIMIT = 2**62


class Prover(abc.ABC):
    """Runs yes-or-no searches. Its transposition table grows up to `table_bytes`."""

    def __init__(
        self,
        game: Game,
        table_bytes: float = 2**28,
        seconds: float = math.inf,
        on_progress: OnProgress | None = None,
    ) -> None:
        self.game = game
        self.facts = self._facts()
        self.most_visits = self.visits_in_all = _NO_LIMIT
        """For one question, and for all. Past either, the search raises `SolveLimitError`."""
        self.visited = 0
        self.seconds_spent = 0.0
        self._seconds = seconds
        self._lock = Lock()
        self._on_progress, self._task = on_progress, Task("")
        self._sizes = [int(table_bytes) // BUCKET_BYTES]
        while self._sizes[-1] * BUCKET_BYTES >= _GROWTH * _SMALLEST_TABLE:
            self._sizes.append(self._sizes[-1] // _GROWTH)
        self._table = TranspositionTable.allocate(self._sizes[-1], self.facts.new_stack())
        self._warm_up()

    @abc.abstractmethod
    def _facts(self) -> SolverFacts:
        """Those of its kernel, or an error if the game has none."""

    @abc.abstractmethod
    def _search(self, state: State, question: int) -> int: ...

    @contextlib.contextmanager
    def shown(self, quiet: bool) -> Iterator[None]:
        """Count the positions of the searches within it, which cannot tell how much is left."""
        with progress("solving", quiet) as self._task:
            yield

    def _answer(self, state: State, question: int) -> bool:
        state = state.clone()  # Other threads run meanwhile, and may be using the original.
        with self._lock:
            limit = min(self.visited + self.most_visits, self.visits_in_all)
            answer = self._run(state, question, min(_QUICK_VISITS, limit - self.visited))
            while answer == UNKNOWN:
                if self.visited >= limit:
                    raise SolveLimitError(f"not solved within {self.most_visits:,} positions")
                answer = self._run(state, question, limit - self.visited)
        return answer == YES

    def _warm_up(self) -> None:
        """Compile off the clock, by a search of a finished game that may visit nothing."""
        state = self.game.new_state()
        while not state.is_over:
            state.apply(state.legal_actions()[0])
        self._prove(state, 0)

    def _run(self, state: State, question: int, visits: int) -> int:
        self._require_time()
        if self._room() <= 0:
            self._grow()
        counters, began = self._table.counters, time.monotonic()
        before = int(counters[NODES])
        counters[NODE_LIMIT] = before + min(visits, self._room())
        try:
            if visits <= _QUICK_VISITS:
                return self._prove(state, question)
            return self._run_in_thread(state, question, began, before)
        finally:
            self.visited += int(counters[NODES]) - before
            self.seconds_spent += time.monotonic() - began

    def _run_in_thread(self, state: State, question: int, began: float, before: int) -> int:
        """Search in a second thread, since compiled code hears no signals."""
        counters = self._table.counters
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            try:
                with interrupt_deferred():
                    search = pool.submit(self._prove, state, question)
                while _wait([search], _POLL_SECONDS).not_done:
                    self._require_time(time.monotonic() - began)
                    visited = self.visited + int(counters[NODES]) - before
                    self._task.detail = f"{visited:,} positions"
                    if self._on_progress:
                        self._on_progress(visited)
                return search.result()
            finally:
                counters[NODE_LIMIT] = 0

    def _prove(self, state: State, question: int) -> int:
        answer = self._search(state, question)
        if answer == TOO_LARGE:
            raise SolveLimitError(f"this position is too large to solve: {self.facts.limit}")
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
        self._table = TranspositionTable.allocate(self._sizes[-1], self.facts.new_stack())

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


class MarginProver(Prover):
    def reaches(self, state: State, margin: int) -> bool:
        """Whether the mover can end with at least this margin: a null-window search."""
        return self._answer(state, margin)

    def _facts(self) -> SolverFacts:
        return solver_of(self.game)

    def _search(self, state: State, question: int) -> int:
        return _prove(self.game.rules, state.array, question, self._table)


class CoalitionProver(Prover):
    def can_force_win(self, state: State, seats: Iterable[int]) -> bool:
        """Whether these seats, playing together, can make sure that one of them wins."""
        return self._answer(state, sum(1 << seat for seat in seats))

    def _facts(self) -> SolverFacts:
        assert self.game.coalition_solver
        return self.game.coalition_solver

    def _search(self, state: State, question: int) -> int:
        return prove_coalition(self.game.rules, state.array, question, self._table)


def solver_of(game: Game) -> SolverFacts:
    if game.solver is None:
        raise InputError(f"{game.spec} cannot be solved: {game.why_no_solver()}")
    return game.solver


@long_entry_point
def prove_coalition(rules: Rules, state: Array, seats: int, table: TranspositionTable) -> int:
    return int(kernels.prove_coalition(rules, state, seats, table))


@long_entry_point
def _prove(rules: Rules, state: Array, margin: int, table: TranspositionTable) -> int:
    return int(kernels.prove(rules, state, margin, table))
