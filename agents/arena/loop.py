"""The one game loop. Whoever wants a move from an agent asks through an `Arena`."""

import contextlib
import dataclasses
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from osotrio.agents.arena.records import FromBoard, GameRecord, record_of
from osotrio.agents.players.agent import Agent, Positions, as_action, built_in, one_each
from osotrio.envs import IllegalMoveError, State
from osotrio.envs.core.header import PLACED
from osotrio.envs.core.referee import Referee
from osotrio.util import Array, describe, printable

_LONGEST_REASON = 300
_GRACE_SECONDS = 1


class Foul(NamedTuple):
    """Why an agent forfeits instead of moving."""

    reason: str
    is_late: bool = False


class _BrokenOff(BaseException):
    """Ends an agent that hangs. It is no `Exception`, which the agent might catch."""


@dataclasses.dataclass(frozen=True)
class Arena:
    """The rules for agents: a late answer forfeits, and one that is no legal move is illegal."""

    referee: Referee = dataclasses.field(default_factory=Referee)
    forfeits_errors: bool = False
    """Whether an agent that raises or hangs loses only its game. If not, the error propagates."""

    def play(
        self,
        openings: Sequence[State],
        seating: Sequence[Agent],
        names: Sequence[str],
        seed: int | None = None,
        on_progress: Callable[[float], None] | None = None,
    ) -> list[GameRecord]:
        """Play each opening to its end, side by side. A `seed` replaces our agents' own.

        `on_progress` is told roughly what share of the moves is made.
        """
        rng = None if seed is None else np.random.default_rng(seed)
        reasons = {opening.clone(): "" for opening in openings}
        boards = {state: FromBoard.of(state) for state in reasons if state.moves is None}
        while live := [state for state in reasons if not state.is_over]:
            if on_progress:
                to_come = 1 - live[0].array[PLACED] / live[0].game.max_moves
                on_progress(1 - to_come * len(live) / len(reasons))
            seat = live[0].current_player
            due = [state for state in live if state.current_player == seat]
            answers = self.ask(seating[seat], due, None if rng is None else rng.random(len(due)))
            for state, answer in zip(due, answers, strict=True):
                if isinstance(answer, Foul):
                    state.forfeit()
                    reasons[state] = printable(answer.reason)[:_LONGEST_REASON]
                else:
                    state.apply(answer)
                    if state in boards:
                        boards[state].moves.append(answer)
        return [
            record_of(state, boards.get(state), names, seed, reason)
            for state, reason in reasons.items()
        ]

    def ask(self, agent: Agent, states: Sequence[State], samples: Array | None = None) -> list[Any]:
        """A legal action or a `Foul` for each state. `samples` are as in `choose_many`.

        The agent gets all the states at once, unless each has a clock or may be lost by an error.
        """
        if self.referee.move_seconds is None and not self.forfeits_errors:
            answers = _answers(agent, states, samples)
            return [self.judge(agent, *each) for each in zip(states, answers, strict=True)]
        return [
            self._ask_one(agent, state, None if samples is None else samples[row : row + 1])
            for row, state in enumerate(states)
        ]

    def _ask_one(self, agent: Agent, state: State, samples: Array | None) -> int | Foul:
        limit = self.referee.move_seconds
        self.referee.start_clock()
        try:
            with _alarm(limit) if limit and self.forfeits_errors else contextlib.nullcontext():
                (answer,) = _answers(agent, [state], samples)
        except _BrokenOff:
            answer = None
        except (Exception, SystemExit) as error:
            if not self.forfeits_errors:
                raise
            place = traceback.extract_tb(error.__traceback__)[-1]
            return Foul(
                f"raised {describe(error)} ({Path(place.filename).name}, line {place.lineno})"
            )
        if self.referee.is_late():
            return Foul(f"took over {limit:g} s", is_late=True)
        return self.judge(agent, state, answer)

    def judge(self, agent: Agent, state: State, answer: Any) -> int | Foul:
        try:
            return state.legal_action(as_action(state.game, answer))
        except IllegalMoveError as error:
            if self.referee.forfeits_illegal:
                return Foul(str(error))
            raise IllegalMoveError(
                f"{agent.name} in seat {state.current_player}: {error}"
            ) from None


def _answers(agent: Agent, states: Sequence[State], samples: Array | None) -> list[Any]:
    asked = built_in(agent)
    samples = asked.samples(len(states)) if samples is None else samples
    return one_each(asked.choose_many(Positions.of(states), samples), len(states))


@contextlib.contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """Break off what is still running well after `seconds`, where the system has an alarm."""

    def ring(*_: object) -> None:
        raise _BrokenOff

    with contextlib.ExitStack() as undo:
        if hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, ring))
            undo.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, seconds + _GRACE_SECONDS)
        yield
