"""Plays a tournament's games. Whatever an agent does wrong costs it that game and no more."""

import contextlib
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from osotrio.agents.adapters import describe
from osotrio.agents.agent import Agent
from osotrio.agents.factory import Player, make_agent
from osotrio.agents.matches.records import GameRecord
from osotrio.agents.tournaments.schedule import Fixture
from osotrio.envs import IllegalMoveError, State
from osotrio.envs.core.errors import printable

_LONGEST_REASON = 300


class Batch(NamedTuple):
    """Some games of one pair, with all but the players that another process needs."""

    pair: tuple[int, int]
    names: Sequence[str]
    games: Sequence[tuple[Fixture, State]]
    move_seconds: float | None


class _OutOfTime(BaseException):
    """Not an `Exception`, which an agent might catch."""


def play_batch(batch: Batch, *players: Player) -> list[GameRecord]:
    """The agents are made anew, so that no batch depends on which came before it."""
    (first, opening), records = batch.games[0], []
    # What an agent prints must not end up in the results.
    with contextlib.redirect_stdout(sys.stderr):
        agents = {
            number: make_agent(player, opening.game, first.seed + number)
            for number, player in zip(batch.pair, players, strict=True)
        }
        for fixture, opening in batch.games:
            state, seating = opening.clone(), [agents[number] for number in fixture.seating]
            reason = _play_out(
                state, seating, np.random.default_rng(fixture.seed), batch.move_seconds
            )
            names = [batch.names[number] for number in fixture.seating]
            records.append(GameRecord.of(state, names, fixture.seed, reason))
    return records


def _play_out(
    state: State, seating: Sequence[Agent], rng: np.random.Generator, limit: float | None
) -> str:
    """Returns the reason for a forfeit, or nothing."""
    while not state.is_over:
        try:
            with _time_limit(limit):
                agent = seating[state.current_player]
                (action,) = agent.choose_rows(state.array[None].copy(), rng.random(1))
            state.apply(action)
            continue
        except _OutOfTime:
            reason = f"took over {limit:g} s"
        except IllegalMoveError as error:
            reason = str(error)
        except (Exception, SystemExit) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            reason = f"raised {describe(error)} ({Path(place.filename).name}, line {place.lineno})"
        state.forfeit()
        return printable(reason)[:_LONGEST_REASON]
    return ""


@contextlib.contextmanager
def _time_limit(seconds: float | None) -> Iterator[None]:
    """Where the system has an alarm, it also breaks off an agent that would never answer."""
    if seconds is None:
        yield
        return

    def ring(*_: object) -> None:
        raise _OutOfTime

    has_alarm = (
        hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    )
    with contextlib.ExitStack() as undo:
        if has_alarm:
            undo.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, ring))
            undo.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, seconds + 1)
        began = time.monotonic()
        yield
        if time.monotonic() - began > seconds:
            raise _OutOfTime
