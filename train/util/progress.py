"""Progress on standard error: a live bar in a terminal, a live line in a notebook, or lines."""

import contextlib
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.status import Status

from osotrio.envs.render.screen import NotebookOutput, in_notebook
from osotrio.util import printable
from osotrio.util.waits import PATIENCE_SECONDS, announced, unannounced

Show = Callable[[float, str], None]
"""Takes the share of the work that is done, and a few words on how it is going."""

COMPILING = "getting ready; a game's first run compiles it"

_SECONDS_BETWEEN_LINES = 10.0


class Display:
    def __init__(self, quiet: bool) -> None:
        # A kernel sets FORCE_COLOR, which would pass for a terminal that can move its cursor.
        is_terminal = False if in_notebook() else None
        self._console = Console(
            stderr=True, quiet=quiet, force_jupyter=False, force_terminal=is_terminal
        )

    def say(self, message: str) -> None:
        self._console.out(printable(message), highlight=False)

    @contextlib.contextmanager
    def waiting(self, message: str) -> Iterator[Status | None]:
        """A spinner in a terminal, and anywhere else a line if the wait is long."""
        if self._console.is_interactive:
            with unannounced(), self._console.status(message) as spinner:
                yield spinner
        else:
            with unannounced(self._console.quiet), announced(message):
                yield None

    @contextlib.contextmanager
    def task(self, title: str, already_done: float = 0.0) -> Iterator[Show]:
        began = time.monotonic()
        live = self._console.is_interactive
        bar = Progress(
            TextColumn(title),
            BarColumn(bar_width=12),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=2,
        )
        task, last_line = bar.add_task("", total=1.0), began + PATIENCE_SECONDS

        def show(done: float, detail: str) -> None:
            nonlocal last_line
            now = time.monotonic()
            status = detail
            if done > already_done:
                left = round((now - began) * (1 - done) / (done - already_done))
                status = f"{left // 60}:{left % 60:02d} left  {detail}"
            if live:
                bar.update(task, completed=done, description=status)
            elif now - last_line >= pause:
                last_line = now
                write(f"{title} {done:4.0%}  {status}")

        with bar if live else contextlib.nullcontext(), self._lines() as (write, pause):
            last_line -= pause
            yield show

    @contextlib.contextmanager
    def _lines(self) -> Iterator[tuple[Callable[[str], None], float]]:
        """How to write a line of progress, and the seconds between two."""
        if self._console.quiet or not in_notebook():
            yield self.say, _SECONDS_BETWEEN_LINES
            return
        output = NotebookOutput()
        try:
            yield lambda line: output.show({"text/plain": printable(line)}, raw=True), 1.0
        finally:
            output.clear()

    @contextlib.contextmanager
    def counting(self, title: str, unit: str) -> Iterator[Callable[[int, int], None]]:
        """A task that begins when it is first told how many things are done, and of how many."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(self.waiting(COMPILING))
            shows: list[Show] = []

            def count(done: int, total: int) -> None:
                if shows:
                    shows[0](done / total, f"{done:,} of {total:,} {unit}")
                else:
                    stack.close()
                    if done:
                        self.say(f"{done:,} of {total:,} {unit} were already there")
                    shows.append(stack.enter_context(self.task(title, done / total)))

            yield count

    @contextlib.contextmanager
    def searching(self) -> Iterator[Callable[[int], None]]:
        """Count the positions of a search, which cannot tell how much is left."""
        began = last_line = time.monotonic()
        with self.waiting("solving") as spinner:

            def show(visited: int) -> None:
                nonlocal last_line
                now = time.monotonic()
                status = f"solving: {visited:,} positions in {now - began:.0f} s"
                if spinner:
                    spinner.update(status)
                elif now - last_line >= _SECONDS_BETWEEN_LINES:
                    last_line = now
                    self.say(status)

            yield show
