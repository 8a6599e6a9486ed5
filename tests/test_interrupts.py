"""Ctrl-C just after a lock is taken, which could leave it held and another thread waiting."""

import itertools
import signal
import sys
import threading
import time

import pytest

from osotrio.agents import solve
from osotrio.agents.parallel import local_pool
from osotrio.envs import make_game
from osotrio.util.interrupts import interrupt_deferred


def two_jobs(arm):
    with local_pool(2) as pool:
        pool.submit(0, abs, 1)
        pool.next_result()
        arm()
        pool.submit(0, time.sleep, 0.05)
        pool.next_result()
        sys.setprofile(None)


def solving(arm):
    arm()
    with pytest.raises(ZeroDivisionError):
        solve(make_game("oso:rows=6,cols=6").new_state(), on_progress=lambda _: 1 / 0, quiet=True)


@pytest.mark.parametrize("work", [two_jobs, solving])
def test_no_lock_is_left_held(work):
    for place in itertools.count():
        locks, held = itertools.count(), []

        def interrupt(frame, event, _, place=place, locks=locks, held=held):
            is_lock = frame.f_code is threading.Condition.__enter__.__code__
            if event == "c_return" and is_lock and next(locks) == place:
                sys.setprofile(None)
                try:
                    signal.raise_signal(signal.SIGINT)
                except KeyboardInterrupt:  # Let go of it, so that a failure is no hang.
                    frame.f_locals["self"].release()
                    held.append(frame.f_back.f_code.co_qualname)
                    raise

        try:
            work(lambda: sys.setprofile(interrupt))
        except KeyboardInterrupt:
            assert held in ([], ["Future.result"])  # The other thread is done with that one.
        else:
            assert place > 0
            break
        finally:
            sys.setprofile(None)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_deferred_signal_is_heard_after_the_block(number):
    events = []
    before = signal.signal(number, lambda *_: events.append("heard"))
    try:
        with interrupt_deferred():
            signal.raise_signal(number)
            events.append("done")
    finally:
        signal.signal(number, before)
    assert events == ["done", "heard"]
