"""One line on standard error for a wait of over two seconds, unless something else shows it."""

import contextlib
import multiprocessing
import sys
import threading
from collections.abc import Iterator

PATIENCE_SECONDS = 2.0

_covers: list[object] = []  # One for each open context that speaks for the waits within it.


@contextlib.contextmanager
def unannounced(is_silent: bool = True) -> Iterator[None]:
    _covers.extend([None] * is_silent)
    try:
        yield
    finally:
        if is_silent:
            _covers.pop()


@contextlib.contextmanager
def announced(doing: str, seconds: float = PATIENCE_SECONDS) -> Iterator[None]:
    """Say what is being done, if it lasts so long. Workers leave that to their parent."""
    if _covers or multiprocessing.parent_process():
        yield
        return
    timer = threading.Timer(seconds, _say, [doing])
    timer.start()
    try:
        with unannounced():
            yield
    finally:
        timer.cancel()
        timer.join()


def _say(doing: str) -> None:
    with contextlib.suppress(OSError):
        print(f"osotrio: {doing}", file=sys.stderr, flush=True)
