"""`solve`: what a position is worth under perfect play."""

import functools
from typing import Annotated

from osotrio.agents.search.exact.prover import MarginProver, OnProgress
from osotrio.agents.search.exact.solver import Solver, TwoSidedSolver
from osotrio.envs import InputError, State
from osotrio.envs.core.game import after
from osotrio.util import Range, Seconds, checked, quote
from osotrio.util.machine import GIB, machine_bytes, require_memory
from osotrio.util.progress import quietly

DEFAULT_SECONDS = 900.0
_DEFAULT_BYTES = 2 * GIB


class Solution:
    """A solved position. All but its `value` is worked out when it is first asked for.

    Attributes:
        value (float): The mover's final return: 1, 0 or -1, or with `reward=points` the lead.
    """

    def __init__(self, state: State, solver: Solver, quiet: bool) -> None:
        self._state = state.clone()
        self._solver = solver
        self._shown = functools.partial(solver.prover.shown, quiet)
        self._known: dict[int, float] = {}
        with self._shown():
            self.value = float(solver.value(state))

    @functools.cached_property
    def best_action(self) -> int:
        """Greedy's favourite among the best moves, so it need not win soonest."""
        with self._shown():
            return self._solver.best_action(self._state, int(self.value))

    @property
    def action_values(self) -> dict[int, float]:
        """The mover's final return after each legal action."""
        with self._shown():
            return {action: self.action_value(action) for action in self._state.legal_actions()}

    @functools.cached_property
    def best_line(self) -> list[int]:
        """Perfect play by all to the end of the game, from `best_action` on."""
        line = [self.best_action]
        state = after(self._state, self.best_action)
        with self._shown():
            while not state.is_over:
                line.append(self._solver.best_action(state, self._solver.value(state)))
                state.apply(line[-1])
        return line

    def action_value(self, action: int) -> float:
        if action not in self._known:
            with self._shown():
                self._known[action] = float(self._solver.action_value(self._state, action))
        return self._known[action]

    @property
    def positions_visited(self) -> int:
        return self._solver.prover.visited

    def __repr__(self) -> str:
        return f"<Solution: {self.value:+g} for player_{self._state.current_player}>"


def solve(
    state: State,
    *,
    seconds: float = DEFAULT_SECONDS,
    memory_gb: float | None = None,
    on_progress: OnProgress | None = None,
    quiet: bool = False,
) -> Solution:
    """Work out what a position between two sides is worth under perfect play.

    Args:
        state: An unfinished position.
        seconds: For all the work on this solution. Past them, it raises `SolveLimitError`.
        memory_gb: For the transposition table, in GiB: by default 2, or half of a smaller machine.
            It starts small. A full table slows the search, and never changes its answer.
        on_progress: During a long search, it is told how many positions have been visited.
        quiet: Whether to show no progress.
    """
    limits = checked_limits("solve", state, seconds, memory_gb)
    with quietly(quiet):
        prover = MarginProver(state.game, *limits, on_progress)
    if state.is_over:
        raise InputError("there is nothing to solve: the game is over")
    return Solution(state, TwoSidedSolver(prover, by_margin=state.game.pays_margin), quiet)


def checked_limits(
    caller: str, state: State, seconds: float, memory_gb: float | None
) -> tuple[float, float]:
    """A prover's bytes and seconds, once all of these arguments are seen to be right."""
    if not isinstance(state, State):
        raise InputError(
            f"{caller} takes a State, such as env.unwrapped.game_state, not {quote(state)}"
        )
    seconds = checked("seconds", seconds, Seconds)
    memory_gb = checked("memory_gb", memory_gb, Annotated[float, Range(0.001, 128)] | None)
    table_bytes = min(_DEFAULT_BYTES, machine_bytes() / 2) if memory_gb is None else memory_gb * GIB
    require_memory("the solver's table", table_bytes)
    return table_bytes, seconds
