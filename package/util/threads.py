"""Threads that share out compiled work, which holds no GIL.

The caller works too and nobody spins, so a busy core costs no more than the piece that it holds.
"""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_PIECES_PER_WORKER = 2  # So that one who finishes early finds more to do.
_POLL_SECONDS = 0.0003


class _Job:
    """Calls that any number of threads take in turn. After a failure the rest are skipped."""

    def __init__(self, function: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self._function, self._items = function, items
        self._places = iter(range(len(items)))
        self._results: list[Any] = [None] * len(items)
        self._errors: list[BaseException] = []
        self._finished: queue.SimpleQueue[None] = queue.SimpleQueue()

    def work(self) -> None:
        for place in self._places:
            try:
                if not self._errors:
                    self._results[place] = self._function(self._items[place])
            except BaseException as error:
                self._errors.append(error)
            self._finished.put(None)

    @property
    def is_done(self) -> bool:
        return self._finished.qsize() == len(self._items)

    def results(self) -> list[Any]:
        for _ in self._items:
            self._finished.get()
        if self._errors:
            raise self._errors[0]
        return self._results


class _Crew(NamedTuple):
    size: int
    jobs: queue.SimpleQueue[_Job | None]


class _ThisThread(threading.local):
    crew = _Crew(1, queue.SimpleQueue())


_this_thread = _ThisThread()


@contextlib.contextmanager
def workers(count: int) -> Iterator[None]:
    """Within it, what this thread spreads is done by so many threads, itself among them."""
    crew, outer = _Crew(count, queue.SimpleQueue()), _this_thread.crew

    def serve() -> None:
        _this_thread.crew = crew
        while job := crew.jobs.get():
            job.work()

    helpers = [threading.Thread(target=serve, daemon=True) for _ in range(count - 1)]
    _this_thread.crew = crew
    try:
        for helper in helpers:
            helper.start()
        yield
    finally:
        _this_thread.crew = outer
        for _ in helpers:
            crew.jobs.put(None)
        for helper in filter(threading.Thread.is_alive, helpers):
            helper.join()


def spread(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map`, by whichever workers are free."""
    crew = _this_thread.crew
    if min(crew.size, len(items)) < 2:
        return list(map(function, items))
    job = _Job(function, items)
    for _ in range(min(crew.size, len(items)) - 1):
        crew.jobs.put(job)
    job.work()
    return job.results()


def beside(own: Callable[[], object], other: Callable[[], Result]) -> Result:
    """Call `own` here and `other` on a free worker, and then help with what that spreads."""
    crew, job = _this_thread.crew, _Job(lambda call: call(), [other])
    if crew.size > 1:
        crew.jobs.put(job)
    own()
    job.work()
    while not job.is_done:
        try:  # `get` can outlast its timeout for ever, if another thread takes the item.
            (crew.jobs.get_nowait() or job).work()
        except queue.Empty:
            time.sleep(_POLL_SECONDS)
    result: Result = job.results()[0]
    return result


def pieces(total: int, count: int) -> list[slice]:
    """`range(total)` in nearly equal parts: so many, but at least one and no empty one."""
    count = max(min(count, total), 1)
    return [slice(total * place // count, total * (place + 1) // count) for place in range(count)]


def shares(total: int, least: int) -> list[slice]:
    """Pieces to suit the workers, for work whose results do not depend on how it is cut."""
    size = _this_thread.crew.size
    return pieces(total, min(total // least, _PIECES_PER_WORKER * size if size > 1 else 1))
