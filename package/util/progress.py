"""How all long work shows itself: one line, after two seconds, in a notebook, terminal or log.

Work that is part of other work shows no line of its own, so a function need not know its caller.
A thread writes the line, since the work may not return to Python for seconds.
"""

import contextlib
import contextvars
import math
import multiprocessing
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator

from osotrio.util.errors import printable
from osotrio.util.notebook import NotebookOutput, in_notebook
from osotrio.util.options import checked

OnShare = Callable[[float], None]

PATIENCE_SECONDS = 2.0

_REFRESH_SECONDS = 0.5
_SECONDS_BETWEEN_LOGS = 10.0


class Task:
    def __init__(self, title: str, also: OnShare | None = None) -> None:
        self.title, self.detail, self.share, self._also = title, "", 0.0, also
        self.began = time.monotonic()
        self._first: tuple[float, float] | None = None

    def update(self, share: float, detail: str = "") -> None:
        """Tell the share of the work that is done, and in a few words how it is going."""
        self._first = self._first or (time.monotonic(), share)
        self.share, self.detail = share, detail
        if self._also:
            self._also(share)

    def count(self, done: int, total: int, unit: str) -> None:
        self.update(done / total, f"{done:,} of {total:,} {unit}")

    @property
    def status(self) -> str:
        """Empty while there is nothing to say but its title."""
        if self._first is None:
            return self.detail
        parts, (since, first) = [f"{self.share:.0%}", self.detail], self._first
        if self.share > first:
            left = (time.monotonic() - since) * (1 - self.share) / (self.share - first)
            parts.insert(1, f"{_as_time(left)} left")
        return ", ".join(filter(None, parts))


class _Line:
    """Changes in place in a notebook or a terminal. A log gets a new one now and then."""

    def __init__(self) -> None:
        self._output, self._width = NotebookOutput(), 0
        self._logged, self._logged_at = "", -math.inf

    def show(self, task: Task) -> None:
        now = time.monotonic()
        text = printable(": ".join(filter(None, (task.title, task.status))))
        timed = f"[{_as_time(now - task.began)}] {text}"
        if in_notebook():
            self._output.show({"text/plain": timed}, raw=True)
        elif sys.stderr.isatty():
            self._overwrite(timed[: shutil.get_terminal_size().columns - 1])
        elif text != self._logged and now - self._logged_at >= _SECONDS_BETWEEN_LOGS:
            self._logged, self._logged_at = text, now
            _write(f"osotrio: {text}\n")

    def clear(self) -> None:
        self._logged_at = -math.inf
        self._output.clear()
        if self._width:
            self._overwrite("")

    def forget(self) -> None:
        self._logged = ""

    def _overwrite(self, text: str) -> None:
        _write(f"{text:<{self._width}}\r")
        self._width = len(text)


_line, _tasks, _silences = _Line(), list[Task](), list[object]()


@contextlib.contextmanager
def quietly(quiet: bool = True) -> Iterator[None]:
    """Within it, no progress is shown and `say` says nothing."""
    quiet = checked("quiet", quiet, bool)
    _silences.extend([None] * quiet)
    try:
        yield
    finally:
        if quiet:
            _silences.pop()


@contextlib.contextmanager
def progress(
    title: str, quiet: bool = False, after: float | None = None, also: OnShare | None = None
) -> Iterator[Task]:
    """Show a task if it lasts. Workers leave that to their parent. `also` hears each update.

    A task with its own `after` goes on from an earlier one, so a log gets their line only once.
    """
    task, done = Task(title, also), threading.Event()
    with quietly(quiet), contextlib.ExitStack() as undo:
        if not (_silences or multiprocessing.parent_process()):
            _tasks.append(task)
            undo.callback(_tasks.remove, task)
            if _tasks[0] is task:
                if after is None:
                    _line.forget()
                # The context tells a kernel which cell the line belongs to.
                arguments = _show, task, done, PATIENCE_SECONDS if after is None else after
                thread = threading.Thread(
                    target=contextvars.copy_context().run, args=arguments, daemon=True
                )
                thread.start()
                undo.callback(_stop, thread, done)
        yield task


def say(message: str, even_if_quiet: bool = False) -> None:
    """A line that stays. A notebook would show standard error in red, so there it is output."""
    if even_if_quiet or not _silences:
        _line.clear()
        if in_notebook():
            print(printable(message), flush=True)
        else:
            _write(f"{printable(message)}\n")


def _show(task: Task, done: threading.Event, after: float) -> None:
    """Until the task has a status, the line says what it is waiting for."""
    if not done.wait(after):
        while not done.is_set():
            _line.show(task if task.status else [task, *_tasks][-1])
            done.wait(_REFRESH_SECONDS)
        _line.clear()


def _stop(thread: threading.Thread, done: threading.Event) -> None:
    """One step of the undoing, so that Ctrl-C in `set` leaves nobody waiting in `join`."""
    done.set()
    thread.join()


def _write(text: str) -> None:
    with contextlib.suppress(OSError, ValueError):  # The terminal may be closed.
        print(text, end="", file=sys.stderr, flush=True)


def _as_time(seconds: float) -> str:
    return f"{round(seconds) // 60}:{round(seconds) % 60:02d}"
